package operations_test

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

func TestANewerStorageFormatIsRefused(t *testing.T) {
	t.Parallel()
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	s := start(t, harness.BerthOptions{Etcd: etcd})
	_, err := etcdClient(t, etcd).Put(t.Context(), "/berth/format", "1000")
	harness.Must(t, err)

	harness.Must(t, reply{code: s.Wait(t), body: s.Log()}.is(1, "berth: stopping: the data has storage format 1000"))
	expectNoStart(t, s.Berth, etcd.Members[0].URL, "storage format 1000", "run a newer berth")
}

func TestTheFormatCheckIgnoresAnOutage(t *testing.T) {
	t.Parallel()
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	s := start(t, harness.BerthOptions{Etcd: etcd, Flags: []string{"--shutdown-delay-duration=1h"}})
	defer s.Kill()
	etcd.Kill()
	s.expect("GET", "/readyz/etcd", "", 500)
	s.expect("GET", "/readyz/format", "", 200)

	etcd.Start(t)
	_, err := etcdClient(t, etcd).Put(t.Context(), "/berth/format", "1000")
	harness.Must(t, err)
	s.await("GET", "/readyz/format", "", 500, "storage format 1000")
}

func TestAnEtcdBehindTLS(t *testing.T) {
	t.Parallel()
	ca, stranger := harness.NewAuthority(t, "etcd"), harness.NewAuthority(t, "stranger")
	serving, client := ca.Server(t), ca.Client(t, "berth")
	url, peer := fmt.Sprint("https://127.0.0.1:", harness.FreePort(t)), fmt.Sprint("http://127.0.0.1:",
		harness.FreePort(t))
	prober := &rest.Config{
		Host: url, TLSClientConfig: rest.TLSClientConfig{CAData: ca.PEM, CertData: client.Cert, KeyData: client.Key},
	}
	harness.NewProcess(t, "etcd", harness.Program(t, "etcd"), []string{
		"--data-dir=" + t.TempDir(), "--log-level=error", "--listen-client-urls=" + url, "--advertise-client-urls=" + url,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		"--cert-file=" + serving.CertFile, "--key-file=" + serving.KeyFile, "--client-cert-auth",
		"--trusted-ca-file=" + ca.File,
	}, func() error { return harness.Probe(prober, "/health") }).Start(t)

	flags := func(trusted *harness.Authority, identity harness.KeyPair) []string {
		return []string{
			"--etcd-servers=" + url, "--etcd-cafile=" + trusted.File, "--etcd-certfile=" + identity.CertFile,
			"--etcd-keyfile=" + identity.KeyFile,
		}
	}
	s := start(t, harness.BerthOptions{Flags: flags(ca, client)})
	s.populate()
	s.expectHostFull()

	for name, c := range map[string]struct {
		flags    []string
		mentions string
	}{
		"another authority":     {flags(stranger, client), "unknown authority"},
		"no client certificate": {flags(ca, client)[:2], "--etcd-certfile"},
		"a missing file":        {slices.Concat(flags(ca, client), []string{"--etcd-cafile=missing.crt"}), "missing.crt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectNoStart(t, harness.NewBerth(t, harness.BerthOptions{Flags: c.flags}), "etcd", c.mentions)
		})
	}
}
