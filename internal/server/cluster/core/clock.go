package core

import (
	"net/http"
	"sync"
	"time"
)

// Clock is kube-apiserver's clock, on which all replicas agree whatever their own say. It starts as the replica's own,
// runs evenly, and is corrected whenever the Date of a reply proves it wrong. A Date has whole seconds, so the first
// reply brings it within a second, and later ones closer.
type Clock struct {
	started time.Time

	mu     sync.Mutex
	offset time.Duration
}

func newClock() *Clock { return &Clock{started: time.Now()} }

// Now is the time in the cluster.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.started.Round(0).Add(time.Since(c.started) + c.offset)
}

// Until is how long the cluster's clock has to go to a time.
func (c *Clock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }

// correct takes the date of a reply to a request that was sent at a time of the replica's own.
func (c *Clock) correct(sent, date time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ahead := date.Sub(c.started)
	c.offset = min(max(c.offset, ahead-time.Since(c.started)), ahead+time.Second-sent.Sub(c.started))
}

func (c *Clock) readingReplies(next http.RoundTripper) http.RoundTripper { return dateReader{c, next} }

type dateReader struct {
	clock *Clock
	next  http.RoundTripper
}

func (d dateReader) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := d.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		d.clock.correct(sent, date)
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport, to close its connections.
func (d dateReader) WrappedRoundTripper() http.RoundTripper { return d.next }
