package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/server/ledger"
)

// kube-apiserver lets a write through if its call fails or takes over 30 seconds. So in a burst or a stall the guard
// must still answer in time, with a denial that asks the writer to try again. Only an outage is left to the failure
// policy.
const (
	// seats is how many writes are judged at once. More would only make each slower.
	seats = 64
	// A write waits for a seat and is judged within these, which leaves kube-apiserver 12 seconds for its own part.
	seatWait, judgeTime = 10 * time.Second, 8 * time.Second
	retrySeconds        = 1

	// After failing every write for divertAfter, a replica sends its calls to the others. That is later than any stall
	// that must let nothing through, because a call that crosses the closing of its connection is not repeated.
	divertAfter = 11 * time.Second
	// outageAfter is for how long nothing must have been judged. Each call then has only outageWait, since it comes up to
	// 11 times, and while etcd is away only stalledWait.
	outageAfter, outageWait, stalledWait = 15 * time.Second, 2 * time.Second, 250 * time.Millisecond
	// forgetAfter is longer than a writer that keeps trying stays away.
	forgetAfter = 30 * time.Second
)

var errBusy = errors.New("too many writes are waiting")

// load keeps the guard's answers in time.
type load struct {
	seated chan struct{}
	// stalledFor is how long the replica has been unable to commit, whether or not it was called.
	stalledFor func() time.Duration

	mu sync.Mutex
	// firstFailure and lastFailure are those since the last judgement, and not those of a stall.
	firstFailure, lastFailure time.Time
}

func newLoad(stalledFor func() time.Duration) *load {
	return &load{seated: make(chan struct{}, seats), stalledFor: stalledFor}
}

// judge runs decide in its turn. Unless the mode refuses nothing, it turns a passing failure into a refusal.
func (l *load) judge(
	ctx context.Context, m mode, decide func(context.Context) (judgement, error),
) (judgement, error) {
	// A call that has waited for the outage to begin has no time left to be repeated on another replica.
	caller, beganInOutage := ctx, l.inOutage()
	if beganInOutage {
		wait := outageWait
		if l.stalledFor() >= outageAfter {
			wait = stalledWait
		}
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, wait)
		defer cancel()
	}
	j, err := l.inTurn(ctx, decide)
	if apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return j, err // The caller is not kube-apiserver.
	}
	if tooLarge, ok := errors.AsType[*ledger.TooLargeError](err); ok {
		return judgement{refusal: &apierrors.NewRequestEntityTooLargeError(tooLarge.Error()).ErrStatus}, nil
	}
	if errors.Is(err, ledger.ErrOverloaded) && m == enforcing {
		return judgement{refusal: deferral(err)}, nil // Others' load is no outage, however long it lasts.
	}
	if err == nil || caller.Err() == nil { // One who hangs up says nothing of berth's state.
		l.note(err)
	}
	if err == nil || m == auditing || beganInOutage && l.inOutage() {
		return j, err
	}
	return judgement{refusal: deferral(err)}, nil
}

func (l *load) inTurn(ctx context.Context, decide func(context.Context) (judgement, error)) (judgement, error) {
	select {
	case l.seated <- struct{}{}:
	case <-time.After(seatWait):
		return judgement{}, errBusy
	case <-ctx.Done():
		return judgement{}, errBusy
	}
	defer func() { <-l.seated }()
	ctx, cancel := context.WithTimeout(ctx, judgeTime)
	defer cancel()
	return decide(ctx)
}

func (l *load) note(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch now := time.Now(); {
	case err == nil || l.stalledFor() > 0:
		l.firstFailure, l.lastFailure = time.Time{}, time.Time{}
	case now.Sub(l.lastFailure) > forgetAfter:
		l.firstFailure, l.lastFailure = now, now
	default:
		l.lastFailure = now
	}
}

// failingFor is how long every write has failed, or would have.
func (l *load) failingFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.lastFailure) > forgetAfter {
		return l.stalledFor()
	}
	return max(l.stalledFor(), l.lastFailure.Sub(l.firstFailure))
}

func (l *load) inOutage() bool { return l.failingFor() >= outageAfter }

// diverting is for a replica that may be the only one to fail, as when it is cut off from etcd. The aggregator stays
// with one replica for as long as its connection lasts, so that is closed. And kube-apiserver is asked to repeat a call
// that fails, which it does 10 times before it applies the failure policy.
func (l *load) diverting(m mode, route http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.failingFor() >= divertAfter {
			w.Header().Set("Connection", "close")
		}
		if m == enforcing {
			w.Header().Set("Retry-After", "0") // It is ignored unless the status is that of a failure.
		}
		route.ServeHTTP(w, r)
	})
}

func deferral(why error) *metav1.Status {
	return &apierrors.NewTooManyRequests("berth cannot check this yet: "+why.Error(), retrySeconds).ErrStatus
}

// denyUnread answers a review that is too large, now or for good, from its first bytes. An error would let the write
// through. It gives nil for any other refusal, and if those bytes have no UID.
func denyUnread(refusal error, body io.Reader) *admissionv1.AdmissionReview {
	response := &admissionv1.AdmissionResponse{Result: deferral(errBusy)}
	if apierrors.IsRequestEntityTooLargeError(refusal) {
		response.Result = &apierrors.NewRequestEntityTooLargeError(
			fmt.Sprintf("berth checks no write whose objects take over %d MiB as JSON", maxReviewBytes>>20)).ErrStatus
	} else if !apierrors.IsTooManyRequests(refusal) {
		return nil
	}
	start := json.NewDecoder(io.LimitReader(body, 1<<10))
	for token, err := start.Token(); err == nil; token, err = start.Token() {
		if token == "uid" && start.Decode(&response.UID) == nil {
			kind := metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}
			return &admissionv1.AdmissionReview{TypeMeta: kind, Response: response}
		}
	}
	return nil
}

func isDeferral(refusal *metav1.Status) bool {
	return refusal != nil && refusal.Reason == metav1.StatusReasonTooManyRequests
}
