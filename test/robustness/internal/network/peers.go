package network

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"

	"berth.dev/berth/test/internal/harness"
)

// Peers carries the traffic between etcd's members. It can cut one off from the others, while clients still reach it.
type Peers struct {
	mu       sync.Mutex
	isolated string
	open     map[*exchange]struct{}
}

// exchange is one request, which may be a stream. Members go by their advertised URLs.
type exchange struct {
	from, to string
	cut      context.CancelFunc
}

func (e *exchange) involves(member string) bool {
	return member != "" && (e.from == member || e.to == member)
}

// Front stands before a member's peer URL, and returns the URL for the member to advertise.
func (p *Peers) Front(t harness.T, peerURL string) string {
	t.Helper()
	target, err := url.Parse(peerURL)
	harness.Must(t, err)
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", harness.FreePort(t)))
	harness.Must(t, err)
	front := "http://" + listener.Addr().String()
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, FlushInterval: -1,
		Transport:    &http.Transport{},
		ErrorLog:     log.New(io.Discard, "", 0),
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		e := &exchange{from: r.Header.Get("X-PeerURLs"), to: front, cut: cancel}
		if !p.admit(e) {
			panic(http.ErrAbortHandler)
		}
		defer p.forget(e)
		proxy.ServeHTTP(w, r.WithContext(ctx))
	})}
	t.Cleanup(func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return front
}

func (p *Peers) admit(e *exchange) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.involves(p.isolated) {
		return false
	}
	if p.open == nil {
		p.open = map[*exchange]struct{}{}
	}
	p.open[e] = struct{}{}
	return true
}

func (p *Peers) forget(e *exchange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, e)
}

// Isolate cuts off the member that advertises this URL.
func (p *Peers) Isolate(member string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isolated = member
	for e := range p.open {
		if e.involves(member) {
			e.cut()
		}
	}
}

// Heal undoes Isolate.
func (p *Peers) Heal() { p.Isolate("") }
