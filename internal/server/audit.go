package server

import (
	auditapi "k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// withoutSecrets keeps the bodies of requests for members' secrets out of the audit log, whatever the policy says.
type withoutSecrets struct{ policy audit.PolicyRuleEvaluator }

func (w withoutSecrets) EvaluatePolicyRule(request authorizer.Attributes) audit.RequestAuditConfig {
	config := w.policy.EvaluatePolicyRule(request)
	if request.GetSubresource() == "secrets" && auditapi.LevelMetadata.Less(config.Level) {
		config.Level = auditapi.LevelMetadata
	}
	return config
}
