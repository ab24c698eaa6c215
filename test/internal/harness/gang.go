package harness

import (
	"slices"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// GangScheduler is a running berth gang-scheduler.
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
	g.Process = NewProcess(t, "the gang scheduler", Build(t, "./cmd/berth"), slices.Concat([]string{
		"gang-scheduler", "--health-address=" + address,
		"--kubeconfig=" + c.ServiceAccount(t, Namespace, "berth-gang-scheduler").Kubeconfig,
	}, flags), func() error { return Probe(g.Health.Config, "/readyz") })
	g.Start(t)
	return g
}
