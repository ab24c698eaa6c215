package assign

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestFailure(t *testing.T) {
	pods := v1alpha1.Resource("pods")
	for _, c := range []struct {
		err              error
		code, retryAfter int
	}{
		{ledger.ErrOverloaded, 429, 1},
		{&ledger.TooLargeError{Flag: "--max-txn-ops"}, 413, 0},
		{&ledger.UnavailableError{Err: context.DeadlineExceeded}, 504, 0},
		{&ledger.UnavailableError{Err: apierrors.NewTimeoutError("etcd", 1)}, 504, 0},
		{&ledger.UnavailableError{Err: apierrors.NewConflict(pods, "p", errors.New("no refusal"))}, 503, 0},
		{fmt.Errorf("from a binder: %w", apierrors.NewForbidden(pods, "p", errors.New("no"))), 403, 0},
		{errors.New("a fault"), 500, 0},
	} {
		got, _ := errors.AsType[*apierrors.StatusError](failure(c.err))
		if retryAfter, _ := apierrors.SuggestsClientDelay(got); int(got.ErrStatus.Code) != c.code ||
			retryAfter != c.retryAfter {
			t.Errorf("%v: got %d with Retry-After %d, want %d and %d", c.err, got.ErrStatus.Code, retryAfter, c.code,
				c.retryAfter)
		}
	}
}

func TestALongConflictKeepsEveryCauseInItsDetails(t *testing.T) {
	status := conflict("bindingsets", "s", "refused", make([]metav1.StatusCause, maxCausesInMessage+5)).ErrStatus
	if len(status.Details.Causes) != maxCausesInMessage+5 || !strings.HasSuffix(status.Message, "; and 5 more") {
		t.Errorf("got %d causes and the message %q", len(status.Details.Causes), status.Message)
	}
}
