package pool

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// want is what a claim asks of a member, parsed.
type want struct {
	member        string
	ignoresCordon bool
	least         []amount
	selectors     []labels.Selector
	// cost is the steps that it takes to find what its selectors select.
	cost int
}

// requirementCost allows for one operation on bitmaps of thousands of members.
const requirementCost = 40

func wantOf(claim *api.Claim) *want {
	w := &want{cost: requirementCost, member: claim.Spec.Member, least: sizeOf(claim.Spec.Requests)}
	w.ignoresCordon = w.member != "" && claim.Status.IgnoresCordon
	for i := range claim.Spec.Selectors {
		selector := &claim.Spec.Selectors[i]
		w.selectors = append(w.selectors, world.Selector(selector))
		w.cost += requirementCost*(len(selector.MatchLabels)+len(selector.MatchExpressions)) + selector.Size()/4
	}
	if w.selectors == nil {
		w.selectors = []labels.Selector{labels.Everything()}
	}
	return w
}

// suits reports whether a member would do, were it free.
func (w *want) suits(member *api.Member) bool {
	return (w.ignoresCordon || !member.Spec.Unschedulable) && (w.member == "" || w.member == member.Name) &&
		w.fits(member.Labels, member.Spec.Capacity)
}

func (w *want) fits(set map[string]string, capacity corev1.ResourceList) bool {
	return w.coveredBy(capacity) && w.preference(set) >= 0
}

// preference is the position of the first selector that selects the labels, or -1.
func (w *want) preference(set map[string]string) int {
	return slices.IndexFunc(w.selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(set)) })
}

// matchCost is the steps that it takes to hold one member against the claim.
func (w *want) matchCost() int { return w.cost/requirementCost + len(w.least) }

func (w *want) coveredBy(capacity corev1.ResourceList) bool {
	return !slices.ContainsFunc(w.least, func(a amount) bool { return a.quantity.Cmp(capacity[a.name]) > 0 })
}
