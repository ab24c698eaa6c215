// Package model says what berth may answer in one little world: two hosts, a pool of three members, and a
// few pods and claims. It restates the manual, and shares no code with the server.
//
// Objects are numbered from 1, so that 0 means none. Their names are used again after a delete.
package model

import (
	"fmt"
	"time"
)

// Phase is a pod's phase. It is empty if there is no such pod.
type Phase string

// The phases that the traffic brings about.
const (
	Absent    Phase = ""
	Pending   Phase = "Pending"
	Bound     Phase = "Bound"
	Succeeded Phase = "Succeeded"
	Failed    Phase = "Failed"
)

// Taint is the effect of a host's only taint, or empty.
type Taint string

// The taints that the traffic sets.
const (
	NoSchedule Taint = "NoSchedule"
	NoExecute  Taint = "NoExecute"
)

// Pod is a pod's state. Tag is the annotation that its binding gave it.
type Pod struct {
	Phase Phase
	Host  int
	Tag   int
	// Preempted is set if it failed as a victim.
	Preempted bool
}

// Claim is a claim's state.
type Claim struct {
	Exists, Deleting, Expired bool
	Member, Priority          int
	// Set is the tag of the set that made it.
	Set  int
	Term Term
}

// Waits reports whether the claim is still to get a member.
func (c Claim) Waits() bool { return c.Exists && !c.Deleting && !c.Expired && c.Member == 0 }

// Member is a member's state.
type Member struct {
	Claim int
	Dirty bool
}

// View is what lists can show of a world.
type View struct {
	Hosts   [Hosts + 1]Taint
	Pods    [Pods + 1]Pod
	Claims  [Claims + 1]Claim
	Members [Members + 1]Member
}

// State is a whole world. The zero value is a new one.
type State struct {
	View
	// Queue has the claims that wait for the next free member, oldest first, and then zeros.
	// One that is being deleted stays until it is gone.
	Queue [Claims]int
	// Used has the members that were released, the earliest first, if the pool goes by that.
	Used [Members]int
	// Ends has the times between which each claim's term ends.
	Ends [Claims + 1]span
}

type span struct{ earliest, latest time.Duration }

func (v *View) usage(host int) (cpu, ports int) {
	for n, pod := range v.Pods {
		if pod.Phase != Bound || pod.Host != host {
			continue
		}
		cpu += Shapes[n].CPU
		if Shapes[n].Port {
			ports++
		}
	}
	return cpu, ports
}

func (v *View) inUse(claim int) bool {
	for n, pod := range v.Pods {
		if pod.Phase == Bound && Shapes[n].Claim == claim {
			return true
		}
	}
	return false
}

func (v *View) held(namespace int) (members int) {
	for n, claim := range v.Claims {
		if claim.Member != 0 && Wants[n].Namespace == namespace {
			members++
		}
	}
	return members
}

// Broken names a promise that a view breaks, or returns nil.
func (r Rules) Broken(v *View) error {
	for host := 1; host <= Hosts; host++ {
		if cpu, ports := v.usage(host); cpu > HostCPU || ports > 1 {
			return fmt.Errorf("host %d is overfilled: its pods hold %d of %d CPUs, and the port %d times", host, cpu,
				HostCPU, ports)
		}
	}
	for n, claim := range v.Claims {
		if holder := v.Members[claim.Member].Claim; claim.Member != 0 && holder != n {
			return fmt.Errorf("claim %d has member %d, which names claim %d", n, claim.Member, holder)
		}
		if claim.Member != 0 && (claim.Expired || !suits(n, claim.Member)) {
			return fmt.Errorf("claim %d is %+v, and may not have that member", n, claim)
		}
		if held := v.held(Wants[n].Namespace); r.Limit != 0 && held > r.Limit {
			return fmt.Errorf("a namespace holds %d members, and may hold %d", held, r.Limit)
		}
		if n != 0 && claim.Member == 0 && v.inUse(n) {
			return fmt.Errorf("a live pod uses claim %d, which has no member", n)
		}
	}
	for n, member := range v.Members {
		if member.Claim != 0 && (member.Dirty || v.Claims[member.Claim].Member != n) {
			return fmt.Errorf("member %d is %+v, and its claim is %+v", n, member, v.Claims[member.Claim])
		}
	}
	return nil
}
