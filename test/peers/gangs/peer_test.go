// Package gangs_test runs the manual's recipes for gangs with the real controllers of Kueue, JobSet and
// LeaderWorkerSet. They are built from the modules under hack/peers, which takes minutes from cold.
package gangs_test

import (
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

// peer is a controller with its webhooks.
type peer struct {
	name, module, program string
	// manifests is the folder of the module that has crd/bases and webhook/manifests.yaml.
	manifests string
	// config is the start of its configuration file.
	config string
}

var (
	leaderWorkerSet = peer{
		"lws", "sigs.k8s.io/lws", "/cmd", "config", "apiVersion: config.lws.x-k8s.io/v1alpha1",
	}
	jobSet = peer{
		"jobset", "sigs.k8s.io/jobset", "", "config/components", "apiVersion: config.jobset.x-k8s.io/v1alpha1",
	}
	kueue = peer{
		"kueue", "sigs.k8s.io/kueue", "/cmd/kueue", "config/components",
		"apiVersion: config.kueue.x-k8s.io/v1beta2\nintegrations: {frameworks: [batch/job]}\n" +
			"featureGates: {VisibilityOnDemand: false}",
	}
)

func (p peer) goCommand(t *testing.T, verb string, args ...string) string {
	cmd := exec.Command("go", append([]string{verb, "-C", harness.Path(t, "hack/peers/"+p.name)}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	harness.Must(t, err)
	return strings.TrimSpace(string(out))
}

var webhookService = regexp.MustCompile(`service:\s+name: \S+\s+namespace: \S+\s+path: (\S+)`)

// start runs the controller on loopback. Its /etc is its own, because Kueue reads a certificate from a fixed path
// there.
func (p peer) start(t *testing.T, c *harness.Cluster) {
	program := harness.Path(t, "bin/peers/"+p.name)
	p.goCommand(t, "build", "-ldflags=-s -w", "-o", program, p.module+p.program)
	manifests := filepath.Join(p.goCommand(t, "list", "-m", "-f", "{{.Dir}}", p.module), p.manifests)
	c.Admin.Kubectl(t, "apply", "--server-side", "-f", filepath.Join(manifests, "crd/bases"))
	c.AwaitCRDs(t)

	certs, pair, port := t.TempDir(), c.CA.Server(t), harness.FreePort(t)
	harness.Must(t, os.WriteFile(filepath.Join(certs, "tls.crt"), pair.Cert, 0o600))
	harness.Must(t, os.WriteFile(filepath.Join(certs, "tls.key"), pair.Key, 0o600))
	config := harness.WriteFile(t, "config.yaml", fmt.Appendf(nil, `%s
kind: Configuration
internalCertManagement: {enable: false}
leaderElection: {leaderElect: false}
metrics: {bindAddress: "0"}
health: {healthProbeBindAddress: "0"}
webhook: {host: 127.0.0.1, port: %d, certDir: %s}
`, p.config, port, certs))
	address := fmt.Sprint("127.0.0.1:", port)
	harness.NewProcess(t, p.name, harness.Program(t, "bwrap"), []string{
		"--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind", certs, "/etc/kueue/metrics/certs",
		program, "--config=" + config, "--kubeconfig=" + c.Admin.Kubeconfig,
	}, func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	}).Start(t)

	webhooks, err := os.ReadFile(filepath.Join(manifests, "webhook/manifests.yaml"))
	harness.Must(t, err)
	c.Admin.KubectlIn(t, webhookService.ReplaceAllString(string(webhooks),
		"url: https://"+address+"$1\n    caBundle: "+base64.StdEncoding.EncodeToString(c.CA.PEM)), "create", "-f", "-")
}
