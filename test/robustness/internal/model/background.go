package model

import "slices"

// steps lists the worlds one step of the server's own loops away. These steps are asynchronous by design,
// so each may come at any later time: an eviction, the end of a deleted claim, and serving the queue.
func (r Rules) steps(s State) []State {
	var next []State
	for n, pod := range s.Pods {
		if pod.Phase == Bound && s.Hosts[pod.Host] == NoExecute && !Shapes[n].Tolerant {
			evicted := s
			evicted.Pods[n].Phase = Failed
			next = append(next, evicted)
		}
	}
	for n, claim := range s.Claims {
		if !claim.Deleting || s.inUse(n) {
			continue
		}
		released := s
		released.Claims[n] = Claim{}
		if claim.Member != 0 {
			released.Members[claim.Member] = Member{Dirty: r.Clean}
		}
		next = append(next, released)
	}
	if oldest := s.Queue[0]; oldest != 0 {
		for _, member := range s.free(1) {
			served := s
			served.assign(oldest, member)
			next = append(next, served)
		}
	}
	return next
}

// reachable lists s and all that the server's loops can make of it.
func (r Rules) reachable(s State) []State {
	states := []State{s}
	for i := 0; i < len(states); i++ {
		for _, next := range r.steps(states[i]) {
			if !slices.Contains(states, next) {
				states = append(states, next)
			}
		}
	}
	return states
}

// Guess makes a state of a view, with the queue in an arbitrary order.
func (r Rules) Guess(v View) State {
	s, waiting := State{View: v}, 0
	for n, claim := range v.Claims {
		if claim == (Claim{Exists: true}) && !r.WaitForHost {
			s.Queue[waiting] = n
			waiting++
		}
	}
	return s
}

// Settled reports whether the server's loops have nothing left to do.
func (r Rules) Settled(v View) bool { return r.steps(r.Guess(v)) == nil }
