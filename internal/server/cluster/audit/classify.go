// Package audit tells the races among the guard's objections from the disagreements, and keeps the report of both.
//
// A race is a refusal that only a recent decision of somebody else explains: one that the writer could not yet have
// seen. Enforcing cures it. Anything else is a disagreement, which berth would refuse however often it was tried.
package audit

import (
	"slices"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Kind is a kind of objection.
type Kind string

// The kinds. Moot is for the state of the pod itself, such as that it is gone or has a node.
const (
	Race         Kind = "race"
	Disagreement Kind = "disagreement"
	Moot         Kind = "moot"
)

// Evidence is what is known of one objection.
type Evidence struct {
	Causes []world.Cause
	// Rivalry is nil if the write was not checked again.
	Rivalry *fit.Rivalry
	// NodeChanged and OthersActive are about the time in which the writer may have decided. The second is true if a pod
	// that the affinity or the spread selects was placed by another scheduler or left, or if any node changed.
	NodeChanged, OthersActive bool
}

// Classify gives the kind of an objection. For a race it names the rivals, and for a disagreement it gives the causes.
func Classify(e Evidence) (kind Kind, rivals []string, causes []world.Cause) {
	if !slices.ContainsFunc(e.Causes, func(c world.Cause) bool { return api.TraitsOf(c.Type).Class != api.ClassPod }) {
		return Moot, nil, nil
	}
	remaining := e.Causes
	if e.Rivalry != nil {
		rivals, remaining = slices.Clone(e.Rivalry.Rivals), e.Rivalry.Remaining
	}
	for _, c := range remaining {
		if rival := e.explain(c); rival == "" {
			causes = append(causes, c)
		} else if !slices.Contains(rivals, rival) {
			rivals = append(rivals, rival)
		}
	}
	if causes != nil {
		return Disagreement, nil, causes
	}
	return Race, rivals, nil
}

// explain names what a cause lost to, if that is something else than a pod that is in its way.
func (e Evidence) explain(c world.Cause) string {
	switch {
	case e.NodeChanged && api.TraitsOf(c.Type).Source == api.InHost:
		return "a change of the node"
	case c.OfCompany() && e.OthersActive:
		return "pods on other nodes"
	case c.ByNominee:
		return "a nomination"
	case c.Type == api.CauseDeviceConflict && e.Rivalry != nil:
		// At a binding, the claim's allocation has been judged already.
		return "another allocation"
	}
	return ""
}
