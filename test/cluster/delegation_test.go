package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// These tests are of what berth's own objects get from the cluster: its rights, its admission and its events.

func object(kind, fields string) string {
	return fmt.Sprintf("---\n{apiVersion: berth.dev/v1alpha1, kind: %s, %s}", kind, fields)
}

func may(verbs, resources string) string {
	return fmt.Sprintf("{apiGroups: [berth.dev], verbs: [%s], resources: [%s]}", verbs, resources)
}

// userWith returns a user who has only the given rules, in the site's namespace.
func (s *site) userWith(name string, rules ...string) *harness.User {
	s.t.Helper()
	s.apply(fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %[1]s}, rules: [%[2]s]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}
subjects: [{kind: User, name: %[1]s}]
`, name, strings.Join(rules, ", ")))
	user := s.User(s.t, name)
	s.awaitOutput(user, "", "berth.dev", "auth", "can-i", "--list")
	return user
}

// kubectl runs in the site's namespace, on the manifest if there is one, and returns all that it printed.
func (s *site) kubectl(user *harness.User, manifest string, args ...string) string {
	s.t.Helper()
	if args = append(args, "--namespace="+s.ns); manifest != "" {
		args = append(args, "--filename=-")
	}
	result := user.TryKubectl(s.t, strings.ReplaceAll(manifest, "SITE", s.ns), args...)
	return result.Stdout + result.Stderr
}

// awaitOutput runs kubectl until its output has some text.
func (s *site) awaitOutput(user *harness.User, manifest, want string, args ...string) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprintf("kubectl %v to print %q", args, want), func() error {
		if output := s.kubectl(user, manifest, args...); !strings.Contains(output, want) {
			return fmt.Errorf("got %s", output)
		}
		return nil
	})
}

var sitesHost = object("Host", "metadata: {name: SITE}")

func TestAPodWithAHostNeedsTheRightToBind(t *testing.T) {
	s := parallelSite(t)
	s.apply(sitesHost)
	placed := func(name string) string { return object("Pod", "metadata: {name: "+name+"}, spec: {host: SITE}") }
	tenant := s.userWith("tenant", may("create, patch, get", "pods"))
	const refusal = "needs the right to create pods/binding"
	contains(t, s.kubectl(tenant, object("Pod", "metadata: {name: free}"), "create"), "created")
	contains(t, s.kubectl(tenant, placed("p"), "create"), refusal)
	contains(t, s.kubectl(tenant, placed("p"), "create", "--dry-run=server"), refusal)
	contains(t, s.kubectl(tenant, placed("p"), "apply", "--server-side"), refusal)

	placer := s.userWith("placer", may("create, patch, get", "pods"),
		"{apiGroups: [berth.dev], verbs: [create], resources: [pods/binding], resourceNames: [a, b]}")
	contains(t, s.kubectl(placer, placed("a"), "create", "-o", "yaml"), "phase: Bound")
	contains(t, s.kubectl(placer, placed("b"), "apply", "-o", "yaml", "--server-side"), "phase: Bound")
	contains(t, s.kubectl(placer, placed("c"), "create"), refusal)
}

// These users may not list CRDs, which kubectl would do for a kind whose fields the server did not say it checks.
func TestEachWayToBindNeedsOnlyItsOwnRight(t *testing.T) {
	t.Parallel()
	const entry = "metadata: {name: p}, target: {name: SITE}"
	ways := map[string]string{
		"bindings":    object("Binding", entry),
		"bindingsets": object("BindingSet", "metadata: {name: s}, bindings: [{"+entry+"}]"),
	}
	for own, manifest := range ways {
		s := newSite(t)
		s.apply(sitesHost + "\n" + object("Pod", "metadata: {name: p}"))
		user := s.userWith(own, may("create", own))
		contains(t, s.kubectl(user, strings.Replace(manifest, "target", "targit", 1), "create"), "strict decoding error")
		for way, manifest := range ways {
			want := "Forbidden"
			if way == own {
				want = "result: Bound"
			}
			contains(t, s.kubectl(user, manifest, "create", "-o", "yaml"), want)
		}
	}
}

func TestTheClustersAdmissionCoversEveryWrite(t *testing.T) {
	s := parallelSite(t)
	admin := s.Admin
	contains(t, admin.TryKubectl(t, object("Pod", "metadata: {name: p}"), "create", "-n", "nowhere", "-f", "-").Stderr,
		`namespaces "nowhere" not found`)
	s.apply(sitesHost + "\n---" + policy(api.GroupName, "*/*", "object.metadata.name != 'denied'"))
	const entry = "metadata: {name: denied}, target: {name: SITE}"
	s.awaitOutput(admin, object("Binding", entry), denial, "create")
	contains(t,
		s.kubectl(admin, object("BindingSet", "metadata: {name: denied}, bindings: [{"+entry+"}]"), "create"), denial)
	contains(t, s.kubectl(admin, object("Claim", "metadata: {name: denied}, spec: {pool: p}"), "create"), denial)
	contains(t,
		s.kubectl(admin, object("Pod", "metadata: {name: denied}, spec: {host: SITE}"), "apply", "--server-side"), denial)
	contains(t,
		s.kubectl(admin, object("Pod", "metadata: {name: allowed}, spec: {host: SITE}"), "apply", "--server-side"),
		"serverside-applied")
	path := "/apis/berth.dev/v1alpha1/namespaces/" + s.ns
	contains(t,
		s.kubectl(admin, `{"metadata":{"name":"denied"},"target":{"name":"h"}}`, "create", "--raw",
			path+"/pods/denied/binding"), denial)
	contains(t, s.kubectl(admin, `{}`, "create", "--raw", path+"/claims/denied/renew"), denial)
}

func TestEventsGoToTheCluster(t *testing.T) {
	s := parallelSite(t)
	s.apply(object("Pod", "metadata: {name: lost}, spec: {host: gone}"))
	s.awaitOutput(s.Admin, "", "HostNotFound", "get", "events", "--field-selector=involvedObject.name=lost")
}

func TestDiscoveryAndOpenAPIComeThroughTheAggregator(t *testing.T) {
	s := parallelSite(t)
	s.awaitOutput(s.Admin, "", "bclaim", "api-resources", "--api-group=berth.dev", "--categories=berth")
	for _, format := range []string{"plaintext", "plaintext-openapiv2"} {
		s.awaitOutput(s.Admin, "", "hostSelector", "explain", "bpod.spec", "--api-version=berth.dev/v1alpha1",
			"--output="+format)
	}
}
