package model

import (
	"fmt"
	"hash/maphash"
	"time"

	"github.com/anishathalye/porcupine"
)

// Call is a request, its answer and the time between them.
type Call struct {
	Client     int
	Request    Request
	Answer     Answer
	Start, End time.Duration
}

func (c Call) String() string { return fmt.Sprintf("%v -> %v", c.Request, c.Answer) }

// part is how much of a call happens in one instant. A refusal need only have been true at some moment
// during the call, so one that is stored has two instants.
type part string

const (
	whole    part = ""
	decision part = " (decided)"
	write    part = " (stored)"
)

type instant struct {
	Call
	part part
}

// Linearize looks for an order of the calls that explains every answer. The result is porcupine.Unknown
// if time runs out. If there is no such order, draw writes a web page that shows how far the search got.
func (r Rules) Linearize(
	calls []Call, timeout time.Duration,
) (result porcupine.CheckResult, draw func(file string) error) {
	var operations []porcupine.Operation
	for _, call := range calls {
		parts := []part{whole}
		if call.Answer.Result == PodFailed || call.Answer.Result == Waiting {
			parts = []part{decision, write}
		}
		for i, p := range parts {
			operations = append(operations, porcupine.Operation{
				ClientId: 2*call.Client + i, Input: instant{call, p}, Call: int64(call.Start), Return: int64(call.End),
			})
		}
	}
	seed := maphash.MakeSeed()
	model := (&porcupine.NondeterministicModel{
		Init:              func() []any { return []any{State{}} },
		Step:              func(state, input, _ any) []any { return r.step(state.(State), input.(instant)) },
		Hash:              func(state any) uint64 { return maphash.Comparable(seed, state.(State)) },
		DescribeOperation: func(input, _ any) string { return input.(instant).String() + string(input.(instant).part) },
	}).ToModel()
	return porcupine.CheckOperationsTimeout(model, operations, timeout), func(file string) error {
		_, info := porcupine.CheckOperationsVerbose(model, operations, timeout)
		return porcupine.VisualizePath(model, info, file)
	}
}

func (r Rules) step(from State, i instant) (next []any) {
	unknown := i.Answer.Result == Unknown
	if unknown {
		next = append(next, from)
	}
	for _, s := range r.reachable(from) {
		if t := (turn{Rules: r, State: s}); (unknown || i.part == write) && t.storeRefusal(i.Request) {
			next = append(next, t.State)
		}
		if i.part == write {
			continue
		}
		for _, outcome := range r.Outcomes(s, i.Request) {
			switch {
			case outcome.Answer != i.Answer && !unknown:
			case i.part == decision:
				next = append(next, s)
			default:
				next = append(next, outcome.State)
			}
		}
	}
	return next
}
