// Kubectl-berth is the kubectl plugin for berth. Put it on PATH and run "kubectl berth".
package main

import (
	"os"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // Take any kubeconfig that kubectl takes.

	"berth.dev/berth/internal/client/plugin"
)

func main() {
	os.Exit(plugin.Main(os.Args))
}
