package pool

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// want is what a claim asks of a member, parsed.
type want struct {
	member    string
	least     []amount
	selectors []labels.Selector
}

func wantOf(claim *api.Claim) want {
	w := want{member: claim.Spec.Member, least: sizeOf(claim.Spec.Requests)}
	for i := range claim.Spec.Selectors {
		w.selectors = append(w.selectors, world.Selector(&claim.Spec.Selectors[i]))
	}
	if w.selectors == nil {
		w.selectors = []labels.Selector{labels.Everything()}
	}
	return w
}

// suits reports whether a member would do, were it free.
func (w want) suits(member *api.Member) bool {
	return (w.member != "" || !member.Spec.Unschedulable) && w.fitsByName(member)
}

func (w want) fitsByName(member *api.Member) bool {
	return (w.member == "" || w.member == member.Name) && w.fits(member.Labels, member.Spec.Capacity)
}

func (w want) fits(set map[string]string, capacity corev1.ResourceList) bool {
	return w.coveredBy(capacity) &&
		slices.ContainsFunc(w.selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(set)) })
}

func (w want) coveredBy(capacity corev1.ResourceList) bool {
	return !slices.ContainsFunc(w.least, func(a amount) bool { return a.quantity.Cmp(capacity[a.name]) > 0 })
}
