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

func TestANamespaceDoesNotInheritTheHistoryOfItsName(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	cluster.InstallBerth(t, harness.InstallOptions{})
	cluster.StartControllers(t, []string{"namespace"})
	admin := cluster.Admin
	admin.KubectlIn(t, `{"apiVersion": "berth.dev/v1alpha1", "kind": "Pool", "metadata": {"name": "phones"},
		"spec": {"namespaces": ["team"]}}`, "create", "-f", "-")
	for _, claim := range []string{"old", "new"} {
		admin.Kubectl(t, "delete", "namespace", "team", "--ignore-not-found")
		admin.Kubectl(t, "create", "namespace", "team")
		admin.KubectlIn(t, `{"apiVersion": "berth.dev/v1alpha1", "kind": "Claim", "metadata": {"name": "`+claim+`"},
			"spec": {"pool": "phones"}}`, "create", "-n", "team", "-f", "-")
		admin.Kubectl(t, "delete", "claims.berth.dev", claim, "-n", "team")
	}
	records := func(scope string) string {
		return admin.Kubectl(t, "get", "claimrecords", scope, "-o=jsonpath={.items[*].metadata.name}")
	}
	expect(t, "the tenant's records, and the owner's", []string{records("-n=team"), records("-A")},
		[]string{"new", "old new"})
}
