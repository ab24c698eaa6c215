// Command demo races two stock kube-schedulers on a real control plane, without berth and under its guard.
// The schedulers are the same both times, and know nothing of berth.
package main

import (
	"fmt"
	"os"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/race"
)

func main() { os.Exit(harness.Run(demo)) }

func demo(t harness.T) int {
	fmt.Printf("Two stock kube-schedulers, %d one-CPU pods, %d nodes of %d CPUs: there is room for %d.\n\n",
		race.Pods, race.Nodes, race.CPUsPerNode, race.Room)
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	show("Without berth:", race.Run(t, cluster, race.Options{Name: "without"}))

	cluster.InstallBerth(t, harness.InstallOptions{})
	cluster.InstallGuard(t, "enforce")
	with := race.Run(t, cluster, race.Options{Name: "with"})
	show("With its guard:", with)
	if with.Bound != race.Room || with.Overfilled != nil {
		return 1
	}
	return 0
}

func show(title string, result race.Result) {
	fmt.Printf("%-15s %d pods bound, %d of %d nodes overfilled\n", title, result.Bound, len(result.Overfilled), race.Nodes)
}
