package gang

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/storage/volume"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

// learn narrows a search by a refusal of its last plan, so that the next plan differs.
func (s *scheduler) learn(ctx context.Context, search *search, p *plan, refusal *scheduling.Refusal) {
	search.spareDenied(p, refusal)
	causes := map[string][]metav1.CauseType{}
	for _, c := range refusal.Causes {
		causes[c.Pod] = append(causes[c.Pod], c.Type)
	}
	accepted := maps.Clone(p.onNode)
	for m, n := range p.nodes {
		if causes[m.Name] != nil {
			accepted[n]--
		}
	}
	for _, each := range search.shapes {
		var shared sets.Set[string]
		for _, m := range each.members {
			n, own := p.nodes[m], slices.ContainsFunc(m.Spec.Volumes, func(v corev1.Volume) bool {
				return v.PersistentVolumeClaim != nil || v.Ephemeral != nil
			})
			if causes[m.Name] == nil {
				if !own && shared != nil {
					search.allowed[m] = shared
				}
				continue
			}
			if slices.Contains(causes[m.Name], api.CauseClaimHostMismatch) ||
				slices.Contains(causes[m.Name], api.CauseNoMemberAvailable) {
				search.bar(m, n)
				s.barByVolumes(ctx, search, each, m)
			} else {
				search.most[n] = accepted[n]
			}
			// berth's own list saves trying the nodes one by one. It leaves out those that victims would make room on.
			if p.victims == nil && (own || shared == nil) {
				shared = s.hostsFor(ctx, m)
			}
			if shared != nil {
				search.allowed[m] = shared
			}
		}
	}
}

// spareDenied keeps later plans from the victims that a refusal names.
func (s *search) spareDenied(p *plan, refusal *scheduling.Refusal) {
	named, i := sets.New[string](), 0
	if answer, ok := errors.AsType[*apierrors.StatusError](refusal); ok {
		for _, c := range answer.ErrStatus.Details.Causes {
			named.Insert(c.Field)
		}
	}
	for _, victim := range p.victims {
		for range victim.placed {
			if named.Has(field.NewPath("victims").Index(i).String()) {
				s.spared.Insert(victim.id)
			}
			i++
		}
	}
}

func (s *search) bar(m *member, n *node) {
	if s.barred[m] == nil {
		s.barred[m] = sets.New[*node]()
	}
	s.barred[m].Insert(n)
}

// barByVolumes keeps a pod from the nodes that cannot reach its bound volumes, full nodes included.
// What cannot be read is left to further refusals.
func (s *scheduler) barByVolumes(ctx context.Context, search *search, each *shape, m *member) {
	for _, v := range m.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := s.cluster.CoreV1().PersistentVolumeClaims(m.Namespace).Get(ctx, v.PersistentVolumeClaim.ClaimName,
			metav1.GetOptions{})
		if err != nil || claim.Spec.VolumeName == "" {
			continue
		}
		bound, err := s.cluster.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
		for _, n := range each.nodes {
			if err == nil && volume.CheckNodeAffinity(bound, n.Labels) != nil {
				search.bar(m, n)
			}
		}
	}
}

// hostsFor asks berth which nodes would take a pod by itself. It gives nil if that says nothing of the pod in its
// gang, where the others may satisfy its affinity or its spread, or if there is no answer.
func (s *scheduler) hostsFor(ctx context.Context, m *member) sets.Set[string] {
	var why api.Explanation
	err := s.api.RESTClient().Get().Namespace(m.Namespace).Resource("pods").Name(m.Name).SubResource("why").Do(ctx).
		Into(&why)
	if err != nil || len(why.Hosts) == 0 || slices.ContainsFunc(why.Causes, func(c api.ExplainedCause) bool {
		return c.Reason == string(api.CauseTopologySpreadViolated)
	}) {
		return nil
	}
	return sets.New(why.Hosts...)
}
