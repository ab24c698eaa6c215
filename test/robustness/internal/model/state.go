// Package model says what berth may answer in one little world: two hosts, a pool of two members, and a
// few pods and claims. It restates the manual, and shares no code with the server.
//
// Objects are numbered from 1, so that 0 means none. Their names are used again after a delete.
package model

import "fmt"

// The size of a world.
const (
	Hosts   = 2
	Members = 2
	Pods    = 6
	Claims  = 4

	// HostCPU is what each host offers.
	HostCPU = 3
)

// Shape is the part of a pod's spec that the rules read.
type Shape struct {
	CPU int
	// Port is set for the pods that all want the same host port.
	Port bool
	// Tolerant pods tolerate every taint.
	Tolerant bool
	Claim    int
}

// Shapes has the spec of each pod.
var Shapes = [Pods + 1]Shape{
	1: {CPU: 1},
	2: {CPU: 1, Port: true},
	3: {CPU: 2, Port: true, Tolerant: true},
	4: {CPU: 2},
	5: {CPU: 1, Claim: 1},
	6: {CPU: 1, Claim: 2, Tolerant: true},
}

// Rules are the settings of a world's pool.
type Rules struct {
	// WaitForHost gives a claim its member only with a pod's binding.
	WaitForHost bool
	// Clean makes a released member Dirty.
	Clean bool
}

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
}

// Claim is a claim's state.
type Claim struct {
	Exists, Deleting bool
	Member           int
}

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
	Queue [Claims]int
}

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

// free lists the members that can be chosen, starting from a preferred one.
func (v *View) free(preferred int) []int {
	var members []int
	for i := range Members {
		if n := (preferred-1+i)%Members + 1; v.Members[n] == (Member{}) {
			members = append(members, n)
		}
	}
	return members
}

// Broken names a promise that this view breaks, or returns nil.
func (v *View) Broken() error {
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
