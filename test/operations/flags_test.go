package operations_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

func TestAStandaloneServerTakesClientCertificates(t *testing.T) {
	t.Parallel()
	ca := harness.NewAuthority(t, "clients")
	s := start(t, harness.BerthOptions{Flags: []string{"--client-ca-file=" + ca.File}})
	probeAs := func(identity harness.KeyPair) error {
		config := rest.AnonymousClientConfig(s.Config)
		config.CertData, config.KeyData = identity.Cert, identity.Key
		return harness.Probe(config, hosts)
	}
	harness.Must(t, probeAs(ca.Client(t, "root", "system:masters")))
	alice := ca.Client(t, "alice", "berth:admins")
	for _, roleless := range []harness.KeyPair{alice, ca.Client(t, "printer"), ca.Client(t, "berth-admin")} {
		if err := probeAs(roleless); !strings.Contains(fmt.Sprint(err), "403") {
			t.Errorf("a user without a role got %v", err)
		}
	}
	s.addUser("alice", "--role=viewer")
	harness.Must(t, probeAs(alice))
	config := rest.AnonymousClientConfig(s.Config)
	config.CertData, config.KeyData = alice.Cert, alice.Key
	client, err := rest.HTTPClientFor(config)
	harness.Must(t, err)
	server{s.Berth, t, client}.expect("POST", hosts, object("host", "{}"), 403, `User \"alice\"`)
	for _, stranger := range []harness.KeyPair{{}, harness.NewAuthority(t, "clients").Client(t, "alice")} {
		if err := probeAs(stranger); !strings.Contains(fmt.Sprint(err), "401") {
			t.Errorf("a stranger got %v", err)
		}
	}
	s.expect("GET", hosts, "", 200)
	expectNoStart(t, harness.NewBerth(t, harness.BerthOptions{Flags: []string{"--client-ca-file=missing.crt"}}),
		"--client-ca-file", "missing.crt")
}

func TestAStandaloneCertificateNamesTheGivenHosts(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	// The kubeconfig is that of the first run.
	probeAs := func(name string) error {
		config := rest.CopyConfig(s.Config)
		config.ServerName = name
		return harness.Probe(config, hosts)
	}
	s.Args = append(s.Args, "--serving-cert-hosts=berth.example,192.0.2.7")
	s.Restart(t)
	for _, name := range []string{"berth.example", "192.0.2.7", "localhost", "127.0.0.1"} {
		harness.Must(t, probeAs(name))
	}
	if err := probeAs("other.example"); !strings.Contains(fmt.Sprint(err), "not other.example") {
		t.Errorf("another name got %v", err)
	}
	rewritten, err := harness.LoadUser(s.Kubeconfig)
	harness.Must(t, err)
	s.Restart(t)
	harness.Must(t, harness.Probe(rewritten.Config, hosts))
	expectNoStart(t, harness.NewBerth(t, harness.BerthOptions{Flags: []string{"--serving-cert-hosts=a b"}}),
		"--serving-cert-hosts", `"a b"`)
}

func TestTheKubeconfigSuitsACertificateWithOnlyAPublicName(t *testing.T) {
	t.Parallel()
	pair := harness.NewAuthority(t, "public").Named(t, "*.berth.example")
	s := start(t, harness.BerthOptions{
		Flags: []string{"--tls-cert-file=" + pair.CertFile, "--tls-private-key-file=" + pair.KeyFile},
	})
	s.Kubectl(t, "get", "bhost")
}

func TestAFlagWithoutEffectIsNamedAndAccepted(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{Flags: []string{"--volume-binding-timeout=1m"}})
	if log := s.Log(); strings.Count(log, "--volume-binding-timeout has no effect in a standalone server\n") != 1 {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestTheHelpLeadsWithADozenFlags(t *testing.T) {
	t.Parallel()
	help := harness.NewProcess(t, "berth", harness.Build(t, "./cmd/berth"), []string{"serve", "--help"}, nil)
	help.Start(t)
	help.Wait(t)
	first := regexp.MustCompile(`(?m)^\w[\w ]* flags:$`).Split(help.Log(), 3)[1]
	flags := strings.Join(regexp.MustCompile(`(?m)^ {2}(?:-\w, | {4})--[\w-]+`).FindAllString(first, -1), "")
	if strings.Count(flags, " --") != 12 || !strings.Contains(flags, "--etcd-servers") {
		t.Errorf("the help starts with %s", flags)
	}
}
