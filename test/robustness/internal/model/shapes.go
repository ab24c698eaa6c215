package model

import "time"

// The size of a world.
const (
	Hosts   = 2
	Members = 3
	Pods    = 7
	Claims  = 6

	// HostCPU is what each host offers.
	HostCPU = 3
	// MaxEntries is the size of the largest set.
	MaxEntries = 3
)

// Shape is the part of a pod's spec that the rules read.
type Shape struct {
	CPU, Priority int
	// Port is set for the pods that all want the same host port.
	Port bool
	// Tolerant pods tolerate every taint.
	Tolerant bool
	// Host is the only one that the pod's selector matches.
	Host  int
	Claim int
}

// Shapes has the spec of each pod.
var Shapes = [Pods + 1]Shape{
	1: {CPU: 1},
	2: {CPU: 1, Port: true},
	3: {CPU: 2, Priority: 1, Port: true, Tolerant: true},
	4: {CPU: 2, Priority: 2},
	5: {CPU: 1, Claim: 1},
	6: {CPU: 1, Priority: 1, Claim: 2, Tolerant: true},
	7: {CPU: 1, Priority: 2, Host: 2},
}

// Stock is the part of a member that claims choose by.
type Stock struct {
	Size int
	OS   string
}

// Stocks has each member, oldest first.
var Stocks = [Members + 1]Stock{1: {Size: 2, OS: "a"}, 2: {Size: 1, OS: "a"}, 3: {Size: 1, OS: "b"}}

// Want is what a claim asks of a member.
type Want struct {
	// Namespace is 0, which is the pods' own, or 1.
	Namespace int
	Size      int
	// OS has a selector's value for each of the claim's selectors.
	OS     []string
	Member int
}

// Wants has each claim. Any member suits the claims of pods, and no set of 3 and 4 can ever be served.
var Wants = [Claims + 1]Want{
	2: {OS: []string{"b", "a"}},
	3: {Size: 2},
	4: {Member: 1},
	5: {Namespace: 1},
	6: {Namespace: 1, OS: []string{"a"}},
}

// Term is how a claim ends by itself. It is empty for a claim that does not.
type Term string

// The terms.
const (
	ShortLease Term = "short lease"
	LongLease  Term = "long lease"
	Lifetime   Term = "lifetime"
)

// Duration is the length of a term.
func (t Term) Duration() time.Duration {
	if t == LongLease {
		return time.Hour
	}
	return 200 * time.Millisecond
}

// Rules are the settings of a world's pool.
type Rules struct {
	// WaitForHost gives a claim its member only with a pod's binding.
	WaitForHost bool
	// Clean makes a released member Dirty.
	Clean bool
	// ByUse chooses the least recently used of equal members, and not the oldest.
	ByUse bool
	// Limit is maxPerNamespace, or 0.
	Limit int
	// Skew is the most by which the clocks of the replicas and the clients differ.
	Skew time.Duration
}
