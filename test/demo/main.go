// Command demo races two stock kube-schedulers on a real control plane, without berth and under its guard.
// The schedulers are the same each time, and know nothing of berth. If kubemark is built, there is one more race,
// which kubelets judge.
package main

import (
	"fmt"
	"os"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/race"
)

func main() {
	os.Exit(harness.Run(func(t harness.T) int {
		if !harness.AtHand(t, "kubemark") {
			return demo(t, false)
		}
		return harness.RunIsolated(harness.KubeletPrograms, func(t harness.T) int { return demo(t, true) })
	}))
}

func demo(t harness.T, withKubelets bool) int {
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	fmt.Printf("Kubernetes 1.%d, two stock kube-schedulers, %d one-CPU pods, %d nodes of %d CPUs: room for %d.\n\n",
		cluster.Minor(t), race.Pods, race.Nodes, race.CPUsPerNode, race.Room)
	show("Without berth:", race.Run(t, cluster, race.Options{Name: "without"}))

	cluster.InstallBerth(t, harness.InstallOptions{})
	cluster.InstallGuard(t, "audit")
	show("Under audit:", race.Run(t, cluster, race.Options{Name: "scheduler"}))
	harness.Build(t, "./cmd/kubectl-berth")
	fmt.Printf("\n$ kubectl berth audit\n%s\n", cluster.Admin.Kubectl(t, "berth", "audit"))
	cluster.InstallGuard(t, "enforce")
	with := race.Run(t, cluster, race.Options{Name: "with"})
	show("Under enforce:", with)
	if with.Bound != race.Room || with.Overfilled != nil || withKubelets && !raceOnKubelets(t, cluster) {
		return 1
	}
	return 0
}

func show(title string, result race.Result) {
	fmt.Printf("%-15s %d pods bound, %d of %d nodes overfilled\n", title, result.Bound, len(result.Overfilled), race.Nodes)
}

// raceOnKubelets reports whether the kubelets failed no pod under the guard.
func raceOnKubelets(t harness.T, cluster *harness.Cluster) bool {
	fmt.Printf("\nAgain with %d real kubelets, and %d pods for %d places.\n\n", race.Kubelets, race.KubeletPods,
		race.KubeletRoom)
	run := func(title, name string) (failed int) {
		verdicts := race.RunOnKubelets(t, cluster, name, race.EighthOfCPU)
		failed = verdicts[string(race.EighthOfCPU)]
		fmt.Printf("%-15s %d pods admitted, %d failed with %s\n", title, verdicts[harness.Admitted], failed, race.EighthOfCPU)
		return failed
	}
	race.StartKubelets(t, cluster)
	cluster.RemoveGuard(t)
	run("Without berth:", "kubelets-without")
	cluster.InstallGuard(t, "enforce")
	return run("Under enforce:", "kubelets-with") == 0
}
