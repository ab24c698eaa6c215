package traffic

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/test/robustness/internal/model"
)

const (
	maxCallsPerClient = 20_000
	// thinkTime leaves a small machine's processors to the servers.
	thinkTime = 10 * time.Millisecond
	// failurePause keeps an outage from filling the history with unknown outcomes, each of which widens the search.
	failurePause = 250 * time.Millisecond
)

// client makes one call at a time in one world.
type client struct {
	run    *Run
	world  world
	number int
	random *rand.Rand
}

// replica keeps a client on each replica, so that one that hangs cannot hold them all. The rest roam.
func (c *client) replica() int {
	if c.number < len(c.run.replicas) {
		return c.number
	}
	return c.random.IntN(len(c.run.replicas))
}

// work lets its last call finish, so that stopping adds no unknown outcome.
func (c *client) work(ctx context.Context) {
	var last model.Request
	retry := false
	for n := 0; n < maxCallsPerClient && ctx.Err() == nil; n++ {
		var answered bool
		if !retry && c.random.IntN(4) == 0 {
			resource := pick(c.random, model.PodResource, model.ClaimResource, pick(c.random, model.Resources...))
			answered = c.list(c.replica(), resource, c.random.IntN(3) == 0)
		} else {
			if last.Retry = true; !retry {
				last = c.next()
			}
			answered = c.write(c.replica(), last)
			// A retry may overtake the attempt that it repeats.
			retry = !retry && (!answered || last.Tag != 0 && c.random.IntN(8) == 0)
		}
		if !answered {
			pause(ctx, failurePause)
		}
		if !c.run.options.FullSpeed {
			pause(ctx, time.Duration(c.random.Int64N(int64(2*thinkTime))))
		}
	}
}

func (c *client) next() model.Request {
	var seen *model.State
	c.run.locked(func() { seen = c.run.store.State(c.world.number, c.world.rules) })
	request := chooser{c.random, c.world}.choose(seen)
	if request.Placements != nil || request.Verb == model.CreateSet {
		request.Tag = int(c.run.tags.Add(1))
	}
	return request
}

func (c *client) write(replica int, request model.Request) (answered bool) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	start := c.run.now()
	answer, err := c.run.caller(c.world, replica).write(ctx, request)
	if errors.Is(err, errNotSent) {
		return false
	}
	if err != nil {
		c.run.surprise(fmt.Errorf("%v: %w", request, err))
	}
	c.record(replica, start, request, answer)
	return answer.Result != model.Unknown
}

func (c *client) list(replica int, resource model.Resource, cached bool) (answered bool) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	start := c.run.now()
	list, err := c.run.caller(c.world, replica).list(ctx, resource, cached)
	if err != nil {
		c.run.readFailed(err)
		return false
	}
	c.run.locked(func() { c.run.history.Lists = append(c.run.history.Lists, list) })
	if cached {
		return true // It may be old, so it has no place in the order of calls.
	}
	answer := model.Answer{Result: model.Done}
	for _, item := range list.Items {
		item.Show(&answer.Listed)
	}
	c.record(replica, start, model.Request{Verb: model.List, Resource: resource}, answer)
	return true
}

func (c *client) record(replica int, start time.Duration, request model.Request, answer model.Answer) {
	call := model.Call{
		Client: c.number, Replica: replica, Request: request, Answer: answer, Start: start, End: c.run.now(),
	}
	c.run.locked(func() {
		world := &c.run.history.Worlds[c.world.number]
		// A replica stores the time that it gives a lease after a stall, and the others honour that.
		c.run.resumed = max(c.run.resumed, c.run.stalls[replica].note(&call))
		call.Resumed = c.run.resumed
		world.Calls = append(world.Calls, call)
		if answer.Result != model.Unknown {
			c.run.answers[replica]++
		} else {
			c.run.unknown = append(c.run.unknown, request)
		}
	})
}

// readFailed notes a read that failed in a way that no fault excuses.
func (r *Run) readFailed(err error) {
	// client-go reports a watch that was cut off as an internal error of its own.
	if apierrors.IsInternalError(err) && !apierrors.HasStatusCause(err, "ClientWatchDecoding") ||
		apierrors.IsBadRequest(err) || apierrors.IsConflict(err) {
		r.surprise(fmt.Errorf("reading: %w", err))
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
