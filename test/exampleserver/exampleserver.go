// Package exampleserver gives a real server to the examples of packages outside test/, which
// cannot import the harness. It is for berth's own tests.
package exampleserver

import (
	"os"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

// Run runs a package's tests with KUBECONFIG naming a standalone berth that has the objects in a
// manifest, and returns the exit code.
func Run(m *testing.M, manifest string) int {
	return harness.Run(func(t harness.T) int {
		server := harness.StartBerth(t, harness.BerthOptions{})
		server.Kubectl(t, "create", "-f", manifest)
		harness.Must(t, os.Setenv("KUBECONFIG", server.Kubeconfig))
		return m.Run()
	})
}
