package server

import (
	"context"

	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
)

// configureAggregated leaves authentication, authorization, admission and fairness to the cluster.
func (s *server) configureAggregated() error {
	generic, config := s.options.generic, &s.config.Config
	if err := generic.CoreAPI.ApplyTo(s.config); err != nil {
		return err
	}
	// The cluster's own priority and fairness paces these clients.
	s.config.ClientConfig.QPS = -1
	cluster, err := kubernetes.NewForConfig(s.config.ClientConfig)
	if err != nil {
		return err
	}
	s.cluster = cluster
	dynamicClient, err := dynamic.NewForConfig(s.config.ClientConfig)
	if err != nil {
		return err
	}
	if err := generic.Authentication.ApplyTo(&config.Authentication, config.SecureServing,
		config.OpenAPIConfig); err != nil {
		return err
	}
	if proxy := config.Authentication.RequestHeaderConfig; proxy != nil {
		config.AddReadyzChecks(frontProxyCheck(proxy.CAContentProvider))
		config.Authentication.Authenticator = rememberingFrontProxy(proxy, config.Authentication.Authenticator)
	}
	if err := generic.Authorization.ApplyTo(&config.Authorization); err != nil {
		return err
	}
	if s.options.cluster.AskUnnamed {
		config.Authorization.Authorizer = askingUnnamedFirst(config.Authorization.Authorizer)
	}
	if err := generic.Features.ApplyTo(config, s.cluster, s.config.SharedInformerFactory); err != nil {
		return err
	}
	shared := withoutParams{s.config.SharedInformerFactory}
	followMutatingPolicies(shared)
	if err := generic.Admission.ApplyTo(config, shared, s.cluster, dynamicClient, config.FeatureGate,
		config.EffectiveVersion); err != nil {
		return err
	}
	return s.enforceQuotas()
}

// askingUnnamedFirst asks about all objects before it asks about one. Answers are cached by name and reviews
// are limited to 200 a second, which would otherwise be the most pods that an ordinary user could bind.
func askingUnnamedFirst(delegate authorizer.UnconditionalAuthorizer) authorizer.AuthorizerFunc {
	return func(ctx context.Context, attributes authorizer.Attributes) (authorizer.Decision, string, error) {
		if attributes.IsResourceRequest() && attributes.GetName() != "" {
			if decision, reason, err := delegate.Authorize(ctx, unnamed{attributes}); decision == authorizer.DecisionAllow {
				return decision, reason, err
			}
		}
		return delegate.Authorize(ctx, attributes)
	}
}

type unnamed struct{ authorizer.Attributes }

func (unnamed) GetName() string { return "" }
