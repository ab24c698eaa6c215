package harness

import (
	"errors"
	"strings"
)

// InstallGuard applies artifacts/guard/MODE, and waits until kube-apiserver calls the route of that mode.
func (c *Cluster) InstallGuard(t T, mode string) {
	t.Helper()
	c.Admin.Kubectl(t, "apply", "-k", Path(t, "artifacts/guard/"+mode))
	want := "denied the request"
	if mode == "audit" {
		want = "berth would refuse"
	}
	c.awaitGuard(t, func(answer string) bool { return strings.Contains(answer, want) })
}

// RemoveGuard undoes InstallGuard.
func (c *Cluster) RemoveGuard(t T) {
	t.Helper()
	c.Admin.Kubectl(t, "delete", "validatingwebhookconfiguration", "berth-guard", "--ignore-not-found")
	c.awaitGuard(t, func(answer string) bool { return !strings.Contains(answer, "berth") })
}

// awaitGuard repeats a dry run that every mode objects to.
func (c *Cluster) awaitGuard(t T, done func(answer string) bool) {
	t.Helper()
	const binding = `{"apiVersion":"v1","kind":"Binding","metadata":{"name":"no-such-pod"},"target":{"name":"any"}}`
	Eventually(t, "the guard's mode to take effect", func() error {
		if answer := c.Admin.TryKubectl(t, binding, "create", "--dry-run=server", "--validate=false", "-f",
			"-").Stderr; !done(answer) {
			return errors.New(answer)
		}
		return nil
	})
}
