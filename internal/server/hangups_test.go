package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"testing"

	"golang.org/x/net/http2"
)

func TestOnlyHangUpsAreKeptOutOfTheLog(t *testing.T) {
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	for name, c := range map[string]struct{ got, want bool }{
		"a write too late":        {isHangUp(t.Context(), fmt.Errorf("writing: %w", http.ErrHandlerTimeout), nil), true},
		"work after a hang-up":    {isHangUp(gone, nil, []any{"result", nil}), true},
		"a panic after a hang-up": {isHangUp(gone, nil, []any{"result", "index out of range"}), false},
		"work after a timeout":    {isHangUp(late, nil, []any{"result", nil}), false},
		"another error":           {isHangUp(gone, errors.New("decoding failed"), nil), false},
	} {
		if c.got != c.want {
			t.Errorf("%s counts as a hang-up: %t", name, c.got)
		}
	}
}

// hangUpEndings assumes how a write to a client that has gone fails. The generic server sets HTTP/2 up like this.
func TestEachWayOfHangingUpIsKnown(t *testing.T) {
	for _, protocol := range []string{"http/1.1", "h2"} {
		for _, closed := range []string{"request", "connection"} {
			t.Run(protocol+" "+closed, func(t *testing.T) {
				failed := make(chan error, 1)
				server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					var err error
					for written := 0; err == nil && written < 1000; written++ {
						_, err = w.Write(make([]byte, 1<<20))
					}
					failed <- err
				}))
				server.EnableHTTP2 = protocol == "h2"
				//nolint:staticcheck // It is deprecated, but the generic server calls it.
				if err := http2.ConfigureServer(server.Config, nil); err != nil {
					t.Fatal(err)
				}
				server.StartTLS()
				defer server.Close()
				var connection net.Conn
				ctx := httptrace.WithClientTrace(t.Context(),
					&httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { connection = info.Conn }})
				request, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
				response, err := server.Client().Do(request)
				if err != nil || response.TLS.NegotiatedProtocol == "h2" != server.EnableHTTP2 {
					t.Fatalf("got %v, %v", response, err)
				}
				if closed == "connection" {
					_ = connection.Close()
				}
				_ = response.Body.Close()
				if err := <-failed; err == nil || !isHangUp(t.Context(), err, nil) {
					t.Errorf("%v does not count as a hang-up", err)
				} else {
					t.Log(err)
				}
			})
		}
	}
}
