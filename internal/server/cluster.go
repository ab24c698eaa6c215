package server

import (
	"context"
	"net/http"

	"k8s.io/apiserver/pkg/server/healthz"

	"berth.dev/berth/internal/server/cluster"
)

// joinCluster lets bindings name the cluster's pods and nodes.
// The loops so far are left to the link, which says when they may start.
func (s *server) joinCluster(context.Context) error {
	if s.options.standalone {
		return nil
	}
	link, err := cluster.New(cluster.Config{
		Client: s.config.ClientConfig, Ledger: s.ledger, Authorizer: s.config.Authorization.Authorizer,
		Options: s.options.cluster,
	})
	if err != nil {
		return err
	}
	s.binder = link
	s.mounts = append(s.mounts, link.Wrap)
	loops := s.loops
	s.loops = []func(context.Context){func(ctx context.Context) { link.Run(ctx, loops...) }}
	s.config.AddReadyzChecks(healthz.NamedCheck("cluster", func(*http.Request) error { return link.Ready() }))
	return nil
}
