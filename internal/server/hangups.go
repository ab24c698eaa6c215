package server

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"syscall"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
)

// hangUpEndings end the errors of serving a client that has gone. The generic server passes on only their text.
// A request that did time out is still logged, with its path, as "Post-timeout activity".
var hangUpEndings = []string{
	http.ErrHandlerTimeout.Error(), context.Canceled.Error(), syscall.EPIPE.Error(),
	"write: " + syscall.ECONNRESET.Error(), "client disconnected", "http2: stream closed",
}

// QuietHangUps moves what the generic server logs about clients that hang up from errors to -v=4.
// Call it before anything else runs. It assumes the library's wording and the order of its handlers, which
// TestClientsThatHangUpLeaveNothingInTheLog and TestEachWayOfHangingUpIsKnown pin.
func QuietHangUps() {
	// The first handler is the one that logs.
	utilruntime.ErrorHandlers[0] = func(ctx context.Context, err error, message string, details ...any) {
		const framesOfHandleError = 3
		logger := klog.FromContext(ctx).WithCallDepth(framesOfHandleError)
		if isHangUp(ctx, err, details) {
			logger.V(4).WithValues("err", err).Info(message, details...)
			return
		}
		logger.Error(err, message, details...)
	}
}

func isHangUp(ctx context.Context, err error, details []any) bool {
	if err == nil {
		// The timeout filter reports a handler's panic as its result.
		result := slices.Index(details, "result")
		return errors.Is(ctx.Err(), context.Canceled) && (result < 0 || details[result+1] == nil)
	}
	text := strings.TrimSuffix(err.Error(), ", panic-reason: <nil>")
	return slices.ContainsFunc(hangUpEndings, func(ending string) bool { return strings.HasSuffix(text, ending) })
}
