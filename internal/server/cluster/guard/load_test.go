package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/internal/server/ledger"
)

func neverStalled() time.Duration { return 0 }

func TestABurstIsAnsweredInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLoad(neverStalled), time.Now()
		var calls sync.WaitGroup
		var judged, deferred atomic.Int64
		for range 10_000 {
			calls.Go(func() {
				switch j, err := l.judge(t.Context(), enforcing, func(context.Context) (judgement, error) {
					time.Sleep(300 * time.Millisecond)
					return judgement{}, nil
				}); {
				case err != nil:
					t.Error(err)
				case isDeferral(j.refusal) && j.refusal.Details.RetryAfterSeconds > 0:
					deferred.Add(1)
				default:
					judged.Add(1)
				}
			})
		}
		calls.Wait()
		if took := time.Since(began); took > seatWait+judgeTime || judged.Load() != 34*seats || deferred.Load() == 0 {
			t.Errorf("in %v it judged %d and deferred %d", took, judged.Load(), deferred.Load())
		}
	})
}

func TestOnlyAFailureThatLastsLetsAWriteThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoad(neverStalled)
		failing := func(context.Context) (judgement, error) { return judgement{}, errors.New("etcd is down") }
		deferredFor := func(m mode) time.Duration {
			for began := time.Now(); ; time.Sleep(time.Second) {
				if _, err := l.judge(t.Context(), m, failing); err != nil || time.Since(began) > time.Minute {
					return time.Since(began)
				}
			}
		}
		expect := func(what string, got, want time.Duration) {
			if got != want {
				t.Errorf("%s: deferred for %v, want %v", what, got, want)
			}
		}
		expect("under audit", deferredFor(auditing), 0)
		expect("at first", deferredFor(enforcing), outageAfter+time.Second)
		expect("in the outage", deferredFor(enforcing), 0)
		_, _ = l.judge(t.Context(), enforcing, func(context.Context) (judgement, error) { return judgement{}, nil })
		expect("after a judgement", deferredFor(enforcing), outageAfter+time.Second)
		time.Sleep(time.Hour)
		expect("much later", deferredFor(enforcing), outageAfter+time.Second)
	})
}

func TestAnOutageOfEtcdBeginsWithoutCallsAndEndsWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled := outageAfter
		l := newLoad(func() time.Duration { return stalled })
		expect := func(what string, takes, wantTime time.Duration, wantThrough bool) {
			began := time.Now()
			_, err := l.judge(t.Context(), enforcing, func(ctx context.Context) (judgement, error) {
				select {
				case <-time.After(takes):
				case <-ctx.Done():
				}
				return judgement{}, ctx.Err()
			})
			if took := time.Since(began); took != wantTime || (err != nil) != wantThrough {
				t.Fatalf("%s: got %v after %v", what, err, took)
			}
		}
		for range 100 {
			expect("in the outage", time.Hour, stalledWait, true)
		}
		stalled = 0
		expect("a failure after it", time.Hour, judgeTime, false)
		expect("a slow judgement after it", 5*time.Second, 5*time.Second, false)
	})
}

func TestAWriteThatCanNeverBeStoredIsNoOutage(t *testing.T) {
	l := newLoad(neverStalled)
	j, err := l.judge(t.Context(), enforcing, func(context.Context) (judgement, error) {
		return judgement{}, &ledger.TooLargeError{}
	})
	if err != nil || j.refusal.Code != http.StatusRequestEntityTooLarge || !l.lastFailure.IsZero() {
		t.Errorf("got %v and %v", j.refusal, err)
	}
}

func TestAReviewThatIsNotReadIsDenied(t *testing.T) {
	review, _ := json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		UID: "42", Name: strings.Repeat("x", 1<<20),
	}})
	for _, refusal := range []*apierrors.StatusError{
		apierrors.NewTooManyRequests("", 1), apierrors.NewRequestEntityTooLargeError(""),
	} {
		answer := denyUnread(refusal, bytes.NewReader(review)).Response
		if answer.UID != "42" || answer.Allowed || answer.Result.Code != refusal.ErrStatus.Code {
			t.Errorf("got %+v", answer)
		}
	}
}

func TestAFullQueueIsNoOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoad(neverStalled)
		for range 60 {
			time.Sleep(time.Second)
			j, err := l.judge(t.Context(), enforcing, func(context.Context) (judgement, error) {
				return judgement{}, ledger.ErrOverloaded
			})
			if err != nil || !isDeferral(j.refusal) {
				t.Fatalf("got %v and %v", j.refusal, err)
			}
		}
	})
}

func TestEveryRepetitionOfACallFitsTheTimeoutWhenReadsHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoad(neverStalled)
		hang := func(ctx context.Context) (judgement, error) { <-ctx.Done(); return judgement{}, ctx.Err() }
		for !l.inOutage() {
			_, _ = l.judge(t.Context(), enforcing, hang)
		}
		began := time.Now()
		for range 11 {
			_, _ = l.judge(t.Context(), enforcing, hang)
		}
		if took := time.Since(began); took >= 30*time.Second {
			t.Errorf("they took %v", took)
		}
	})
}

func TestACallerWhoHangsUpStartsNoOutage(t *testing.T) {
	l := newLoad(neverStalled)
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()
	_, _ = l.judge(gone, enforcing, func(ctx context.Context) (judgement, error) { return judgement{}, ctx.Err() })
	if !l.lastFailure.IsZero() {
		t.Error("it counts as a failure")
	}
}
