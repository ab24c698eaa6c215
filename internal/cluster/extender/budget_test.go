package extender

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func TestLargeCallsShareABudget(t *testing.T) {
	handler := Extender{}.Wrap(http.NotFoundHandler())
	call := func(body io.Reader, length int64) *httptest.ResponseRecorder {
		request, reply := httptest.NewRequest(http.MethodPost, prefix+"filter", body), httptest.NewRecorder()
		request.ContentLength = length
		handler.ServeHTTP(reply, request)
		return reply
	}
	// A call that is let in gets 400, because it names no pod.
	expect := func(length int64, code int, retryAfter string) {
		t.Helper()
		if reply := call(strings.NewReader("{}"), length); reply.Code != code ||
			reply.Header().Get("Retry-After") != retryAfter {
			t.Errorf("a length of %d got %d, %v", length, reply.Code, reply.Header())
		}
	}
	var calls sync.WaitGroup
	var unfinished []io.Closer
	for _, length := range []int64{maxFilterBytes, -1} {
		body, sender := io.Pipe()
		calls.Go(func() {
			defer body.Close()
			call(body, length)
		})
		if _, err := io.WriteString(sender, "{"); err != nil {
			t.Fatalf("a length of %d was not let in", length)
		}
		unfinished = append(unfinished, sender)
	}

	expect(smallBytes+1, http.StatusTooManyRequests, "1")
	expect(smallBytes, http.StatusBadRequest, "")
	expect(maxFilterBytes+1, http.StatusRequestEntityTooLarge, "")
	for _, sender := range unfinished {
		sender.Close()
	}
	calls.Wait()
	expect(maxFilterBytes, http.StatusBadRequest, "")
}
