package scheduler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"berth.dev/berth/gang-scheduler/internal/place"
	"berth.dev/berth/gang-scheduler/internal/plugins"
	"berth.dev/berth/gang-scheduler/internal/queue"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

const (
	// commitsAtOnce and writesAtOnce bound the calls to berth, and those to the cluster for one gang.
	commitsAtOnce = 8
	writesAtOnce  = 16
	// rightsPeriod is how long an answer about the right to preempt is used.
	rightsPeriod = 5 * time.Second
)

// sender carries out commits, each in a goroutine of its own.
type sender struct {
	clients
	binder    *scheduling.Client
	preflight bool
	turns     *semaphore.Weighted
}

func newSender(c clients, preflight bool) *sender {
	return &sender{c, scheduling.New(c.berth), preflight, semaphore.NewWeighted(commitsAtOnce)}
}

func (s *sender) send(ctx context.Context, c *queue.Commit) error {
	if len(c.Plan) == 0 {
		if err := s.mayBind(ctx, c.Intended); err != nil {
			return err
		}
		return s.evict(ctx, c.Victims)
	}
	if err := writeDevices(ctx, c.Devices); err != nil {
		return fmt.Errorf("allocating its devices: %w", err)
	}
	if err := s.turns.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turns.Release(1)
	_, err := s.binder.BindSet(ctx, s.setFor(c), metav1.CreateOptions{})
	if countCommit(err, len(c.Victims)); err != nil {
		return err
	}
	for _, at := range c.Plan {
		s.events.Eventf(at.Pod.Pod, corev1.EventTypeNormal, "Scheduled", "Assigned to %s, with the %d pods of gang %s",
			at.Node, len(c.Plan), c.Gang.Name)
	}
	for _, victim := range c.Victims {
		s.events.Event(victim.Pod, corev1.EventTypeNormal, api.ReasonPreempted, preemptedMessage)
	}
	return nil
}

// mayBind asks the cluster's admission, so that nobody is evicted for a gang that it would deny. The guard's Conflict
// is no denial, since the victims are still there.
func (s *sender) mayBind(ctx context.Context, plan place.Plan) error {
	var calls errgroup.Group
	calls.SetLimit(writesAtOnce)
	for _, at := range plan {
		calls.Go(func() error {
			err := s.core.CoreV1().Pods(at.Pod.Pod.Namespace).Bind(ctx, &corev1.Binding{
				ObjectMeta: metav1.ObjectMeta{Name: at.Pod.Pod.Name, UID: at.Pod.Pod.UID},
				Target:     corev1.ObjectReference{Name: at.Node},
			}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if isDenial(err) {
				return err
			}
			return nil
		})
	}
	return calls.Wait()
}

// isDenial reports whether the cluster's admission has said no, so that asking again is of no use.
func isDenial(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

func (s *sender) setFor(c *queue.Commit) *api.BindingSet {
	set := &api.BindingSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Gang.Namespace}, Mode: api.ModeAtomic, Preflight: s.preflight,
	}
	if validation.IsDNS1123Subdomain(c.Gang.Name) == nil {
		set.Name = c.Gang.Name
	}
	for _, at := range c.Plan {
		set.Bindings = append(set.Bindings, api.BindingSetEntry{
			ObjectMeta: metav1.ObjectMeta{Name: at.Pod.Pod.Name}, Target: corev1.ObjectReference{Name: at.Node},
			Preconditions: metav1.NewUIDPreconditions(string(at.Pod.Pod.UID)),
		})
	}
	for _, victim := range c.Victims {
		set.Victims = append(set.Victims, api.Victim{Namespace: victim.Namespace, Name: victim.Name, UID: victim.UID})
	}
	return set
}

// writeDevices writes the pods that may share a claim in the order in which their devices were chosen, and the others
// at once.
func writeDevices(ctx context.Context, cycles []*plugins.Cycle) error {
	var writes errgroup.Group
	writes.SetLimit(writesAtOnce)
	var inOrder []*plugins.Cycle
	for _, c := range cycles {
		if slices.ContainsFunc(c.Pod.Pod.Spec.ResourceClaims, func(claim corev1.PodResourceClaim) bool {
			return claim.ResourceClaimName != nil
		}) {
			inOrder = append(inOrder, c)
			continue
		}
		writes.Go(func() error { return c.WriteDevices(ctx) })
	}
	writes.Go(func() error {
		for _, c := range inOrder {
			if err := c.WriteDevices(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	return writes.Wait()
}

// rights remembers whether artifacts/preemption is installed.
type rights struct {
	preempts bool
	asked    time.Time
}

func (r *rights) mayPreempt(ctx context.Context, client kubernetes.Interface) bool {
	if time.Since(r.asked) > rightsPeriod {
		ctx, cancel := context.WithTimeout(ctx, rightsPeriod)
		defer cancel()
		review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
			&authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{
					ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "delete", Resource: "pods"},
				},
			}, metav1.CreateOptions{})
		r.preempts, r.asked = err == nil && review.Status.Allowed, time.Now()
	}
	return r.preempts
}
