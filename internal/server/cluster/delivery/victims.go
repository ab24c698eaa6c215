package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// PreemptedMessage is that of a victim's DisruptionTarget condition.
const PreemptedMessage = "berth: preempted by a pod of higher priority"

// evictVictims takes the record's victims one step further, and reports whether all of them are gone.
// It never waits: a change to a victim, or the deadline, brings about the next look.
func (t *task) evictVictims(ctx context.Context) (gone bool, err error) {
	victims := t.record.Status.ClusterPod.Victims
	if others := int(t.record.Status.ClusterPod.OtherVictims); others > 0 {
		all, err := decide(ctx, t.Controller, func(tx *world.Tx) []api.Victim { return record.Victims(tx.World, t.record) })
		if len(all) < len(victims)+others {
			return false, err // The record is no longer under way.
		}
		victims = all
	}
	gone = true
	for i, victim := range victims {
		if i < t.victimsGone {
			continue
		}
		pod, err := t.findVictim(ctx, victim)
		if err != nil {
			return false, err
		}
		if gone = gone && pod == nil; gone {
			t.tracker.edit(t.uid, func(e *entry) {
				if e.record.UID == t.record.UID {
					e.victimsGone = i + 1
				}
			})
		}
		if pod == nil || pod.DeletionTimestamp != nil {
			continue
		}
		wanted := func() (bool, error) {
			return decide(ctx, t.Controller, func(tx *world.Tx) bool { return record.MayEvict(tx, t.record) })
		}
		err = t.evict(ctx, pod, corev1.PodReasonPreemptionByScheduler, PreemptedMessage, wanted)
		if errors.Is(err, errUnwanted) {
			return false, nil
		}
		if err != nil {
			err = fmt.Errorf("evicting pod %s/%s: %w", victim.Namespace, victim.Name, err)
			if victim.Namespace != t.record.Namespace {
				klog.ErrorS(err, "Cannot evict a victim", "for", klog.KObj(t.record))
				err = foreignVictimError{err}
			}
			return false, t.refused(ctx, stepVictims, api.ReasonDeliveryRefused, err)
		}
	}
	if gone {
		return true, nil
	}
	t.queue.AddAfter(t.job, uncachedPause)
	return false, t.commit(ctx, func(tx *world.Tx) { record.AwaitVictims(tx, t.record) })
}

// findVictim returns nil if the victim is gone for certain, or has finished.
func (t *task) findVictim(ctx context.Context, victim api.Victim) (pod *core.Pod, err error) {
	if pod = t.cluster.Pods.Cached(victim.Namespace, victim.Name); pod == nil || pod.UID != victim.UID {
		pod, err = t.cluster.Pods.Live(ctx, victim.Namespace, victim.Name)
	}
	if pod == nil || pod.UID != victim.UID || world.Finished(&pod.Pod) {
		return nil, err
	}
	return pod, nil
}

var errUnwanted = errors.New("the eviction is no longer wanted")

// evict marks a pod as disrupted and deletes it gracefully, asking before each step whether that is still wanted.
func (t *task) evict(ctx context.Context, pod *core.Pod, reason, message string, wanted func() (bool, error)) error {
	for _, step := range []func() error{
		func() error { return t.cluster.MarkDisrupted(ctx, &pod.Pod, reason, message) },
		func() error { return t.cluster.Delete(ctx, &pod.Pod) },
	} {
		if yes, err := wanted(); !yes {
			return cmp.Or(err, errUnwanted)
		}
		if err := step(); err != nil {
			// The pod may have gone by itself, and another may have its name.
			if still, readErr := t.cluster.Pods.Live(ctx, pod.Namespace, pod.Name); readErr == nil &&
				(still == nil || still.UID != pod.UID) {
				return nil
			}
			return err
		}
	}
	return nil
}

// passBarrier reports whether the rest of the record's gang is as ready as it is.
func (t *task) passBarrier(ctx context.Context) (bool, error) {
	if t.record.Status.ClusterPod.Barrier == "" {
		return true, nil
	}
	return decide(ctx, t.Controller, func(tx *world.Tx) bool { return record.Arrive(tx, t.record) })
}

// foreignVictimError keeps a victim's name from the preemptor's namespace.
type foreignVictimError struct{ error }

func (foreignVictimError) Error() string { return "evicting a pod of another namespace has failed" }

func (e foreignVictimError) Unwrap() error { return e.error }
