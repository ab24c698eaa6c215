package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

// client is the one HTTP client for every server: JSON over HTTP/1.1 and TLS, with a connection for
// each request in flight. It decodes nothing while timed, because it shares the servers' cores.
type client struct {
	host, token string
	http        *http.Client
}

func newClient(t harness.T, config *rest.Config) *client {
	tls, err := rest.TLSConfigFor(config)
	harness.Must(t, err)
	transport := &http.Transport{TLSClientConfig: tls, MaxIdleConnsPerHost: 2 * manyClients, DisableCompression: true}
	t.Cleanup(transport.CloseIdleConnections)
	return &client{host: config.Host, token: config.BearerToken, http: &http.Client{Transport: transport}}
}

// newHTTP2Client has client-go's own transport, which sends every request on one connection.
func newHTTP2Client(t harness.T, config *rest.Config) *client {
	shared, err := rest.HTTPClientFor(config)
	harness.Must(t, err)
	t.Cleanup(shared.CloseIdleConnections)
	return &client{host: config.Host, http: shared}
}

func (c *client) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.host+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.http.Do(request)
}

// do returns the body of a successful reply. It waits out a 429, which thus counts as latency.
func (c *client) do(method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	for {
		response, err := c.send(ctx, method, path, body)
		if err != nil {
			return nil, err
		}
		reply, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		switch {
		case err != nil:
			return nil, err
		case response.StatusCode == http.StatusTooManyRequests:
			time.Sleep(time.Second)
		case response.StatusCode >= http.StatusMultipleChoices:
			return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
		default:
			return reply, nil
		}
	}
}

func (c *client) post(path string, body []byte) error {
	_, err := c.do(http.MethodPost, path, body)
	return err
}

// object holds the fields that the checks read, of pods of both kinds, claims and members.
type object struct {
	Metadata struct {
		Name, UID   string
		Annotations map[string]string
	}
	Spec   struct{ Host, NodeName string }
	Status struct {
		Phase, Member string
		ClaimRef      struct{ Name string }
	}
}

type page struct {
	Metadata struct{ ResourceVersion, Continue string }
	Items    []object
}

func (c *client) page(t harness.T, path string, limit int, token string) page {
	reply, err := c.do(http.MethodGet, fmt.Sprintf("%s?limit=%d&continue=%s", path, limit, url.QueryEscape(token)), nil)
	harness.Must(t, err)
	var p page
	harness.Must(t, json.Unmarshal(reply, &p))
	return p
}

func (c *client) list(t harness.T, path string) map[string]object {
	objects := map[string]object{}
	for token := ""; ; {
		p := c.page(t, path, 5000, token)
		for _, item := range p.Items {
			objects[item.Metadata.Name] = item
		}
		if token = p.Metadata.Continue; token == "" {
			return objects
		}
	}
}

func (c *client) awaitCount(t harness.T, path string, want int) {
	harness.Eventually(t, path, func() error {
		if got := len(c.list(t, path)); got != want {
			return fmt.Errorf("%d of %d", got, want)
		}
		return nil
	})
}
