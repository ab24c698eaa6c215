package cluster_test

import (
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

// On a real node etcd's pod is the later one, because it needs a volume and a DNS name.
func TestAReplicaWaitsForAnEtcdThatStartsLater(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	installed := cluster.InstallBerth(t, harness.InstallOptions{})
	replica, etcd := installed.Replicas[0], installed.Etcd.Members[0]
	replica.Kill()
	etcd.Kill()
	replica.Launch(t)
	eventually(t, "that it waits", func() bool { return strings.Contains(replica.Log(), "Waiting for etcd at") }, true)
	etcd.Start(t)
	harness.Eventually(t, "the replica", func() error { return harness.Probe(replica.Config, "/readyz") })
}
