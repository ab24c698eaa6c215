package delivery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// withdrawalTime is how long a caller who has stopped waiting for a delivery waits for its release.
const withdrawalTime = 5 * time.Second

// Await returns nil once a pod's record is delivered, and an error if it never will be.
// If ctx ends first it gives the binding up, as Abandon does.
func (c *Controller) Await(ctx context.Context, pod types.UID, node string) error {
	if err := c.awaitSettled(ctx, pod, node); err == nil || ctx.Err() == nil {
		return err
	}
	return c.Abandon(ctx, pod, node)
}

// Abandon withdraws a pod's undelivered binding to a node, if it has one, whether or not ctx has ended.
// It returns nil if the binding turns out to be delivered all the same.
func (c *Controller) Abandon(ctx context.Context, pod types.UID, node string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawalTime)
	defer cancel()
	err := c.commit(ctx, func(tx *world.Tx) {
		tx.NeedCurrent()
		if stored := tx.World.Record(pod); stored != nil && stored.Spec.Host == node {
			record.Withdraw(tx, stored, api.ReasonDeliveryTimeout, "the binding was not delivered while its scheduler waited")
		}
	})
	if err != nil {
		return fmt.Errorf("withdrawing the binding: %w", err)
	}
	c.Deliver(pod)
	return c.awaitSettled(ctx, pod, node)
}

func (c *Controller) awaitSettled(ctx context.Context, pod types.UID, node string) error {
	for {
		e, ok := c.tracker.get(pod)
		switch {
		case !ok:
			return errors.New("the pod, or its binding, is gone")
		case e.record.Spec.Host != node:
			return fmt.Errorf("the pod has gone to node %q instead", e.record.Spec.Host)
		case e.record.Status.ClusterPod.Delivery == api.DeliveryDelivered:
			return nil
		case !record.Undelivered(e.record):
			return fmt.Errorf("the binding was not delivered: %s: %s", e.record.Status.Reason, e.record.Status.Message)
		}
		select {
		case <-e.settled:
		case <-ctx.Done():
			return errors.New("the binding was not delivered in time, and is being withdrawn")
		}
	}
}
