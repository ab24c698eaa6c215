package client_test

import (
	"context"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
	"berth.dev/berth/test/internal/harness"
)

// pair describes a set of two claims without creating it.
func (w *world) pair(name string) *v1alpha1.ClaimSet {
	entry := v1alpha1.ClaimSetEntry{Spec: v1alpha1.ClaimSpec{Pool: w.name}}
	return &v1alpha1.ClaimSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: name, GenerateName: "job-"},
		Claims:     []v1alpha1.ClaimSetEntry{entry, entry},
	}
}

func TestLostReplyToAClaimSet(t *testing.T) {
	w := newWorld(t)
	w.pool()
	for _, suffix := range []string{"a", "b", "c", "d"} {
		w.member(suffix)
	}
	claims, err := w.proxy(http.MethodPost, "/claimsets", 1, afterCommit(hangUp)).client.AcquireSet(w.ctx, w.pair(""),
		scheduling.AcquireOptions{})
	harness.Must(t, err)
	if stored := w.claims(); len(stored) != 2 || stored[0].UID != claims[0].UID || stored[1].UID != claims[1].UID {
		t.Errorf("stored %v, want only %v", stored, claims)
	}
}

func TestAcquireSetLeavesAnothersSetAlone(t *testing.T) {
	w := newWorld(t)
	w.pool()
	w.member("a")
	w.member("b")
	_, err := w.client.AcquireSet(w.ctx, w.pair("job"), scheduling.AcquireOptions{})
	harness.Must(t, err)
	theirs := w.claims()
	if _, err = w.client.AcquireSet(w.ctx, w.pair("job"), scheduling.AcquireOptions{}); !apierrors.IsAlreadyExists(err) {
		t.Errorf("got %v, want AlreadyExists", err)
	}

	impatient := w.pair("impatient")
	impatient.WhenEmpty = v1alpha1.WhenEmptyRefuse
	_, err = w.client.AcquireSet(w.ctx, impatient, scheduling.AcquireOptions{})
	equal(t, "refused for want of a member", refusalOf(t, err).Has(v1alpha1.CauseNoMemberAvailable), true)

	ctx, cancel := context.WithCancel(w.ctx)
	_, err = w.client.AcquireSet(ctx, w.pair("queued"),
		scheduling.AcquireOptions{Waiting: func(*v1alpha1.Claim) { cancel() }})
	wantError(t, err, context.Canceled)
	equal(t, "claims", w.claims(), theirs)
}

func TestTheLossOfOneClaimEndsTheWorkOfASet(t *testing.T) {
	w := newWorld(t)
	w.pool()
	w.member("a")
	w.member("b")
	claims, err := w.client.AcquireSet(w.ctx, w.pair("job"), scheduling.AcquireOptions{})
	harness.Must(t, err)
	err = w.client.HoldSet(w.ctx, claims, func(ctx context.Context) error {
		harness.Must(t, w.client.Release(w.ctx, claims[1]))
		<-ctx.Done()
		equal(t, "the other member's holder", w.storedMember(claims[0].Status.Member).Status.ClaimRef.Name, "job-0")
		return ctx.Err()
	})
	wantError(t, err, scheduling.ErrClaimLost, `"job-1"`)
	w.awaitNoClaims()
}
