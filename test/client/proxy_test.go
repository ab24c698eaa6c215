package client_test

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/pkg/client/scheduling"
	"berth.dev/berth/test/internal/harness"
)

// fault answers a request in the server's place. It may pass the request on first.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// proxy stands between a client and the server, and applies a fault to the next requests that match.
type proxy struct {
	client      *scheduling.Client
	url         string
	left, fired atomic.Int64
}

const forever = 1 << 40

// proxy matches requests by method and the end of their path. It fails the test if its fault never fires.
func (w *world) proxy(method, suffix string, times int64, inject fault) *proxy {
	target, err := url.Parse(w.server.URL)
	harness.Must(w.t, err)
	server := httputil.NewSingleHostReverseProxy(target)
	server.Transport, err = rest.TransportFor(w.server.Config)
	harness.Must(w.t, err)
	server.ErrorLog = log.New(io.Discard, "", 0)

	p := &proxy{}
	p.left.Store(times)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if method != "" && r.Method != method || !strings.HasSuffix(r.URL.Path, suffix) || p.left.Add(-1) < 0 {
			server.ServeHTTP(w, r)
			return
		}
		p.fired.Add(1)
		inject(w, r, server)
	}))
	front.EnableHTTP2 = true
	front.StartTLS()
	w.t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
		if p.fired.Load() == 0 {
			w.t.Errorf("the fault on %s %s never fired", method, suffix)
		}
	})
	p.url = front.URL
	p.client = scheduling.New(
		clientset.NewForConfigOrDie(&rest.Config{Host: front.URL, Transport: front.Client().Transport, QPS: -1}))
	return p
}

// afterCommit lets the server do the work, and replaces its reply.
func afterCommit(then fault) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		then(w, r, server)
	}
}

func hangUp(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func breakOff(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, `{"kind":`)
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

func answer(err *apierrors.StatusError) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		status := err.Status()
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(status.Code))
		_ = json.NewEncoder(w).Encode(status)
	}
}

var (
	unavailable = answer(apierrors.NewServiceUnavailable("injected"))
	// lostReplies are the ways in which a commit goes unacknowledged.
	lostReplies = map[string]fault{
		"no reply":     afterCommit(hangUp),
		"half a reply": afterCommit(breakOff),
		"503":          afterCommit(unavailable),
		"504":          afterCommit(answer(apierrors.NewTimeoutError("injected", 0))),
	}
)
