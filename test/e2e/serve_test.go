package e2e_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

func (f *fixture) berth(args ...string) harness.Result {
	f.t.Helper()
	return f.servers[0].Exec(f.t, "", harness.Build(f.t, "./cmd/berth"), args...)
}

func TestAFailedStartIsOneClearLine(t *testing.T) {
	port := func() string { return fmt.Sprint("--secure-port=", harness.FreePort(t)) }
	dir := func() string { return "--data-dir=" + t.TempDir() }
	nowhere := fmt.Sprint("http://127.0.0.1:", harness.FreePort(t))
	for want, args := range map[string][]string{
		"is in use by another berth": {"--data-dir=" + replicas[0].DataDir, port()},
		"address already in use":     {dir(), fmt.Sprint("--secure-port=", replicas[0].Port)},
		"etcd at " + nowhere:         {dir(), port(), "--etcd-servers=" + nowhere},
		"--encryption-provider-config": {
			dir(), port(), "--encryption-provider-config=" + filepath.Join(t.TempDir(), "missing"),
		},
		"unknown flag: --prot": {"--prot=1"},
	} {
		t.Run(strings.Fields(want)[0], func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			result := f.berth(append([]string{"serve", "--standalone"}, args...)...)
			f.equal("exit code, lines and output of "+result.Stderr,
				[]any{result.Code, strings.Count(result.Stderr, "\n"), result.Stdout}, []any{1, 1, ""})
			f.contains(result.Stderr, want)
			f.must(os.Stat(filepath.Join(replicas[0].DataDir, "kubeconfig")))
		})
	}
}

func TestAStandaloneServerIsPrivateQuietAndStable(t *testing.T) {
	server := harness.StartBerth(t, harness.BerthOptions{})
	f := newFixture(t, server)
	for name, want := range map[string]fs.FileMode{
		"": 0o700, "etcd": 0o700, "kubeconfig": 0o600, "token": 0o600, "serving.pem": 0o600,
	} {
		info, err := os.Stat(filepath.Join(server.DataDir, name))
		harness.Must(t, err)
		f.equal("mode of "+name, info.Mode().Perm(), want)
	}

	f.add(f.aHost("h", "1"), aPod("p", "1"), f.aBinding("p", "h"))
	open, err := f.Pods(f.ns).Watch(f.ctx, all)
	harness.Must(t, err)
	f.equal("exit code", server.Stop(t), 0)
	for event := range open.ResultChan() {
		f.equal("event", event.Type, watch.Added)
	}
	f.equal("log", server.Log(),
		fmt.Sprintf("berth is ready at %s, and its kubeconfig is %s\n", server.URL, server.Kubeconfig))

	server.Start(t)
	f.equal("with the first run's credentials", f.pod("p").Spec.Host, f.own("h"))
	for _, token := range []string{"", "wrong"} {
		stranger := rest.AnonymousClientConfig(server.Config)
		stranger.BearerToken = token
		for _, path := range []string{"/apis/berth.dev/v1alpha1/hosts", "/metrics", "/debug/pprof/"} {
			f.contains(fmt.Sprint(harness.Probe(stranger, path)), "401")
		}
	}
}

func TestWritesBeyondTheLimitAreToldToRetry(t *testing.T) {
	server := harness.StartBerth(t, harness.BerthOptions{Flags: []string{"--max-mutating-requests-inflight=1"}})
	f := newFixture(t, server)
	f.add(f.aHost("h", "1"), aPod("p", "1"))
	client, err := rest.HTTPClientFor(server.Config)
	harness.Must(t, err)
	// The server asks for the body, and so shows that the request holds the only place, before any of it is sent.
	body, sender := io.Pipe()
	holding, finished := make(chan struct{}), make(chan error)
	ctx := httptrace.WithClientTrace(f.ctx, &httptrace.ClientTrace{Got100Continue: func() { close(holding) }})
	slow, err := http.NewRequestWithContext(ctx, http.MethodPost,
		server.URL+f.expand("/apis/berth.dev/v1alpha1/namespaces/NS/bindings"), body)
	harness.Must(t, err)
	slow.Header.Set("Expect", "100-continue")
	go func() {
		response, err := client.Do(slow)
		if err == nil {
			err = response.Body.Close()
		}
		finished <- err
	}()
	<-holding

	const binding = `{"metadata":{"name":"p"},"target":{"name":"NS-h"}}`
	refused := f.send("POST", "namespaces/NS/bindings", plainJSON, binding)
	f.equal("code and Retry-After", []any{refused.code, refused.retryAfter}, []any{429, "1"})
	f.must(io.WriteString(sender, f.expand(binding)))
	harness.Must(t, errors.Join(sender.Close(), <-finished))
	f.add(f.aBinding("p", "h"))
}
