package queue

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/gang-scheduler/internal/place"
	"berth.dev/berth/internal/client/podgroup"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 15 * time.Second
	// maxTries is how many refusals in a row are answered with another plan at once.
	maxTries = 24
)

// memory is what is known of one entry from earlier passes.
type memory struct {
	since time.Time
	// missing is how many pods a running gang has lacked since missingSince.
	missing      int
	missingSince time.Time
	// kept is where room was last kept, as found at keptAt.
	kept      place.Plan
	keptAt    time.Time
	preemptAt time.Time

	// committed is true from an accepted commit until its release has been counted as a failure.
	committed bool
	// failure stands until retryAt.
	failure failure
	backoff time.Duration
	retryAt time.Time

	// tries counts the refusals that most and protected were learned from.
	tries     int
	most      map[string]int
	protected sets.Set[types.UID]
}

type failure struct {
	Wait
	// keepsRoom is for a failure that passes, as when berth has not yet seen a pod go. Later gangs must not gain by it.
	keepsRoom bool
}

func (m *memory) fail(f failure, now time.Time) {
	m.failure, m.committed = f, false
	m.backoff = min(max(2*m.backoff, firstBackoff), maxBackoff)
	m.retryAt = now.Add(m.backoff)
}

func (m *memory) forgetRefusals() { m.tries, m.most, m.protected = 0, nil, nil }

// DeniedError is the cluster's no to the eviction of a victim.
type DeniedError struct{ Victim types.UID }

func (*DeniedError) Error() string { return "the cluster denies the eviction of a pod" }

// learn narrows the next search by a refusal that another plan might not get, and backs off after any other failure.
func (m *memory) learn(c *Commit, answer error, now time.Time) {
	refusal, refused := errors.AsType[*scheduling.Refusal](answer)
	denial, denied := errors.AsType[*DeniedError](answer)
	var last string
	switch {
	case answer == nil:
		m.committed, m.failure = len(c.Plan) > 0, failure{}
		m.forgetRefusals()
		return
	case denied:
		last, m.protected = denial.Error(), m.protected.Union(sets.New(denial.Victim))
	case !refused:
		m.fail(failure{
			Wait{corev1.PodReasonSchedulerError, "berth cannot bind the gang: " + answer.Error()},
			errors.Is(answer, scheduling.ErrOutcomeUnknown) || apierrors.IsTooManyRequests(answer) ||
				apierrors.IsConflict(answer),
		}, now)
		return
	default:
		if i := slices.IndexFunc(refusal.Causes, followsTheGang); i >= 0 {
			m.fail(failure{Wait: Wait{podgroup.ReasonRefused, "berth refuses the gang: " + describe(refusal.Causes[i])}}, now)
			return
		}
		last = describe(refusal.Causes[0])
		m.narrow(c, refusal)
	}
	m.failure = failure{Wait{corev1.PodReasonUnschedulable, "no nodes were found for the whole gang; last, " + last}, true}
	if m.tries++; m.tries%maxTries == 0 {
		m.fail(m.failure, now)
	}
}

// followsTheGang is false of a cause that other nodes or other victims might mend.
func followsTheGang(c scheduling.Cause) bool {
	source := api.TraitsOf(c.Type).Source
	return c.Pod != "" && source != api.InHost && source != api.InUsage
}

// narrow limits each node to the pods that berth had nothing against, and spares the victims that it names.
func (m *memory) narrow(c *Commit, refusal *scheduling.Refusal) {
	refused, hosts, accepted := sets.New[string](), sets.New[string](), map[string]int{}
	for _, cause := range refusal.Causes {
		refused.Insert(cause.Pod)
		hosts.Insert(cause.Host)
	}
	for _, at := range c.Plan {
		if !refused.Has(at.Pod.Pod.Name) {
			accepted[at.Node]++
		}
	}
	if m.most == nil {
		m.most = map[string]int{}
	}
	for host := range hosts {
		m.most[host] = accepted[host]
	}
	fields := sets.New[string]()
	if status, ok := errors.AsType[*apierrors.StatusError](refusal); ok {
		for _, cause := range status.ErrStatus.Details.Causes {
			fields.Insert(cause.Field)
		}
	}
	m.protected = m.protected.Clone()
	for i, victim := range c.Victims {
		if fields.Has(field.NewPath("victims").Index(i).String()) {
			m.protected.Insert(victim.UID)
		}
	}
}

// describe is for the gang's owners. berth tells the scheduler of victims and rivals that they may not see.
func describe(c scheduling.Cause) string {
	switch {
	case c.Pod == "":
		return string(c.Type)
	case !followsTheGang(c):
		return fmt.Sprintf("pod %s: %s on node %s", c.Pod, c.Type, c.Host)
	}
	return fmt.Sprintf("pod %s: %s: %s", c.Pod, c.Type, c.Message)
}

// givenUp says why berth has released a binding of some pods, if it has. The peers of the pod at fault say less.
func givenUp(pods []*podgroup.Member) (f *failure) {
	for _, m := range pods {
		if m.Delivery() != api.DeliveryReleased || f != nil && m.Record.Status.Reason == api.ReasonGangBroken {
			continue
		}
		status := m.Record.Status
		f = &failure{
			Wait{
				podgroup.ReasonRefused,
				fmt.Sprintf("berth gave the gang up: pod %s: %s: %s", m.Name, status.Reason, status.Message),
			},
			status.Reason == api.ReasonHostChanged,
		}
	}
	return f
}
