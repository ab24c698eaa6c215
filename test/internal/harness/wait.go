package harness

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// Patience is how long the harness waits for anything. It suits a heavily loaded machine.
const Patience = 2 * time.Minute

// Eventually calls check until it returns nil, and fails t with its last error after Patience.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	if err := poll(nil, check); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

// poll returns check's last error once Patience is used up or abort is closed.
func poll(abort <-chan struct{}, check func() error) error {
	deadline := time.After(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-abort:
			return err
		case <-deadline:
			return fmt.Errorf("after %v: %w", Patience, err)
		case <-time.After(pause):
		}
	}
}

// Probe returns nil if a GET of path, from the server that config names, is answered with 200.
func Probe(config *rest.Config, path string) error {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+path, http.NoBody)
	if err != nil {
		return err
	}
	request.Close = true // A connection to a process that is then killed must not be reused.
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
		return fmt.Errorf("GET %s: %s: %s", path, response.Status, body)
	}
	return nil
}
