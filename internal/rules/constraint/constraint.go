// Package constraint says what a hard constraint is, and what it is told about the pod that it judges.
package constraint

import (
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Constraint keeps an index of what pods hold, and checks candidates against it.
type Constraint interface {
	world.Index
	// Prepare does the work that is the same for every host. It returns nil if the constraint has no say on this pod.
	Prepare(tx *world.Tx, c *Candidate) Check
}

// Check judges one host, and edits nothing. Holdings may come and go between two calls.
// The host is nil if it does not exist, and the check then reports what is wrong on any host.
type Check func(host *api.Host) Result

// Result is every cause against a host, and what placing the pod there takes besides its holding.
type Result struct {
	Causes []world.Cause
	// Take, if set, is called once every constraint has agreed, with the caller's own copy of the pod or its record.
	Take func(pod *api.Pod, given *Given)
}

// Given lists what a pod's claims were given.
type Given struct {
	Static, Dynamic []api.ClaimBinding
	// Chosen has, by claim, what a Matcher has picked and left for the check to take. Empty, one is to be provisioned.
	Chosen map[string]string
}

// Matcher is a constraint that hands things out, so that an early pod of a set may take what only a later one can use.
type Matcher interface {
	// Match chooses for all the pods together, and adds its choices to each candidate's Given.
	// It returns false if it had nothing to choose, or cannot serve them all.
	Match(tx *world.Tx, placements []Placement) bool
}

// Verifier is a constraint that a later pod of a set may put right. Its Check leaves that out for a candidate InSet.
type Verifier interface {
	// Verify gives the causes against each pod, in a world in which all of them have been placed.
	Verify(placements []Placement) [][]world.Cause
}

// Placement is a pod of a set, and the host that the set names for it.
type Placement struct {
	*Candidate
	Host *api.Host
}
