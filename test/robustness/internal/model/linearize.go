package model

import (
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// Call is a request, its answer and the time between them.
type Call struct {
	Client, Replica int
	Request         Request
	Answer          Answer
	Start, End      time.Duration
	// Resumed is when any replica was last seen to come back from a time in which it stored nothing.
	Resumed time.Duration
}

func (c Call) String() string { return fmt.Sprintf("%v -> %v", c.Request, c.Answer) }

// storesRefusal reports whether the call is known to have stored something, and not got all that it wanted.
func (c *Call) storesRefusal() bool {
	result := c.Answer.Result
	return !c.Request.DryRun && (result == PodFailed || result == Waiting ||
		c.Request.Verb == BindEach && result == Done &&
			slices.ContainsFunc(c.Answer.Entries[:], func(entry Result) bool { return entry != Done && entry != "" }))
}

// Stored reports whether the call is known to have been committed.
func (c *Call) Stored() bool { return !c.storesNothing() && c.Answer.Result != Unknown }

func (c *Call) storesNothing() bool {
	return c.Request.DryRun || c.Request.Verb == List ||
		!slices.Contains([]Result{Done, Unknown, PodFailed, Waiting}, c.Answer.Result)
}

// part is how much of a call happens in one instant. A refusal need only have been true at some moment
// during the call, so one that is stored has two instants.
type part string

const (
	whole    part = ""
	decision part = " (decided)"
	write    part = " (stored)"
)

type instant struct {
	*Call
	part part
	// companions of a decision are the calls that may have been committed in the same transaction.
	companions []*Call
}

func operationsOf(calls []Call) (operations []porcupine.Operation) {
	for n := range calls {
		call := &calls[n]
		instants := []instant{{Call: call}}
		if call.storesRefusal() {
			instants = []instant{{call, decision, companionsOf(call, calls)}, {call, write, nil}}
		}
		for i, input := range instants {
			operations = append(operations, porcupine.Operation{
				ClientId: 2*call.Client + i, Input: input, Call: int64(call.Start), Return: int64(call.End),
			})
		}
	}
	return operations
}

func companionsOf(call *Call, calls []Call) (companions []*Call) {
	for n := range calls {
		other, r := &calls[n], &calls[n].Request
		if other != call && other.Start <= call.End && call.Start <= other.End && other.Replica == call.Replica &&
			!other.storesNothing() && (r.Placements != nil || r.Asks != nil || r.Host != 0) {
			companions = append(companions, other)
		}
	}
	return companions
}

// Linearize looks for an order of the calls that explains every answer. The result is porcupine.Unknown
// if time runs out. If there is no such order, draw says how far the search got, and shows it in a web page.
func (r Rules) Linearize(
	calls []Call, timeout time.Duration,
) (result porcupine.CheckResult, draw func(file string) (string, error)) {
	operations := operationsOf(calls)
	model := porcupine.Model{
		Init: func() any { return progress{worlds: []State{{}}} },
		Step: func(state, input, _ any) (bool, any) {
			next := r.advance(state.(progress), input.(instant))
			return next.worlds != nil, next
		},
		// Porcupine compares only states after the same instants, which have the same calls decided.
		Equal: func(a, b any) bool {
			these, those := a.(progress).worlds, b.(progress).worlds
			return len(these) == len(those) &&
				!slices.ContainsFunc(these, func(s State) bool { return !slices.Contains(those, s) })
		},
		Hash: func(state any) (sum uint64) {
			for _, s := range state.(progress).worlds {
				sum += maphash.Comparable(seed, s)
			}
			return sum
		},
		DescribeOperation: func(input, _ any) string { return input.(instant).String() + string(input.(instant).part) },
		DescribeState:     func(state any) string { return fmt.Sprintf("%+v", state.(progress).worlds) },
	}
	return porcupine.CheckOperationsTimeout(model, operations, timeout), func(file string) (string, error) {
		_, info := porcupine.CheckOperationsVerbose(model, operations, timeout)
		return r.impasse(operations, info), porcupine.VisualizePath(model, info, file)
	}
}

// progress is Porcupine's state.
type progress struct {
	// worlds are all those that the calls so far may have left.
	worlds []State
	// decided has the calls for claims that are decided and not yet stored.
	decided []*Call
}

// advance lets no claim be stored before it is decided. Such an order nearly always fails, but only when the call
// ends, and the search would try everything in between first.
func (r Rules) advance(p progress, i instant) progress {
	switch at := slices.Index(p.decided, i.Call); {
	case i.Request.Asks == nil || i.part == whole:
	case i.part == decision:
		p.decided = append(slices.Clip(p.decided), i.Call)
	case at < 0:
		return progress{}
	default:
		p.decided = slices.Concat(p.decided[:at], p.decided[at+1:])
	}
	return progress{r.step(p.worlds, i), p.decided}
}

// impasse tells of the longest order that was found: how it ends, what it leaves, and the calls that could come next.
func (r Rules) impasse(operations []porcupine.Operation, info porcupine.LinearizationInfo) string {
	const lastShown = 12
	orders := slices.Concat(slices.Concat(info.PartialLinearizations()...), [][]int{nil})
	longest := slices.MaxFunc(orders, func(a, b []int) int { return len(a) - len(b) })
	var text strings.Builder
	show := func(what string, i instant) {
		fmt.Fprintf(&text, "%s %v to %v, replica %d: %v%s\n", what, i.Start, i.End, i.Replica, i.Call, i.part)
	}
	states, ordered := []State{{}}, map[int]bool{}
	for at, n := range longest {
		i := operations[n].Input.(instant)
		if states, ordered[n] = r.step(states, i), true; at >= len(longest)-lastShown {
			show("ordered", i)
		}
	}
	fmt.Fprintf(&text, "which leaves %+v\n", states)
	firstEnd := int64(math.MaxInt64)
	for n, operation := range operations {
		if !ordered[n] {
			firstEnd = min(firstEnd, operation.Return)
		}
	}
	for n, operation := range operations {
		if !ordered[n] && operation.Call <= firstEnd {
			show("unexplained", operation.Input.(instant))
		}
	}
	return text.String()
}

var seed = maphash.MakeSeed()

// worlds is a set that keeps its order. It can have hundreds of states, which differ only near their ends.
type worlds struct {
	states []State
	hashes []uint64
}

func worldsOf(states []State) worlds {
	w := worlds{slices.Clip(states), make([]uint64, len(states))}
	for i := range states {
		w.hashes[i] = maphash.Comparable(seed, states[i])
	}
	return w
}

func (w *worlds) add(s *State) {
	hash := maphash.Comparable(seed, *s)
	for i, other := range w.hashes {
		if other == hash && w.states[i] == *s {
			return
		}
	}
	w.states, w.hashes = append(w.states, *s), append(w.hashes, hash)
}

// explore visits some worlds and what the server's loops can make of them, but goes no further where visit says stop.
func (r Rules) explore(from []State, now time.Duration, visit func(*State) (stop bool)) {
	for all, i := worldsOf(from), 0; i < len(all.states); i++ {
		if visit(&all.states[i]) {
			continue
		}
		next := r.steps(&all.states[i], now)
		for n := range next {
			all.add(&next[n])
		}
	}
}

func (r Rules) step(from []State, i instant) []State {
	var next worlds
	// A new claim lets the queue be served first, in its own transaction. A dry run takes that back.
	if i.part == decision || i.Request.DryRun && i.Request.Asks != nil && i.Answer.Result != Unknown {
		for n := range from {
			if r.explains(from[n:n+1], i.Call, i.companions, maxCompanions) {
				next.add(&from[n])
			}
		}
		return next.states
	}
	if i.Answer.Result == Unknown {
		next = worldsOf(from)
	}
	r.explore(from, i.End, func(s *State) bool {
		// After a call that changes nothing, the loops can still do all that they could before it.
		return r.apply(s, i.Call, &next) && i.storesNothing()
	})
	return next.states
}

// apply adds the worlds that a call with its answer can leave, and reports whether it fits as a whole.
func (r Rules) apply(s *State, call *Call, next *worlds) (fits bool) {
	unknown := call.Answer.Result == Unknown
	if unknown && !call.Request.DryRun || call.storesRefusal() {
		for t := range r.turns(s, call.Start, call.End, call.Resumed) {
			if t.store(call.Request, call.Answer) {
				next.add(&t.State)
			}
		}
		if !unknown {
			return false
		}
	}
	for answer, left := range r.Outcomes(s, call) {
		if unknown || answer == call.Answer {
			fits = true
			next.add(left)
		}
	}
	return fits
}

// maxCompanions is how many other calls a stored refusal may count before they are committed with it.
const maxCompanions = 2

// explains reports whether a call's answer is true of these worlds, perhaps with what its own transaction adds.
func (r Rules) explains(from []State, call *Call, companions []*Call, most int) (found bool) {
	r.explore(from, call.End, func(s *State) bool {
		for answer := range r.Outcomes(s, call) {
			found = found || answer == call.Answer
		}
		return found
	})
	for i := 0; i < len(companions) && most > 0 && !found; i++ {
		with := r.step(from, instant{Call: companions[i]})
		found = r.explains(with, call, slices.Delete(slices.Clone(companions), i, i+1), most-1)
	}
	return found
}
