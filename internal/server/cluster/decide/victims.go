package decide

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/cluster/rights"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// victimSlack is how long after the longest grace period a binding still waits for its victims, unless it says
// otherwise.
const victimSlack = 2 * time.Minute

// findVictims reads the cluster's victims afresh, because deleting cannot be undone, and checks the rights to delete
// them.
func (d *Decider) findVictims(ctx context.Context, set *fit.Set) error {
	set.Victims = slices.Clone(set.Victims)
	pods := make([]*core.Pod, len(set.Victims))
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for i, v := range set.Victims {
		group.Go(func() (err error) {
			pods[i], err = d.Cluster.Pods.Live(ctx, v.Namespace, v.Name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return unreadable(err)
	}
	var toDelete []*api.Pod
	var grace time.Duration
	for i, pod := range pods {
		switch v := &set.Victims[i]; {
		case pod != nil && (v.UID == "" || v.UID == pod.UID):
			if v.Cluster = pod.Describe(); !world.Finished(&pod.Pod) {
				toDelete, grace = append(toDelete, &pod.Pod), max(grace, pod.GracePeriod)
			}
		case v.UID != "":
			v.Departed = true
		}
	}
	if toDelete != nil && set.Deadline.IsZero() {
		set.Deadline = time.Now().Add(grace + victimSlack)
	}
	return d.mayDelete(ctx, toDelete)
}

// mayDelete returns an error unless both the caller and berth itself may delete each of the pods.
func (d *Decider) mayDelete(ctx context.Context, pods []*api.Pod) error {
	namespaces := sets.New[string]()
	for _, pod := range pods {
		if err := d.Rights.May(ctx, rights.OnPod("delete", "", pod.Namespace, pod.Name)); err != nil {
			return err
		}
		namespaces.Insert(pod.Namespace)
	}
	for namespace := range namespaces {
		allowed, err := d.Cluster.MayDeletePods(ctx, namespace)
		if err != nil {
			return unreadable(err)
		}
		if !allowed {
			return apierrors.NewForbidden(corev1.Resource("pods"), "", fmt.Errorf(
				"berth itself may not delete pods in namespace %q, so it cannot preempt or apply whenBroken: install "+
					"artifacts/preemption", namespace))
		}
	}
	return nil
}
