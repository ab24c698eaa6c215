package scheduling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// ErrClaimLost is in the chain of an error if a claim has expired, was deleted, has lost its
// member, or could not be renewed in time. The error's text says which.
var ErrClaimLost = errors.New("lost the claim")

const (
	// callAnnotation lets a retried create tell its own claim from another's of the same name.
	callAnnotation = "client.berth.dev/call"
	// cleanupTimeout bounds a release that has to outlast the caller's context.
	cleanupTimeout = 20 * time.Second
)

// AcquireOptions adjusts Acquire. The zero value waits silently until the claim is bound.
type AcquireOptions struct {
	// Ready also waits until the member is Running.
	Ready bool
	// Waiting, if set, is called with each version of the claim that is not good enough yet. For a set
	// it is called for each claim, one call at a time.
	Waiting func(*v1alpha1.Claim)
}

// Acquire creates a claim and returns it once it is bound, renewing any lease meanwhile. The claim
// needs a namespace, and a name or a generateName. It never takes over an existing claim: a name
// in use is AlreadyExists. With whenEmpty Refuse, an empty pool is a *Refusal.
//
// While it waits, it outlasts any outage of the server, and the claim keeps its place. If the claim has expired all the
// same, because only this client was cut off, the error is a *LeaseError.
//
// If Acquire fails or the context ends, it releases what it created. A lease covers the case in
// which it cannot. If it succeeds, the caller goes on to Hold, or later calls Release.
func (c *Client) Acquire(ctx context.Context, claim *v1alpha1.Claim, options AcquireOptions) (*v1alpha1.Claim, error) {
	claim, repeated, err := c.create(ctx, claim)
	if err != nil {
		return nil, err
	}
	bound, err := c.await(ctx, []*v1alpha1.Claim{claim}, repeated, options)
	if err != nil {
		return nil, err
	}
	return bound[0], nil
}

func (o AcquireOptions) satisfiedBy(claim *v1alpha1.Claim) bool {
	return claim.Status.Phase == v1alpha1.ClaimBound && ended(claim) == nil &&
		(!o.Ready || meta.IsStatusConditionTrue(claim.Status.Conditions, v1alpha1.ConditionReady))
}

// create also reports whether an attempt before the last may have stored it.
func (c *Client) create(ctx context.Context, claim *v1alpha1.Claim) (*v1alpha1.Claim, bool, error) {
	if err := errors.Join(checkName("metadata.namespace", claim.Namespace),
		checkName("metadata.name", cmp.Or(claim.Name, claim.GenerateName))); err != nil {
		return nil, false, err
	}
	claim = claim.DeepCopy()
	if claim.Name == "" {
		// The server would make up another name for each attempt.
		claim.Name = claim.GenerateName + rand.String(8)
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, callAnnotation, string(uuid.NewUUID()))
	var stored *v1alpha1.Claim
	repeated, err := retryNoting(ctx, func(ctx context.Context) (err error) {
		stored, err = c.api.Claims(claim.Namespace).Create(ctx, claim, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		var lookup error
		if stored, lookup = c.findOwn(ctx, claim); stored == nil && lookup == nil {
			return err
		}
		return lookup
	})
	if errors.Is(err, ErrOutcomeUnknown) {
		c.withdraw(ctx, claim)
	}
	if err != nil {
		return nil, repeated, asRefusal(err)
	}
	return stored, repeated, nil
}

// findOwn returns the stored claim if this very call created it, and otherwise nil.
func (c *Client) findOwn(ctx context.Context, sent *v1alpha1.Claim) (*v1alpha1.Claim, error) {
	stored, err := c.api.Claims(sent.Namespace).Get(ctx, sent.Name, metav1.GetOptions{})
	if err != nil && !decided(err) {
		return nil, err
	}
	if err != nil || stored.Annotations[callAnnotation] != sent.Annotations[callAnnotation] {
		return nil, nil
	}
	return stored, nil
}

// withdraw tries once to take back a create that got no answer. The outcome stays unknown
// whatever it finds, because the create may still be on its way.
func (c *Client) withdraw(ctx context.Context, sent *v1alpha1.Claim) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if stored, _ := c.findOwn(ctx, sent); stored != nil {
		_ = c.Release(ctx, stored)
	}
}

// await returns new claims once all are good enough, or else releases them.
func (c *Client) await(
	ctx context.Context, claims []*v1alpha1.Claim, repeated bool, options AcquireOptions,
) ([]*v1alpha1.Claim, error) {
	if !slices.ContainsFunc(claims, func(claim *v1alpha1.Claim) bool { return !options.satisfiedBy(claim) }) {
		return claims, nil
	}
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	current := slices.Clone(claims)
	var reporting sync.Mutex
	var lapse atomic.Pointer[LeaseError]
	followers, following := errgroup.WithContext(waiting)
	for i, claim := range claims {
		go func() { stop(c.renewWhileWaiting(waiting, claim, firstRenewal(claim, repeated), &lapse)) }()
		followers.Go(func() error {
			return c.follow(following, claim, func(latest *v1alpha1.Claim) bool {
				if current[i] = latest; options.satisfiedBy(latest) {
					return true
				}
				if options.Waiting != nil {
					reporting.Lock()
					defer reporting.Unlock()
					options.Waiting(latest.DeepCopy())
				}
				return false
			})
		})
	}
	if err := followers.Wait(); err != nil {
		stop(nil)
		if lapsed := lapse.Load(); lapsed != nil && errors.Is(err, ErrClaimLost) {
			err = lapsed
		}
		return nil, errors.Join(err, c.cleanUp(ctx, claims))
	}
	return current, nil
}

// firstRenewal dates a new claim's lease. Nobody acts on the claim yet, so a date that is a little late does no harm.
func firstRenewal(claim *v1alpha1.Claim, repeated bool) renewal {
	if lease := claim.Spec.LeaseDuration; repeated && lease != nil {
		// Any of the attempts may have started it, so the next renewal is due now.
		return renewal{sent: time.Now().Add(-lease.Duration / 3)}
	}
	return renewal{sent: time.Now()}
}

// Release deletes this very claim, never a later one of the same name, and so frees its member as
// soon as no live pod uses the claim. It succeeds if the claim is gone already.
func (c *Client) Release(ctx context.Context, claim *v1alpha1.Claim) error {
	return c.delete(ctx, claim, new(int64))
}

// Revoke is Release for a claim that someone else may be holding. That holder first has its
// spec.terminationGracePeriodSeconds to stop.
func (c *Client) Revoke(ctx context.Context, claim *v1alpha1.Claim) error {
	return c.delete(ctx, claim, nil)
}

func (c *Client) delete(ctx context.Context, claim *v1alpha1.Claim, graceSeconds *int64) error {
	if claim.UID == "" {
		return errors.New("metadata.uid is required: pass the claim as the server returned it")
	}
	err := retry(ctx, func(ctx context.Context) error {
		return c.api.Claims(claim.Namespace).Delete(ctx, claim.Name,
			metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(claim.UID)), GracePeriodSeconds: graceSeconds})
	})
	if err != nil && !decided(err) {
		return fmt.Errorf("releasing claim %q: %w", claim.Name, err)
	}
	return nil
}

func (c *Client) cleanUp(ctx context.Context, claims []*v1alpha1.Claim) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return forEach(claims, func(_ int, claim *v1alpha1.Claim) error { return c.Release(ctx, claim) })
}

// forEach makes its calls at once, so that an outage costs a set no more time than one claim.
func forEach(claims []*v1alpha1.Claim, call func(int, *v1alpha1.Claim) error) error {
	errs := make([]error, len(claims))
	var calls sync.WaitGroup
	for i, claim := range claims {
		calls.Go(func() { errs[i] = call(i, claim) })
	}
	calls.Wait()
	return errors.Join(errs...)
}

func lost(claim *v1alpha1.Claim, why string) error {
	return fmt.Errorf("%w %q: %s", ErrClaimLost, claim.Name, why)
}

// ended says why a claim is over, if it is.
func ended(claim *v1alpha1.Claim) error {
	if claim.DeletionTimestamp != nil {
		return lost(claim, "it was deleted")
	}
	if phase := claim.Status.Phase; phase != v1alpha1.ClaimLost && phase != v1alpha1.ClaimExpired {
		return nil
	}
	if assigned := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionAssigned); assigned != nil {
		return lost(claim, assigned.Message)
	}
	return lost(claim, "it is "+string(claim.Status.Phase))
}
