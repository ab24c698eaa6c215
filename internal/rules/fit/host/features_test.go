package host_test

import (
	"testing"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestDeclaredFeatures(t *testing.T) {
	declaring := func(feature string) func(*api.Host) {
		return func(h *api.Host) { h.Status.Features = []string{feature} }
	}
	for name, c := range map[string]struct {
		needed, node string
		route        constraint.Route
		want         api.BindingResult
	}{
		"it has it":                            {"A", "a", constraint.ByBinding, api.ResultBound},
		"it has another":                       {"A", "b", constraint.ByBinding, api.ResultRefused},
		"it has another, for a pinned pod":     {"A", "b", constraint.ByCreation, api.ResultRefused},
		"it declares none":                     {"A", "old", constraint.ByBinding, api.ResultRefused},
		"it declares none, for a pinned pod":   {"A", "old", constraint.ByCreation, api.ResultBound},
		"no node of the cluster declares that": {"C", "a", constraint.ByBinding, api.ResultBound},
	} {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, ANode("a", "", declaring("A")), ANode("b", "", declaring("B")), ANode("old", ""))
			pod := AClusterPod("web", "", func(p *constraint.ClusterPod) { p.Features = []string{c.needed} })
			set := fit.Set{Requests: []fit.Request{AClusterRequest(pod, c.node)}, Guard: &fit.Guarded{Route: c.route}}
			Expect(t, s.BindSet(set)[0].Result, c.want)
		})
	}
}
