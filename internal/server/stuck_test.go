package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// block gives the committer work that lasts as long as the test.
func block[World any](t *testing.T, inform func(func(World))) {
	inform(func(World) { <-t.Context().Done() })
}

func TestAStuckCommitterFailsLivenessAndCannotHoldUpTheExit(t *testing.T) {
	options := NewOptions()
	options.Flags()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	options.generic.SecureServing.Listener = listener
	options.generic.SecureServing.BindPort = listener.Addr().(*net.TCPAddr).Port
	options.standalone, options.dataDir = true, t.TempDir()
	must(t, options.complete())
	announcement, out := io.Pipe()
	s := newServer(t.Context(), options, out)
	serving, terminate := context.WithCancel(t.Context())
	defer terminate()
	ended := make(chan error, 1)
	go func() {
		err := s.runWithDeadline(serving)
		out.CloseWithError(err)
		ended <- err
	}()
	_, err = bufio.NewReader(announcement).ReadString('\n')
	must(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", s.kubeconfigPath())
	must(t, err)
	client := kubernetes.NewForConfigOrDie(config).Discovery().RESTClient()
	await := func(path, want string) {
		t.Helper()
		var body []byte
		if wait.PollUntilContextTimeout(t.Context(), 250*time.Millisecond, 2*time.Minute, true,
			func(ctx context.Context) (bool, error) {
				body, _ = client.Get().RequestURI(path).DoRaw(ctx)
				return strings.Contains(string(body), want), nil
			}) != nil {
			t.Fatalf("%s has no %q: %.2000s", path, want, body)
		}
	}
	await("/livez?verbose", "[+]committer ok")
	await("/metrics", "\nberth_committer_stuck 0\n")

	block(t, s.ledger.Inform)
	await("/livez", "[-]committer failed")
	await("/metrics", "\nberth_committer_stuck 1\n")

	terminate()
	if err := <-ended; !strings.Contains(fmt.Sprint(err), "gave up on a clean shutdown") {
		t.Errorf("the server ended with %v", err)
	}
}
