// Package kubelet_test has real kubelets judge the guard. It runs in namespaces of its own.
package kubelet_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/race"
)

var cluster *harness.Cluster

func TestMain(m *testing.M) {
	os.Exit(harness.RunIsolated(harness.KubeletPrograms, func(t harness.T) int {
		cluster = harness.StartCluster(t, harness.ClusterOptions{})
		cluster.InstallBerth(t, harness.InstallOptions{})
		return m.Run()
	}))
}

func TestKubeletsFailTheLosersOfARaceUnlessItIsGuarded(t *testing.T) {
	race.StartKubelets(t, cluster)
	needs := []race.Need{race.EighthOfCPU, race.HostPort}
	cluster.RemoveGuard(t)
	for _, need := range needs {
		// On a busy machine one scheduler may finish before the other starts.
		failed := 0
		for try := 0; try < 3 && failed == 0; try++ {
			verdicts := race.RunOnKubelets(t, cluster, fmt.Sprint("without-", strings.ToLower(string(need)), try), need)
			t.Logf("without the guard: %v", verdicts)
			failed = verdicts[string(need)]
		}
		if failed == 0 {
			t.Errorf("no pod failed with %s, so the race under the guard shows nothing", need)
		}
	}
	cluster.InstallGuard(t, "strict")
	for _, need := range needs {
		verdicts := race.RunOnKubelets(t, cluster, "with-"+strings.ToLower(string(need)), need)
		if want := map[string]int{harness.Admitted: race.KubeletRoom}; !maps.Equal(verdicts, want) {
			t.Errorf("under the guard the verdicts are %v, want %v", verdicts, want)
		}
	}
}
