package cluster_test

import (
	"strings"
	"testing"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func TestAPolicysParametersDoNotHoldUpReadiness(t *testing.T) {
	s := newSite(t)
	s.Admin.Kubectl(t, "create", "configmap", "limits", "--from-literal=name=allowed", "--namespace="+s.ns)
	s.apply(strings.NewReplacer(
		"  matchConstraints:", "  paramKind: {apiVersion: v1, kind: ConfigMap}\n  matchConstraints:",
		"validationActions:", "paramRef: {name: limits, namespace: SITE, parameterNotFoundAction: Deny}, validationActions:",
	).Replace(policy(api.GroupName, "pods", "object.metadata.name == params.data.name")))
	defer s.Admin.Kubectl(t, "delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", s.ns)

	for _, replica := range s.replicas {
		s.awaitOutput(replica.User, object("Pod", "metadata: {name: allowed}"), "not yet synced", "create",
			"--dry-run=server", "--validate=false")
		harness.Must(t, harness.Probe(replica.Config, "/readyz"))
	}

	s.Admin.Kubectl(t, "create", "clusterrole", s.ns, "--verb=get,list,watch", "--resource=configmaps")
	s.Admin.Kubectl(t, "create", "clusterrolebinding", s.ns, "--clusterrole="+s.ns,
		"--serviceaccount="+harness.Namespace+":berth")
	defer s.Admin.Kubectl(t, "delete", "clusterrole,clusterrolebinding", s.ns)
	s.awaitOutput(s.Admin, object("Pod", "metadata: {name: other}"), denial, "create")
	s.awaitOutput(s.Admin, object("Pod", "metadata: {name: allowed}"), "created", "create")
}
