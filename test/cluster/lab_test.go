package cluster_test

import (
	"testing"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/lab"
)

func TestAWeekInALabThroughTheAggregator(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	replica, admin := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0], cluster.Admin
	for namespace, tenants := range map[string][]string{
		"android": {"--user=ann", "--user=bob"}, "web": {"--user=cy"}, "lab": {"--user=olga"},
	} {
		admin.Kubectl(t, "create", "namespace", namespace)
		admin.Kubectl(t,
			append([]string{"create", "rolebinding", "t", "--clusterrole=berth:tenant", "-n", namespace}, tenants...)...)
	}
	admin.Kubectl(t, "create", "clusterrolebinding", "owner", "--clusterrole=berth:pool-owner", "--user=olga")
	admin.Kubectl(t, "create", "rolebinding", "owner", "--clusterrole=berth:event-reader", "--user=olga")
	lab.Play(t, lab.People{
		Olga: cluster.User(t, "olga"), Ann: cluster.User(t, "ann"), Bob: cluster.User(t, "bob"), Cy: cluster.User(t, "cy"),
	}, func() {
		replica.Kill()
		replica.Start(t)
		cluster.WaitForBerth(t)
	})
}
