// Package peers_test races kube-scheduler against schedulers of other makes, under the guard.
package peers_test

import (
	"os"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/race"
)

var (
	cluster *harness.Cluster
	replica *harness.Berth
	// rival is a ServiceAccount, as a scheduler in a pod has, so priority and fairness applies to it.
	rival *harness.User
)

func TestMain(m *testing.M) {
	os.Exit(harness.Run(func(t harness.T) int {
		cluster = harness.StartCluster(t, harness.ClusterOptions{})
		replica = cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
		cluster.InstallGuard(t, "enforce")
		cluster.Admin.Kubectl(t, "create", "serviceaccount", "rival")
		cluster.Admin.Kubectl(t, "create", "clusterrolebinding", "rival", "--clusterrole=cluster-admin",
			"--serviceaccount=default:rival")
		rival = cluster.ServiceAccount(t, "default", "rival")
		return m.Run()
	}))
}

// refusals counts the causes that the guard has given to a scheduler.
func refusals(t *testing.T, scheduler string) (count float64) {
	for series, value := range replica.Metrics(t) {
		if strings.HasPrefix(series, "berth_guard_causes_total") && strings.Contains(series, `scheduler="`+scheduler+`"`) {
			count += value
		}
	}
	return count
}

// run fails t if a node is overfilled or a pod has failed, or if the rival was never refused.
func run(t *testing.T, scheduler string, options race.Options) race.Result {
	t.Helper()
	before := refusals(t, scheduler)
	result := race.Run(t, cluster, options)
	refused := refusals(t, scheduler) - before
	t.Logf("%+v, and %s was refused %v times", result, scheduler, refused)
	if result.Overfilled != nil || result.Failed > 0 {
		t.Errorf("the race ended with %+v; so far %d calls to the guard have failed open", result,
			strings.Count(cluster.APIServer.Log(), "Failed calling webhook, failing open"))
	}
	if refused == 0 {
		t.Errorf("%s lost no race, so this shows nothing", scheduler)
	}
	return result
}
