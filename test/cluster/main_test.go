// Package cluster_test runs berth behind a real control plane, with the shipped manifests.
package cluster_test

import (
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"berth.dev/berth/test/internal/harness"
)

// volumeTimeout outlasts any binding of a volume on a loaded machine, and is short enough for a test to wait out.
const volumeTimeout = 40 * time.Second

// plane is the control plane that the tests share, with two replicas of berth that reach it through a proxy.
// A test that kills a replica or holds a watch must not call t.Parallel.
type plane struct {
	*harness.Cluster
	replicas []*harness.Berth
	proxy    *proxy
	store    *harness.Etcd
	gangs    *harness.GangScheduler
	auditLog string
}

var sharedPlane, guardedPlane, gangPlane func() *plane

func TestMain(m *testing.M) {
	// The parallel tests mostly wait, some for a whole timeout. A -parallel on the command line still wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	os.Exit(harness.Run(func(t harness.T) int {
		sharedPlane = sync.OnceValue(func() *plane { return startPlane(t) })
		guardedPlane = sync.OnceValue(func() *plane { return startGuardedPlane(t) })
		gangPlane = sync.OnceValue(func() *plane { return startGangPlane(t) })
		return m.Run()
	}))
}

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: Metadata, users: [audited]}
`

func startPlane(t harness.T) *plane {
	p := &plane{
		Cluster: harness.StartCluster(t, harness.ClusterOptions{}), auditLog: filepath.Join(t.TempDir(), "audit.log"),
	}
	p.proxy = startProxy(t, p.Cluster)
	p.replicas = p.InstallBerth(t, harness.InstallOptions{Replicas: 2, Through: p.proxy.url, Flags: []string{
		"--volume-binding-timeout=" + volumeTimeout.String(),
		"--audit-log-path=" + p.auditLog,
		"--audit-policy-file=" + harness.WriteFile(t, "audit.yaml", []byte(auditPolicy)),
	}}).Replicas
	p.StartControllers(t,
		[]string{
			"namespace", "garbagecollector", "persistentvolume-binder", "pvc-protection", "pv-protection", "ephemeral-volume",
		})
	return p
}

const clusterAuditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: Metadata, resources: [{resources: [bindings]}]}
`

// startGuardedPlane has three replicas and the guard enforcing. Its audit log is kube-apiserver's.
func startGuardedPlane(t harness.T) *plane {
	p := &plane{auditLog: filepath.Join(t.TempDir(), "audit.log")}
	p.Cluster = harness.StartCluster(t, harness.ClusterOptions{Flags: []string{
		"--audit-log-path=" + p.auditLog,
		"--audit-policy-file=" + harness.WriteFile(t, "audit.yaml", []byte(clusterAuditPolicy)),
	}})
	p.proxy = startProxy(t, p.Cluster)
	installed := p.InstallBerth(t, harness.InstallOptions{Replicas: 3, Through: p.proxy.url})
	p.replicas, p.store = installed.Replicas, installed.Etcd
	p.InstallGuard(t, "enforce")
	p.StartControllers(t, []string{"replicaset", "job"})
	return p
}

// crash kills both replicas, runs whileDown, and starts them again.
func (p *plane) crash(t *testing.T, whileDown func()) {
	for _, replica := range p.replicas {
		replica.Kill()
	}
	defer func() {
		for _, replica := range p.replicas {
			replica.Launch(t)
		}
		for _, replica := range p.replicas {
			replica.WaitReady(t)
		}
		p.WaitForBerth(t)
	}()
	whileDown()
}
