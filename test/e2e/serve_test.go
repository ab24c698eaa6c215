package e2e_test

import (
	"bytes"
	"encoding/base64"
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

	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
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
		"is in use by another berth":   {"--data-dir=" + replicas[0].DataDir, port()},
		"address already in use":       {dir(), fmt.Sprint("--secure-port=", replicas[0].Port)},
		"etcd at " + nowhere:           {dir(), port(), "--etcd-servers=" + nowhere},
		"--encryption-provider-config": {dir(), port(), "--encryption-provider-config=" + filepath.Join(t.TempDir(), "missing")},
		"unknown flag: --prot":         {"--prot=1"},
	} {
		t.Run(strings.Fields(want)[0], func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			result := f.berth(append([]string{"serve", "--standalone"}, args...)...)
			f.equal("exit code, lines and output of "+result.Stderr, []any{result.Code, strings.Count(result.Stderr, "\n"), result.Stdout}, []any{1, 1, ""})
			f.contains(result.Stderr, want)
			f.must(os.Stat(filepath.Join(replicas[0].DataDir, "kubeconfig")))
		})
	}
}

func TestAStandaloneServerIsPrivateQuietAndStable(t *testing.T) {
	server := harness.StartBerth(t, harness.BerthOptions{})
	f := newFixture(t, server)
	for name, want := range map[string]fs.FileMode{"": 0o700, "etcd": 0o700, "kubeconfig": 0o600, "token": 0o600, "serving.pem": 0o600} {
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
	f.equal("log", server.Log(), fmt.Sprintf("berth is ready at %s, and its kubeconfig is %s\n", server.URL, server.Kubeconfig))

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
	slow, err := http.NewRequestWithContext(ctx, "POST", server.URL+f.expand("/apis/berth.dev/v1alpha1/namespaces/NS/bindings"), body)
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

func TestWithEtcdDownWritesFailAndDiscoveryStaysUp(t *testing.T) {
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	server := harness.StartBerth(t, harness.BerthOptions{Etcd: etcd})
	f := newFixture(t, server)
	f.add(f.aHost("h", "1"), aPod("p", "1"))
	etcd.Kill()
	if err := f.tryAdd(f.aBinding("p", "h")); !apierrors.IsServiceUnavailable(err) && !apierrors.IsTimeout(err) {
		t.Errorf("want 503 or 504, got %v", err)
	}
	for _, path := range []string{"/apis/berth.dev/v1alpha1", "/openapi/v3/apis/berth.dev/v1alpha1", "/livez", "/readyz?exclude=etcd&exclude=ledger"} {
		harness.Must(t, harness.Probe(server.Config, path))
	}
	f.contains(fmt.Sprint(harness.Probe(server.Config, "/readyz")), "[-]etcd failed")
	etcd.Start(t)
	harness.Eventually(t, "the retry to succeed", func() error { return f.tryAdd(f.aBinding("p", "h")) })
}

func TestEncryptionAtRestCoversTheLedgersWrites(t *testing.T) {
	config := filepath.Join(t.TempDir(), "encryption.yaml")
	harness.Must(t, os.WriteFile(config, fmt.Appendf(nil, `
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: ["*.berth.dev", events]
  providers: [{aesgcm: {keys: [{name: k1, secret: %s}]}}]
`, base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{7}, 32))), 0o600))
	server := harness.StartBerth(t, harness.BerthOptions{Etcd: sharedEtcd, Flags: []string{"--encryption-provider-config=" + config, "--etcd-prefix=/sealed"}})
	f := newFixture(t, server)
	f.addPool(api.PoolSpec{})
	f.add(f.aHost("h", "1"), f.aMember("m"), f.aClaim("c"), aPod("p", "1", "c"), f.aBinding("p", "h"))

	for _, resource := range []string{"hosts", "pods", "pools", "members", "claims"} {
		stored, err := f.etcdClient(sharedEtcd).Get(f.ctx, "/sealed/objects/"+resource+"/", clientv3.WithPrefix())
		harness.Must(t, err)
		value := string(stored.Kvs[0].Value)
		f.equal(resource+" encrypted, and legible", []bool{strings.Contains(value, "k8s:enc:aesgcm:v1:k1:"), strings.Contains(value, "metadata")}, []bool{true, false})
	}
	server.Restart(t)
	f.add(aPod("late", "1"))
	f.equal("after a restart", causes(f.tryAdd(f.aBinding("late", "h"))), []string{"InsufficientResource"})
}

func TestBackupAndRestore(t *testing.T) {
	original := harness.StartBerth(t, harness.BerthOptions{})
	f := newFixture(t, original)
	f.addPool(api.PoolSpec{})
	f.add(f.aHost("h", "1"), aPod("p", "1"), f.aBinding("p", "h"), f.aMember("m"))
	file, dir := filepath.Join(t.TempDir(), "backup.db"), filepath.Join(t.TempDir(), "restored")
	f.equal("backup", f.berth("backup", "--data-dir", original.DataDir, file).Stderr, "")
	f.add(f.aClaim("forgotten"))
	forgotten := f.claim("forgotten")
	f.equal("exit code of a restore over live data", f.berth("restore", "--data-dir", original.DataDir, file).Code, 1)
	f.equal("restore", f.berth("restore", "--data-dir", dir, file).Stderr, "")

	restored := newFixture(t, harness.StartBerth(t, harness.BerthOptions{DataDir: dir}))
	restored.ns = f.ns
	restored.add(aPod("late", "1"), f.aClaim("new"))
	f.equal("the host is still full", causes(restored.tryAdd(f.aBinding("late", "h"))), []string{"InsufficientResource"})
	f.equal("the token is greater", restored.claim("new").Status.FencingToken > forgotten.Status.FencingToken, true)

	stale, err := restored.Claims(f.ns).Watch(f.ctx, metav1.ListOptions{ResourceVersion: forgotten.ResourceVersion})
	harness.Must(t, err)
	defer stale.Stop()
	f.equal("an old watcher must list again", apierrors.IsResourceExpired(apierrors.FromObject((<-stale.ResultChan()).Object)), true)
}
