package harness

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// GangScheduler is a running berth-gang-scheduler.
type GangScheduler struct {
	*Process
	// Health reaches its /readyz and /metrics.
	Health *User
}

// StartGangScheduler starts one under the ServiceAccount and RBAC in artifacts/gang-scheduler.
func (c *Cluster) StartGangScheduler(t T, flags ...string) *GangScheduler {
	t.Helper()
	c.Admin.Kubectl(t, "apply", "-k", Path(t, "artifacts/gang-scheduler"))
	address := loopback(FreePort(t))
	g := &GangScheduler{Health: newUser(t, "http://"+address, nil, &clientcmdapi.AuthInfo{})}
	g.Process = NewProcess(t, "the gang scheduler", BuildGangScheduler(t), slices.Concat([]string{
		"--health-address=" + address,
		"--kubeconfig=" + c.ServiceAccount(t, Namespace, "berth-gang-scheduler").Kubeconfig,
	}, flags), func() error { return Probe(g.Health.Config, "/readyz") })
	g.Start(t)
	return g
}

// BuildGangScheduler is Build for the program that has a module of its own.
func BuildGangScheduler(t T) string {
	t.Helper()
	program := Path(t, "bin/berth-gang-scheduler")
	return provide(t, program, func() string {
		// go test reuses a result until a directory that the test has read changes.
		for _, dir := range []string{"gang-scheduler", "internal", "pkg"} {
			Must(t, filepath.WalkDir(Path(t, dir), func(string, fs.DirEntry, error) error { return nil }))
		}
		output(t, "go", "build", "-C", "gang-scheduler", "-ldflags", LinkerFlags(t), "-o", program,
			"./cmd/berth-gang-scheduler")
		return program
	})
}

// AwaitCRDs waits until every CustomResourceDefinition is served. kubectl alone fails on one that has no conditions
// yet.
func (c *Cluster) AwaitCRDs(t T) {
	t.Helper()
	Eventually(t, "the CRDs", func() error {
		if result := c.Admin.TryKubectl(t, "", "wait", "--for=condition=Established", "crd", "--all"); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
}
