package client_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
	"berth.dev/berth/test/internal/harness"
)

// shortLease is as short as a loaded machine can be trusted to keep renewed.
const shortLease = 8 * time.Second

func wantError(t *testing.T, err, want error, parts ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
	contains(t, err.Error(), parts...)
}

func untilDone(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestLostReplyToAClaim(t *testing.T) {
	t.Parallel()
	for name, lose := range lostReplies {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.pool()
			w.member("m1")
			w.member("m2")
			wanted := w.claim("", func(c *v1alpha1.Claim) { c.GenerateName = "job-" })
			claim, err := w.proxy(http.MethodPost, "/claims", 1, lose).client.Acquire(w.ctx, wanted, scheduling.AcquireOptions{})
			harness.Must(t, err)
			if claims := w.claims(); len(claims) != 1 || claims[0].UID != claim.UID {
				t.Fatalf("stored %v, want only %v", claims, claim)
			}
			harness.Must(t, w.proxy(http.MethodDelete, "", 1, lose).client.Release(w.ctx, claim))
			w.awaitNoClaims()
		})
	}
}

func TestAcquireLeavesAnothersClaimAlone(t *testing.T) {
	w := newWorld(t)
	w.pool()
	w.member("m")
	theirs := w.acquire(w.claim("job"))
	_, err := w.proxy(http.MethodPost, "/claims", 1, afterCommit(hangUp)).client.Acquire(w.ctx, w.claim("job"),
		scheduling.AcquireOptions{})
	if !apierrors.IsAlreadyExists(err) {
		t.Errorf("got %v, want AlreadyExists", err)
	}
	_, err = w.client.Acquire(w.ctx,
		w.claim("impatient", func(c *v1alpha1.Claim) { c.Spec.WhenEmpty = v1alpha1.WhenEmptyRefuse }),
		scheduling.AcquireOptions{})
	equal(t, "causes", refusalOf(t, err).Causes, []scheduling.Cause{{Type: v1alpha1.CauseNoMemberAvailable}})
	if claims := w.claims(); len(claims) != 1 || claims[0].UID != theirs.UID || claims[0].DeletionTimestamp != nil {
		t.Errorf("stored %v, want only %v", claims, theirs)
	}
}

func TestAcquireWithdrawsWhenItsContextEnds(t *testing.T) {
	w := newWorld(t)
	w.pool()
	ctx, cancel := context.WithCancel(w.ctx)
	_, err := w.client.Acquire(ctx, w.claim("queued"),
		scheduling.AcquireOptions{Waiting: func(*v1alpha1.Claim) { cancel() }})
	wantError(t, err, context.Canceled)
	w.awaitNoClaims()

	ctx, cancel = context.WithCancel(w.ctx)
	p := w.proxy(http.MethodPost, "/claims", 1, afterCommit(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		cancel()
		<-r.Context().Done()
	}))
	_, err = p.client.Acquire(ctx, w.claim("unanswered"), scheduling.AcquireOptions{})
	wantError(t, err, scheduling.ErrOutcomeUnknown)
	w.awaitNoClaims()
}

func TestAcquireWaitsForAReadyMemberAndRenews(t *testing.T) {
	w := newWorld(t)
	w.pool()
	asleep, acquired := make(chan struct{}, 100), make(chan error)
	var claim *v1alpha1.Claim
	p := w.proxy(http.MethodGet, "/claims", 2, unavailable)
	go func() {
		var err error
		claim, err = p.client.Acquire(w.ctx, w.claim("job", leased(shortLease)),
			scheduling.AcquireOptions{Ready: true, Waiting: func(c *v1alpha1.Claim) {
				if c.Status.Phase == v1alpha1.ClaimBound {
					asleep <- struct{}{}
				}
			}})
		acquired <- err
	}()
	w.awaitLeaseOutlived()
	member := w.member("m", func(m *v1alpha1.Member) { m.Spec.InitialState = v1alpha1.MemberHibernating })
	select {
	case <-asleep:
	case err := <-acquired:
		t.Fatalf("Acquire returned before the member was Running: %v", err)
	}
	_, err := w.api.Members().Patch(w.ctx, member, types.MergePatchType, []byte(`{"status":{"state":"Running"}}`),
		metav1.PatchOptions{}, "status")
	harness.Must(t, err)
	harness.Must(t, <-acquired)
	equal(t, "member", claim.Status.Member, member)
}

func TestHoldRenewsUntilTheWorkHasStopped(t *testing.T) {
	w := newWorld(t)
	w.pool()
	member := w.member("m")
	p := w.proxy(http.MethodPost, "/renew", 1, afterCommit(hangUp))
	ctx, cancel := context.WithCancel(w.ctx)
	failure := errors.New("the work failed")
	err := p.client.Hold(ctx, w.acquire(w.claim("job", leased(shortLease))), func(ctx context.Context) error {
		p.left.Store(2)
		cancel()
		<-ctx.Done()
		w.awaitLeaseOutlived()
		equal(t, "holder", w.storedMember(member).Status.ClaimRef.Name, "job")
		return failure
	})
	if !errors.Is(err, failure) || errors.Is(err, scheduling.ErrClaimLost) {
		t.Errorf("got %v, want only the work's error", err)
	}
	equal(t, "faults", p.fired.Load(), 3)
	w.awaitNoClaims()
	equal(t, "holder", w.storedMember(member).Status.ClaimRef, nil)
}

func TestHolderIsToldOfDeletionAndSparesItsSuccessor(t *testing.T) {
	w := newWorld(t)
	w.pool()
	w.member("m")
	first := w.acquire(w.claim("job"))
	var second *v1alpha1.Claim
	err := w.client.Hold(w.ctx, first, func(ctx context.Context) error {
		harness.Must(t, w.client.Release(w.ctx, first))
		w.awaitNoClaims()
		second = w.acquire(w.claim("job"))
		<-ctx.Done()
		wantError(t, context.Cause(ctx), scheduling.ErrClaimLost)
		return nil
	})
	wantError(t, err, scheduling.ErrClaimLost, "deleted")

	err = w.client.Hold(w.ctx, first, func(context.Context) error { return errors.New("ran without a claim") })
	wantError(t, err, scheduling.ErrClaimLost)
	if claims := w.claims(); len(claims) != 1 || claims[0].UID != second.UID || claims[0].DeletionTimestamp != nil {
		t.Errorf("stored %v, want %v untouched", claims, second)
	}
}

func TestHolderIsToldOfExpiry(t *testing.T) {
	t.Parallel()
	for name, blind := range map[string]bool{"watching": false, "unable to watch": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.pool(func(p *v1alpha1.Pool) { p.Spec.MaxLifetime = &metav1.Duration{Duration: 4 * time.Second} })
			w.member("m")
			client := w.client
			if blind {
				client = w.proxy(http.MethodGet, "/claims", forever, unavailable).client
			}
			wantError(t, client.Hold(w.ctx, w.acquire(w.claim("job", leased(time.Hour))), untilDone),
				scheduling.ErrClaimLost, "expire")
			w.awaitNoClaims()
		})
	}
}

func TestHolderThatIsCutOffGivesUpByItself(t *testing.T) {
	w := newWorld(t)
	w.pool()
	w.member("m")
	p := w.proxy("", "", 0, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	err := p.client.Hold(w.ctx, w.acquire(w.claim("job", leased(shortLease))), func(ctx context.Context) error {
		p.left.Store(forever)
		defer p.left.Store(0)
		return untilDone(ctx)
	})
	// Had it waited for the server to end the claim, the error would speak of expiry.
	wantError(t, err, scheduling.ErrClaimLost, "could not be renewed")
	if lease, ok := errors.AsType[*scheduling.LeaseError](err); !ok || lease.Ends.IsZero() {
		t.Errorf("got %#v, want a LeaseError that says when the lease ends", err)
	}
	w.awaitNoClaims()
}

// At first the lease ends before the lifetime, so only a later renewal shows the limit.
func TestHolderLearnsItsLifetimeFromRenewals(t *testing.T) {
	w := newWorld(t)
	w.pool(func(p *v1alpha1.Pool) { p.Spec.MaxLifetime = &metav1.Duration{Duration: 13 * time.Second} })
	w.member("m")
	blind := w.proxy(http.MethodGet, "/claims", forever, unavailable).client
	// Had it waited for a renewal to be refused, the error would be the server's.
	wantError(t, blind.Hold(w.ctx, w.acquire(w.claim("job", leased(12*time.Second))), untilDone), scheduling.ErrClaimLost,
		"at the end of its lifetime")
}

func TestAcquireOutlastsRetriesLongerThanTheLease(t *testing.T) {
	w := newWorld(t)
	w.pool()
	const failuresInTenSeconds = 7
	p := w.proxy(http.MethodPost, "/claims", failuresInTenSeconds, unavailable)
	supply := sync.OnceFunc(func() { w.member("m") })
	_, err := p.client.Acquire(w.ctx, w.claim("job", leased(shortLease)),
		scheduling.AcquireOptions{Waiting: func(*v1alpha1.Claim) { supply() }})
	harness.Must(t, err)
}

func TestAProxysNotFoundIsNoAnswer(t *testing.T) {
	t.Parallel()
	for name, notFound := range map[string]fault{
		"plain": func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) },
		"no route": answer(&apierrors.StatusError{
			ErrStatus: metav1.Status{
				Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound,
			},
		}),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.pool()
			w.member("m")
			claim := w.acquire(w.claim("job", leased(shortLease)))
			if err := w.proxy(http.MethodDelete, "", 1, notFound).client.Release(w.ctx, claim); err == nil {
				t.Error("Release succeeded, and the claim is still there")
			}
			p := w.proxy(http.MethodPost, "/renew", 0, notFound)
			harness.Must(t, p.client.Hold(w.ctx, claim, func(ctx context.Context) error {
				p.left.Store(1)
				w.until("a renewal after the 404", func() bool { return p.left.Load() < 0 || ctx.Err() != nil })
				return nil
			}))
		})
	}
}
