package decide

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/audit"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/ledger"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Write is a binding, or the creation of a pod on a node, that the cluster is about to store.
type Write struct {
	Namespace, Pod, Node string
	// UID is empty if a binding gives none.
	UID types.UID
	// Labels are those that a binding gives its pod.
	Labels map[string]string
	// Allocating says that the binding is still to come, once the pod's devices are allocated.
	Allocating bool
	// New is the pod that is being created, without its node. It is nil for a binding.
	New           *core.Pod
	User          string
	Audit, DryRun bool
}

// Outcome is the answer to a write.
type Outcome struct {
	// Objection has no Causes if the write may go ahead.
	audit.Objection
	Turn reservation.Turn
}

// guarded says who answers for the write of a pod.
func (w Write) guarded(pod *constraint.ClusterPod) *fit.Guarded {
	guard := &fit.Guarded{Audit: w.Audit, Scheduler: reports.ByUser + w.User, By: fmt.Sprintf("user %q", w.User)}
	owner := pod.Owner
	if w.New == nil {
		guard.Scheduler = cmp.Or(pod.Scheduler, guard.Scheduler)
		guard.By += fmt.Sprintf(" for scheduler %q", pod.Scheduler)
	} else {
		guard.Route, guard.By = constraint.ByCreation, guard.By+" in spec.nodeName"
		// Any other user could give each pod an owner of its own.
		if w.User != user.KubeControllerManager &&
			!strings.HasPrefix(w.User, serviceaccount.MakeUsername(metav1.NamespaceSystem, "")) {
			owner = ""
		}
	}
	guard.Scheduler = fmt.Sprintf("%.253s", guard.Scheduler)
	guard.Writer = fmt.Sprintf("%s/%s/%.253s", w.Namespace, owner, w.User)
	return guard
}

// Reserve checks a write, and reserves its room unless it is refused. Under Audit it is reserved even then.
// It reads the pod and the node afresh before it gives any cause.
func (d *Decider) Reserve(ctx context.Context, w Write) (Outcome, error) {
	o := Outcome{Objection: audit.Objection{User: w.User, Namespace: w.Namespace, Pod: w.Pod, Node: w.Node}}
	verdict, err := d.reserve(ctx, w, func(pod *constraint.ClusterPod) *fit.Guarded {
		guard := w.guarded(pod)
		if o.Since.IsZero() && !w.DryRun {
			o.Scheduler, o.Subject, o.Since = guard.Scheduler, pod, d.Auditor.Write(guard.Scheduler, pod)
		}
		guard.Since = o.Since
		return guard
	})
	if o.Causes, o.Rivalry, o.Turn = verdict.Causes, verdict.Rivalry, verdict.Turn; w.New != nil {
		o.Owner = w.New.Owner
	}
	return o, err
}

func (d *Decider) reserve(
	ctx context.Context, w Write, guarded func(*constraint.ClusterPod) *fit.Guarded,
) (fit.Verdict, error) {
	if err := d.Ready(); err != nil {
		return fit.Verdict{}, err
	}
	it := &item{Request: fit.Request{Namespace: w.Namespace, Pod: w.Pod, Host: w.Node, Assuming: true}}
	it.stale = w.UID == "" // The cache may have an earlier pod of that name.
	if w.New != nil {
		it.Cluster = w.New.Describe()
	} else if err := d.lookUpForBinding(ctx, it); err != nil {
		return fit.Verdict{}, err
	}
	try := func(final bool) (fit.Verdict, error) {
		if it.Cluster == nil {
			return fit.Verdict{
				Result: api.ResultRefused, Causes: world.Because(api.CausePodNotFound, "pod %q not found", w.Pod),
			}, nil
		}
		if w.UID != "" && w.UID != it.Cluster.Pod.UID {
			return fit.Verdict{
				Result: api.ResultRefused, Causes: world.UIDCauses(it.Cluster.Pod, metav1.Preconditions{UID: &w.UID}),
			}, nil
		}
		guard := guarded(it.Cluster)
		if it.Preconditions.UID, guard.NodeUnread = &it.Cluster.Pod.UID, !final; !final {
			guard.Since = time.Time{}
		}
		r := it.Request
		r.Cluster = w.asJudged(r.Cluster)
		return d.attempt(ctx, fit.Set{Requests: []fit.Request{r}, Guard: guard}, w.DryRun, final)
	}
	verdict, err := d.patiently(ctx, func() (fit.Verdict, error) { return try(false) })
	if err != nil || verdict.Causes == nil {
		return verdict, err
	}
	it.stale, it.staleHost = w.New == nil, true
	read := func(ctx context.Context) error { return d.readAfresh(ctx, it) }
	unknownNode := slices.ContainsFunc(verdict.Causes, func(c world.Cause) bool { return c.Type == api.CauseHostNotFound })
	if unknownNode && w.New != nil {
		err = read(ctx) // A pod may be created for a node that does not exist, so there is no refusal that could stand.
	} else {
		err = confirm(ctx, d.Cluster.Pods.HeardAt, read)
	}
	if err != nil {
		return fit.Verdict{}, err
	}
	return try(true)
}

// asJudged is the pod as the write will leave it.
func (w Write) asJudged(pod *constraint.ClusterPod) *constraint.ClusterPod {
	next := *pod
	if len(w.Labels) > 0 {
		next.Pod = new(*pod.Pod)
		next.Pod.Labels = world.Merged(pod.Pod.Labels, w.Labels)
	}
	if w.Allocating {
		next.Skipped = append(slices.Clip(pod.Skipped), api.CauseDeviceNotAllocated)
	}
	return &next
}

// readAfresh reads what is marked stale, and the node's pods. It leaves the item as it was unless it reads all that.
func (d *Decider) readAfresh(ctx context.Context, it *item) error {
	fresh := *it
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() error { return d.refresh(reading, []*item{&fresh}) })
	group.Go(func() (err error) {
		if fresh.Gone, err = d.Mirror.Departed(reading, it.Host); err != nil {
			return unreadable(err)
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	*it = fresh
	return nil
}

// ReserveResize checks the growth of a pod, and reserves it unless there are causes against it. Under audit it is
// reserved even then.
func (d *Decider) ReserveResize(ctx context.Context, w Write, old, resized *core.Pod) (Outcome, error) {
	if err := d.Ready(); err != nil {
		return Outcome{}, err
	}
	defer d.Settler.Own(old.UID)
	guard := &fit.Guarded{
		Audit: w.Audit, By: fmt.Sprintf("user %q", w.User), Writer: fmt.Sprintf("%s/resize/%.253s", w.Namespace, w.User),
	}
	options := ledger.Options{DryRun: w.DryRun, Lane: ledger.BindingLane}
	return ledger.Decide(ctx, d.Ledger, options, func(tx *world.Tx) (o Outcome) {
		o.Causes, o.Turn = fit.Resize(tx, resized.Describe(), old.Spec.Requests, guard)
		return o
	})
}
