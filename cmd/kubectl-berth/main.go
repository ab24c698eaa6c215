// Kubectl-berth is the kubectl plugin for berth. Put it on PATH and run "kubectl berth".
package main

import (
	"os"

	"berth.dev/berth/internal/plugin"
)

func main() {
	os.Exit(plugin.Main(os.Args))
}
