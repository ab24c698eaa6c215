package scheduling_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset/fake"
	"berth.dev/berth/pkg/client/scheduling"
)

// untilLastMoment holds a claim without a lease, and says when work that ignores its context would be killed. renew
// gives the time that the claim has left, or zero. change is made a second in.
func untilLastMoment(
	t *testing.T, grace int64, renew func() (time.Duration, error), change func(*v1alpha1.Claim),
) time.Duration {
	claim := &v1alpha1.Claim{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "job", UID: "uid"}}
	claim.Spec.TerminationGracePeriodSeconds, claim.Status.Phase = grace, v1alpha1.ClaimBound
	server, began := fake.NewSimpleClientset(claim), time.Now()
	server.PrependReactor("create", "claims", func(clienttesting.Action) (bool, runtime.Object, error) {
		left, err := renew()
		reply := &v1alpha1.ClaimRenewal{}
		if left > 0 {
			reply.Status.TimeLeft = &metav1.Duration{Duration: left}
		}
		return true, reply, err
	})
	var took time.Duration
	err := scheduling.New(server).Hold(t.Context(), claim, func(ctx context.Context) error {
		time.Sleep(time.Second)
		change(claim)
		if _, err := server.BerthV1alpha1().Claims("ns").Update(ctx, claim, metav1.UpdateOptions{}); err != nil {
			return err
		}
		select {
		case <-scheduling.LastMoment(ctx):
		case <-time.After(time.Hour):
		}
		took = time.Since(began)
		return nil
	})
	if !errors.Is(err, scheduling.ErrClaimLost) {
		t.Errorf("Hold returned %v", err)
	}
	return took
}

func TestWorkIsKilledBeforeALifetimeEndsThoughThereIsNoGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ends := time.Now().Add(time.Minute)
		renew := func() (time.Duration, error) { return time.Until(ends), nil }
		took := untilLastMoment(t, 0, renew, func(*v1alpha1.Claim) {})
		if took < 59*time.Second || took >= time.Minute {
			t.Errorf("the last moment of a minute came after %v", took)
		}
	})
}

func TestAHolderLearnsItsDeadlineThoughARenewalFailsDuringTheDeletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		took := untilLastMoment(t, 30, func() (time.Duration, error) {
			switch since := time.Since(began); {
			case since < time.Second:
				return 0, nil
			case since < 5*time.Second:
				return 0, errors.New("the server is restarting")
			default:
				return 31*time.Second - since, nil
			}
		}, func(claim *v1alpha1.Claim) { claim.DeletionTimestamp = new(metav1.Now()) })
		if took < 30*time.Second || took >= 31*time.Second {
			t.Errorf("the member passes on after 31 s, and the last moment came after %v", took)
		}
	})
}
