// Package interpose has the places at which faults get between the programs: a proxy in front of kube-apiserver for
// each replica, and a second admission webhook.
package interpose

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

var quiet = log.New(io.Discard, "", 0)

func serve(t harness.T, cluster *harness.Cluster, handler http.Handler) string {
	pair := cluster.CA.Server(t)
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	harness.Must(t, err)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// Interceptor takes a replica's call to kube-apiserver. forward passes it on.
type Interceptor func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// Proxy is one replica's way to kube-apiserver.
type Proxy struct {
	URL string

	interceptor atomic.Pointer[Interceptor]
	// frozen has a *Freeze by resource.
	frozen sync.Map
}

// StartProxy starts a proxy that passes everything on.
func StartProxy(t harness.T, cluster *harness.Cluster) *Proxy {
	target, err := url.Parse(cluster.URL)
	harness.Must(t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(cluster.Admin.Config))
	harness.Must(t, err)
	p := &Proxy{}
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, ErrorLog: quiet,
		ModifyResponse: func(response *http.Response) error {
			if at := response.Request.URL; at.Query().Has("watch") {
				response.Body = freezable{response.Body, p, path.Base(at.Path)}
			}
			return nil
		},
	}
	p.URL = serve(t, cluster, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := p.interceptor.Load(); intercept != nil {
			(*intercept)(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	return p
}

// Intercept gives every call to a function, until end is called.
func (p *Proxy) Intercept(intercept Interceptor) (end func()) {
	p.interceptor.Store(&intercept)
	return func() { p.interceptor.Store(nil) }
}

// Freeze holds back the watch of one resource.
type Freeze struct {
	// Holding is true once the watch has had something to pass on.
	Holding atomic.Bool
	// Thaw lets all of it through. It may be called again.
	Thaw   func()
	thawed chan struct{}
}

// Freeze makes the replica's cache of a resource stand still.
func (p *Proxy) Freeze(resource string) *Freeze {
	f := &Freeze{thawed: make(chan struct{})}
	f.Thaw = sync.OnceFunc(func() { close(f.thawed) })
	p.frozen.Store(resource, f)
	return f
}

type freezable struct {
	io.ReadCloser
	proxy    *Proxy
	resource string
}

func (f freezable) Read(buffer []byte) (int, error) {
	n, err := f.ReadCloser.Read(buffer)
	if freeze, ok := f.proxy.frozen.Load(f.resource); ok {
		freeze.(*Freeze).Holding.Store(true)
		<-freeze.(*Freeze).thawed
	}
	return n, err
}
