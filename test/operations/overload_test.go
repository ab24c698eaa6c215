package operations_test

import (
	"context"
	"io"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

func expectToldToRetry(t *testing.T, got reply, why string) {
	t.Helper()
	harness.Must(t, got.is(429, why))
	if got.retryAfter != "1" {
		t.Fatalf("Retry-After is %q", got.retryAfter)
	}
}

func TestAFullQueueTellsClientsToRetryAndThenDrains(t *testing.T) {
	t.Parallel()
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	s := start(t, harness.BerthOptions{Etcd: etcd})
	s.populate()

	// The queue holds sixteen of the largest sets, and none leaves it before etcd times out.
	etcd.Members[0].Pause()
	const senders, attempts = 24, 20
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	largest, refusals := set(1024), make(chan reply, senders)
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			for range attempts {
				if got := s.do(s.request(ctx, "POST", sets, strings.NewReader(largest))); got.code == 429 {
					refusals <- got
					stop()
					return
				}
			}
		})
	}
	sending.Wait()
	close(refusals)
	expectToldToRetry(t, <-refusals, "waiting to be committed")
	s.expect("GET", "/livez", "", 200)

	etcd.Members[0].Resume()
	s.await("GET", "/metrics", "", 200, "\nberth_queue_depth 0\n")
	if s.Metrics(t)["berth_queue_rejections_total"] == 0 {
		t.Error("no rejection was counted")
	}
	s.await("POST", sets, largest, 409, "PodNotFound")
	s.expectHostFull()
}

// holdUpload starts a request of this length, returns once the server asks for its body, and never sends that.
func (s server) holdUpload(ctx context.Context, length int64) {
	s.t.Helper()
	body, sender := io.Pipe()
	context.AfterFunc(ctx, func() { _ = sender.CloseWithError(ctx.Err()) })
	asked, answered := make(chan struct{}), make(chan reply, 1)
	request := s.request(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got100Continue: func() { close(asked) }}),
		"POST", sets, body)
	request.ContentLength = length
	request.Header.Set("Expect", "100-continue")
	go func() { answered <- s.do(request) }()
	select {
	case <-asked:
	case got := <-answered:
		s.t.Fatalf("the upload was answered: %v", got)
	}
}

func TestLargeBodiesShareABudgetThatSmallOnesDoNotNeed(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	s.populate()
	uploads, abandon := context.WithCancel(t.Context())
	defer abandon()
	for range 4 {
		s.holdUpload(uploads, 16<<20)
	}

	large := object("large", "{}") + strings.Repeat(" ", 64<<10)
	expectToldToRetry(t, s.send("POST", pods, large), "large")
	expectToldToRetry(t, s.send("POST", events, large), "large")
	ofUnknownLength := func(body string) reply {
		return s.do(s.request(t.Context(), "POST", pods, io.MultiReader(strings.NewReader(body))))
	}
	expectToldToRetry(t, ofUnknownLength(large), "large")
	harness.Must(t, ofUnknownLength(object("small", "{}")).is(201))
	s.expect("POST", bindings, binding("small"), 201)

	abandon()
	s.await("POST", pods, large, 201)
	// Each of these takes a quarter of the budget, and must give it back although it fails.
	malformed := "{" + strings.Repeat(" ", 16<<20-1)
	for range 5 {
		s.await("POST", sets, malformed, 400)
	}
}
