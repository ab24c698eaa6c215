// Command demo races two stock kube-schedulers on a real control plane, without berth and with it.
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
	with := race.Run(t, cluster, race.Options{Name: "with", Berth: [2]string{cluster.URL, cluster.URL}})
	show("With berth:", with)
	if with != (race.Result{Bound: race.Room}) {
		return 1
	}
	return 0
}

func show(title string, result race.Result) {
	fmt.Printf("%-15s %d pods bound, %d of %d nodes overfilled\n", title, result.Bound, result.Overfilled, race.Nodes)
}
