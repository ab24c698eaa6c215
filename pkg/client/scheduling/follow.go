package scheduling

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// watchTimeout replaces a watch whose connection may have died unnoticed.
const watchTimeout = 5 * time.Minute

var errWatchEnded = errors.New("the watch ended")

// follow shows each version of a claim to done until that returns true. It outlasts any outage,
// and fails only if the claim ends, the context ends or the caller may not read claims. An
// informer would hide that last error, and wait for ever.
func (c *Client) follow(ctx context.Context, claim *v1alpha1.Claim, done func(*v1alpha1.Claim) bool) error {
	for attempt := 0; ; attempt++ {
		started := time.Now()
		err := within(ctx, watchTimeout, func(ctx context.Context) error { return c.listAndWatch(ctx, claim, done) })
		if err == nil || errors.Is(err, ErrClaimLost) {
			return err
		}
		if apierrors.IsForbidden(err) {
			return fmt.Errorf("watching claim %q: %w", claim.Name, err)
		}
		if time.Since(started) > maxPause {
			attempt = 0
		}
		if !sleep(ctx, pause(attempt, err)) {
			return context.Cause(ctx)
		}
	}
}

func (c *Client) listAndWatch(ctx context.Context, claim *v1alpha1.Claim, done func(*v1alpha1.Claim) bool) error {
	claims := c.api.Claims(claim.Namespace)
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, claim.Name).String()}
	list, err := claims.List(ctx, options)
	if err != nil {
		return err
	}
	if len(list.Items) == 0 || list.Items[0].UID != claim.UID {
		return lost(claim, "it was deleted")
	}
	if err := ended(&list.Items[0]); err != nil || done(&list.Items[0]) {
		return err
	}
	options.ResourceVersion = list.ResourceVersion
	events, err := claims.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer events.Stop()
	defer context.AfterFunc(ctx, events.Stop)() // A fake clientset's watch does not end with its context.
	for event := range events.ResultChan() {
		latest, ok := event.Object.(*v1alpha1.Claim)
		if !ok {
			return apierrors.FromObject(event.Object)
		}
		if event.Type == watch.Deleted {
			return lost(claim, "it was deleted")
		}
		if err := ended(latest); err != nil || done(latest) {
			return err
		}
	}
	return errWatchEnded
}
