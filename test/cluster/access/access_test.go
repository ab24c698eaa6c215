// Package access_test checks what an aggregated berth leaves to its cluster: who may do what, and admission.
package access_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

var (
	cluster *harness.Cluster
	berth   *harness.Berth
)

func TestMain(m *testing.M) {
	os.Exit(harness.Run(func(t harness.T) int {
		cluster = harness.StartCluster(t, harness.ClusterOptions{})
		berth = cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
		cluster.Admin.KubectlIn(t, object("Host", "metadata: {name: h}"), "create", "-f", "-")
		return m.Run()
	}))
}

func object(kind, fields string) string {
	return fmt.Sprintf("{apiVersion: berth.dev/v1alpha1, kind: %s, %s}", kind, fields)
}

// userWith returns a user who has only the given rules, in a new namespace of the same name.
func userWith(t *testing.T, name string, rules ...string) *harness.User {
	t.Helper()
	berth.ShowLogOnFailure(t)
	cluster.Admin.KubectlIn(t, fmt.Sprintf(`
---
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r, namespace: %[1]s}, rules: [%[2]s]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: r, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %[1]s}]
`, name, strings.Join(rules, ", ")), "create", "-f", "-")
	user := cluster.User(t, name)
	harness.Eventually(t, "the role to take effect", func() error {
		return mentions(user.TryKubectl(t, "", "auth", "can-i", "--list", "-n", name), "berth.dev")
	})
	return user
}

func may(verbs, resource string) string {
	return fmt.Sprintf("{apiGroups: [berth.dev], verbs: [%s], resources: [%s]}", verbs, resource)
}

func mentions(result harness.Result, text string) error {
	if output := result.Stdout + result.Stderr; !strings.Contains(output, text) {
		return errors.New("no " + text + " in: " + output)
	}
	return nil
}

// send gives kubectl a manifest, and checks what it prints.
func send(t *testing.T, user *harness.User, manifest, want string, args ...string) {
	t.Helper()
	if err := mentions(user.TryKubectl(t, "---\n"+manifest, append(args, "-f", "-")...), want); err != nil {
		t.Error(err)
	}
}

func TestAPodWithAHostNeedsTheRightToBind(t *testing.T) {
	placed := func(name string) string { return object("Pod", "metadata: {name: "+name+"}, spec: {host: h}") }
	tenant := userWith(t, "tenant", may("create, patch, get", "pods"))
	const refusal = "needs the right to create pods/binding"
	send(t, tenant, object("Pod", "metadata: {name: free}"), "created", "create", "-n", "tenant")
	send(t, tenant, placed("p"), refusal, "create", "-n", "tenant")
	send(t, tenant, placed("p"), refusal, "create", "-n", "tenant", "--dry-run=server")
	send(t, tenant, placed("p"), refusal, "apply", "-n", "tenant", "--server-side")

	placer := userWith(t, "placer", may("create, patch, get", "pods"),
		"{apiGroups: [berth.dev], verbs: [create], resources: [pods/binding], resourceNames: [a, b]}")
	send(t, placer, placed("a"), "phase: Bound", "create", "-n", "placer", "-o", "yaml")
	send(t, placer, placed("b"), "phase: Bound", "apply", "-n", "placer", "-o", "yaml", "--server-side")
	send(t, placer, placed("c"), refusal, "create", "-n", "placer")
}

// These users may not list CRDs, which kubectl would do for a kind whose fields the server did not say it checks.
func TestEachWayToBindNeedsOnlyItsOwnRight(t *testing.T) {
	const entry = "metadata: {name: p}, target: {name: h}"
	ways := map[string]struct{ resource, manifest string }{
		"single": {"bindings", object("Binding", entry)},
		"gang":   {"bindingsets", object("BindingSet", "metadata: {name: s}, bindings: [{"+entry+"}]")},
	}
	for name, own := range ways {
		user := userWith(t, name, may("create", own.resource+", pods"))
		send(t, user, object("Pod", "metadata: {name: p}"), "created", "create", "-n", name)
		send(t, user, strings.Replace(own.manifest, "target", "targit", 1), "strict decoding error", "create", "-n", name)
		for _, way := range ways {
			want := "Forbidden"
			if way == own {
				want = "result: Bound"
			}
			send(t, user, way.manifest, want, "create", "-n", name, "-o", "yaml")
		}
	}
}

func TestTheClustersAdmissionCoversEveryWrite(t *testing.T) {
	berth.ShowLogOnFailure(t)
	admin := cluster.Admin
	send(t, admin, object("Pod", "metadata: {name: p}"), `namespaces "nowhere" not found`, "create", "-n", "nowhere")
	admin.KubectlIn(t, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: banned}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [berth.dev], apiVersions: ["*"], operations: [CREATE], resources: ["*/*"]}]
  validations: [{expression: "object.metadata.name != 'banned'", message: that name is banned}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: banned}
spec: {policyName: banned, validationActions: [Deny]}
`, "create", "-f", "-")
	const entry, denial = "metadata: {name: banned}, target: {name: h}", "that name is banned"
	harness.Eventually(t, "the policy to take effect", func() error {
		return mentions(admin.TryKubectl(t, "---\n"+object("Binding", entry), "create", "-f", "-"), denial)
	})
	send(t, admin, object("BindingSet", "metadata: {name: banned}, bindings: [{"+entry+"}]"), denial, "create")
	send(t, admin, object("Claim", "metadata: {name: banned}, spec: {pool: p}"), denial, "create")
	send(t, admin, object("Pod", "metadata: {name: banned}, spec: {host: h}"), denial, "apply", "--server-side")
	send(t, admin, object("Pod", "metadata: {name: allowed}, spec: {host: h}"), "serverside-applied", "apply", "--server-side")
	const path = "/apis/berth.dev/v1alpha1/namespaces/default/"
	harness.Must(t, mentions(admin.TryKubectl(t, `{"metadata":{"name":"banned"},"target":{"name":"h"}}`, "create", "--raw", path+"pods/banned/binding", "-f", "-"), denial))
	harness.Must(t, mentions(admin.TryKubectl(t, `{}`, "create", "--raw", path+"claims/banned/renew", "-f", "-"), denial))
}

func TestEventsGoToTheCluster(t *testing.T) {
	berth.ShowLogOnFailure(t)
	send(t, cluster.Admin, object("Pod", "metadata: {name: lost}, spec: {host: gone}"), "created", "create")
	harness.Eventually(t, "the event", func() error {
		return mentions(cluster.Admin.TryKubectl(t, "", "get", "events", "--field-selector=involvedObject.name=lost"), "HostNotFound")
	})
}

func TestStrangersAreRefused(t *testing.T) {
	stranger := cluster.User(t, "stranger").At(t, berth.URL)
	for name, config := range map[string]*rest.Config{"without rights": stranger.Config, "anonymous": rest.AnonymousClientConfig(stranger.Config)} {
		if err := harness.Probe(config, "/apis/berth.dev/v1alpha1/hosts/h"); !strings.Contains(fmt.Sprint(err), "403") {
			t.Errorf("%s: want 403, got %v", name, err)
		}
	}
}
