package cluster_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

// proxy stands between berth and kube-apiserver. It counts berth's calls and injects faults into them.
type proxy struct {
	url     string
	forward http.Handler

	mu     sync.Mutex
	faults []*fault
	// frozen has, by resource, a channel that watches wait on before they pass anything on.
	frozen map[string]chan struct{}
}

// fault takes over the calls with a method and a path that starts so, until it is ended.
type fault struct {
	method, path string
	handle       http.HandlerFunc
	fired        atomic.Int64
	ended        chan struct{}
	// retire lets later calls pass the fault by, and end also lets go of those that it holds.
	retire, end func()
}

func startProxy(t harness.T, cluster *harness.Cluster) *proxy {
	target, err := url.Parse(cluster.URL)
	harness.Must(t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(cluster.Admin.Config))
	harness.Must(t, err)
	p := &proxy{frozen: map[string]chan struct{}{}}
	quiet := log.New(io.Discard, "", 0)
	p.forward = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, ErrorLog: quiet,
		ModifyResponse: func(response *http.Response) error {
			if at := response.Request.URL; at.Query().Has("watch") {
				response.Body = freezable{response.Body, p, path.Base(at.Path)}
			}
			return nil
		},
	}
	pair := cluster.CA.Server(t)
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	harness.Must(t, err)
	server := httptest.NewUnstartedServer(p)
	server.TLS, server.EnableHTTP2, server.Config.ErrorLog = &tls.Config{
		Certificates: []tls.Certificate{certificate},
	}, true, quiet
	server.StartTLS()
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler := p.forward
	p.mu.Lock()
	for _, f := range p.faults {
		if r.Method == f.method && strings.HasPrefix(r.URL.Path, f.path) {
			f.fired.Add(1)
			handler = f.handle
		}
	}
	p.mu.Unlock()
	handler.ServeHTTP(w, r)
}

func (p *proxy) inject(
	t *testing.T, method, path string, handle func(*fault, http.ResponseWriter, *http.Request),
) *fault {
	f := &fault{method: method, path: path, ended: make(chan struct{})}
	f.handle = func(w http.ResponseWriter, r *http.Request) { handle(f, w, r) }
	f.retire = func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.faults = slices.DeleteFunc(p.faults, func(other *fault) bool { return other == f })
	}
	f.end = sync.OnceFunc(func() {
		f.retire()
		close(f.ended)
	})
	t.Cleanup(f.end)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, f)
	return f
}

// count only counts the calls.
func (p *proxy) count(t *testing.T, method, path string) *fault {
	return p.inject(t, method, path, func(_ *fault, w http.ResponseWriter, r *http.Request) { p.forward.ServeHTTP(w, r) })
}

// hold keeps the calls back until the fault ends. Those whose caller has gone by then are lost.
func (p *proxy) hold(t *testing.T, method, path string) *fault {
	return p.inject(t, method, path, func(f *fault, w http.ResponseWriter, r *http.Request) {
		select {
		case <-f.ended:
			p.forward.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
}

// answer replies in the cluster's place.
func (p *proxy) answer(t *testing.T, method, path string, code int) *fault {
	return p.inject(t, method, path, func(_ *fault, w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "injected", code)
	})
}

// loseReplies lets the calls through, and tells the caller that they timed out.
func (p *proxy) loseReplies(t *testing.T, method, path string) *fault {
	return p.inject(t, method, path, func(_ *fault, w http.ResponseWriter, r *http.Request) {
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		http.Error(w, "injected", http.StatusGatewayTimeout)
	})
}

// delay tells the caller that the calls timed out. The function that it returns sends the first of them after all, and
// gives its status.
func (p *proxy) delay(t *testing.T, method, path string) (*fault, func() int) {
	first := make(chan *http.Request, 1)
	f := p.inject(t, method, path, func(_ *fault, w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		late := r.Clone(context.Background())
		late.Body = io.NopCloser(bytes.NewReader(body))
		select {
		case first <- late:
		default:
		}
		http.Error(w, "injected", http.StatusGatewayTimeout)
	})
	return f, func() int {
		reply := httptest.NewRecorder()
		p.forward.ServeHTTP(reply, <-first)
		return reply.Code
	}
}

func (f *fault) awaitFired(t *testing.T, times int64) {
	t.Helper()
	eventually(t, "calls of "+f.method+" "+f.path, func() bool { return f.fired.Load() >= times }, true)
}

// freeze makes berth's cache of a resource lag until thaw is called.
func (p *proxy) freeze(t *testing.T, resource string) (thaw func()) {
	thawed := make(chan struct{})
	thaw = sync.OnceFunc(func() { close(thawed) })
	t.Cleanup(thaw)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen[resource] = thawed
	return thaw
}

type freezable struct {
	io.ReadCloser
	proxy    *proxy
	resource string
}

func (f freezable) Read(buffer []byte) (int, error) {
	n, err := f.ReadCloser.Read(buffer)
	f.proxy.mu.Lock()
	thawed := f.proxy.frozen[f.resource]
	f.proxy.mu.Unlock()
	if thawed != nil {
		<-thawed
	}
	return n, err
}
