// Package e2e_test drives the real berth program, on real etcd, with kubectl and the typed client.
package e2e_test

import (
	"os"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

// Most tests share two standalone replicas on one etcd, and keep apart by their names.
var (
	sharedEtcd *harness.Etcd
	replicas   []*harness.Berth
)

func TestMain(m *testing.M) {
	os.Exit(harness.Run(func(t harness.T) int {
		sharedEtcd = harness.StartEtcd(t, harness.EtcdOptions{})
		for range 2 {
			replicas = append(replicas, harness.StartBerth(t, harness.BerthOptions{Etcd: sharedEtcd}))
		}
		return m.Run()
	}))
}
