// Package history holds what clients saw during a run and what etcd stored, and checks berth's promises on it.
package history

import (
	"errors"
	"fmt"
	"time"

	"berth.dev/berth/test/robustness/internal/model"
)

// IndexBits is how many low bits of a resource version number the objects of one etcd revision.
const IndexBits = 12

// LastIndex is the index of a revision's last object of each resource.
const LastIndex = 1<<IndexBits - 1

// Key names an object.
type Key struct {
	Resource      model.Resource
	World, Number int
}

// Object is one version of an object. Only the state of its own resource is set.
type Object struct {
	Key
	UID     string
	Version int64

	Taint  model.Taint
	Pod    model.Pod
	Claim  model.Claim
	Member model.Member
	// Holder is the UID of a member's claim.
	Holder string
	// Token is the fencing token of a claim or a member.
	Token int64
	// Sequence is a claim's place by age, and Ends is when its term ends, or 0.
	Sequence int64
	Ends     time.Duration
}

// Show puts an object's state into a view.
func (o Object) Show(view *model.View) {
	switch o.Resource {
	case model.HostResource:
		view.Hosts[o.Number] = o.Taint
	case model.PodResource:
		view.Pods[o.Number] = o.Pod
	case model.ClaimResource:
		view.Claims[o.Number] = o.Claim
	case model.MemberResource:
		view.Members[o.Number] = o.Member
	}
}

// EventType is the type of a watch event.
type EventType string

// The types of event.
const (
	Added    EventType = "ADDED"
	Modified EventType = "MODIFIED"
	Deleted  EventType = "DELETED"
	Bookmark EventType = "BOOKMARK"
)

// Event is a change. A delete has the object's last state, and a bookmark only a version.
type Event struct {
	Type EventType
	Object
}

// Commit is one etcd revision, as read from etcd itself.
type Commit struct {
	Revision int64
	// Seen is when it was read, which is after it happened.
	Seen   time.Duration
	Events []Event
}

// Watch is what one watch request delivered.
type Watch struct {
	Resource model.Resource
	Replica  int
	From     int64
	Events   []Event
	// Expired is set if it ended with 410.
	Expired bool
}

// List is the reply to a list of one resource in one world.
type List struct {
	Resource model.Resource
	World    int
	Version  int64
	Items    []Object
}

// World is a group of objects that no request relates to any other, so it is checked alone.
type World struct {
	Rules model.Rules
	Calls []model.Call
}

// History is one run. Commits starts before the worlds were made, and ends after the last reply.
type History struct {
	Worlds  []World
	Commits []Commit
	Watches []Watch
	Lists   []List
	// Surprises are replies that the API does not allow in any state, such as a 500.
	Surprises []string
	// MayExpire is set if a fault gave a replica reason to start its watch caches afresh.
	MayExpire bool
}

// The ways in which a history fails.
var (
	ErrSurprise        = errors.New("the API allows no such reply")
	ErrBrokenCommit    = errors.New("a commit broke a promise")
	ErrLostWrite       = errors.New("an acknowledged write is not in etcd")
	ErrNotLinearizable = errors.New("no order of the calls explains their answers")
	ErrTimeout         = errors.New("the search for an order ran out of time")
	ErrWatch           = errors.New("a watch differs from what was committed")
	ErrList            = errors.New("a list differs from what was committed")
	ErrTooLittle       = errors.New("there was too little traffic to prove anything")
)

// Check returns every way in which the history fails. The timeout is for each world. If drawings is a
// directory, it gets a web page for each world whose calls have no order.
func (h *History) Check(timeout time.Duration, drawings string) error {
	return errors.Join(
		h.checkSurprises(), h.checkCommits(), h.checkAcknowledged(), h.checkOrder(timeout, drawings),
		h.checkWatches(), h.checkExpiries(), h.checkLists(), h.Tally().Enough(),
	)
}

func (h *History) checkSurprises() error {
	if len(h.Surprises) == 0 {
		return nil
	}
	return fmt.Errorf("%w (%d in all): %s", ErrSurprise, len(h.Surprises), h.Surprises[0])
}
