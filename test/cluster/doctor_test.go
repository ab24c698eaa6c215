package cluster_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

var doctorProblem = regexp.MustCompile(`(?m)^PROBLEM +(\S+).*\n(?: +- .*\n)* +To mend: .+$`)

// awaitDoctor waits until doctor finds exactly these checks wrong, each with a remedy, and prints these words.
func awaitDoctor(t *testing.T, user *harness.User, wrong string, words ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("doctor to find [%s] wrong and say %q", wrong, words), func() error {
		result := user.TryKubectl(t, "", "berth", "doctor", "--stuck-after=1s")
		var found []string
		for _, match := range doctorProblem.FindAllStringSubmatch(result.Stdout, -1) {
			found = append(found, match[1])
		}
		lacks := func(word string) bool { return !strings.Contains(result.Stdout, word) }
		if strings.Join(found, " ") != wrong || result.Code != min(len(found), 1) || slices.ContainsFunc(words, lacks) {
			return fmt.Errorf("%+v", result)
		}
		return nil
	})
}

// TestDoctor breaks one thing at a time, and mends it as doctor says.
func TestDoctor(t *testing.T) {
	t.Parallel()
	harness.Build(t, "./cmd/kubectl-berth")
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	admin := cluster.Admin
	awaitDoctor(t, admin, "APIService", "does not exist")
	in := cluster.InstallBerth(t, harness.InstallOptions{})
	awaitDoctor(t, admin, "", "berth is ready", "off:", "may not preempt")
	awaitDoctor(t, cluster.User(t, "nobody"), "", "skipped  rights", "ok       version", "readiness   you may not get")

	commit := strings.TrimSpace(admin.Exec(t, "", harness.Build(t, "./cmd/berth"), "--version").Stdout)
	commit = strings.TrimPrefix(commit, "berth ")
	expect(t, "the versions", admin.Kubectl(t, "berth", "version"), "Client: "+commit+"\nServer: "+commit+"\n")
	other := filepath.Join(t.TempDir(), "kubectl-berth")
	harness.Go(t, "build", "-ldflags=-s -X berth.dev/berth/internal/version.version=v9.9.9", "-o", other,
		"./cmd/kubectl-berth")
	skewed := admin.Exec(t, "", other, "doctor")
	contains(t, doctorProblem.FindString(skewed.Stdout), "this plugin v9.9.9")
	expect(t, "the exit code", skewed.Code, 1)

	admin.Kubectl(t, "delete", "rolebinding", "berth:authentication-reader", "--namespace=kube-system")
	admin.Kubectl(t, "patch", "clusterrole", "berth:server", "--type=json", `--patch=[{"op":"remove","path":"/rules/0"}]`)
	admin.Kubectl(t, "create", "secret", "generic", "berth-serving-ca", "--namespace="+harness.Namespace)
	admin.Kubectl(t, "delete", "rolebinding", "berth:serving-ca", "--namespace="+harness.Namespace)
	awaitDoctor(t, admin, "rights", "get configmaps", "update secrets", "create tokenreviews.authentication.k8s.io")
	admin.Kubectl(t, "apply", "-f", harness.Path(t, "artifacts/base/rbac"))

	admin.KubectlIn(t, unreadyMember, "create", "-f", "-")
	awaitDoctor(t, admin, "pods", "berth-etcd-1 is Pending")
	admin.KubectlIn(t, unreadyMember, "delete", "-f", "-")

	s := &site{plane: &plane{Cluster: cluster}, t: t, ctx: t.Context(), ns: "default", core: cluster.Client.CoreV1()}
	s.berth = s.as(admin)
	node := s.addNode("n", "1")
	s.bindAround(s.addPod("large", "2").Name, node)
	awaitDoctor(t, admin, "hosts", node+" has 1 cpu, and its pods request 2")
	s.deletePod("large")

	// A preemptor and its victim both count on the node, and that is no fault.
	admin.Kubectl(t, "apply", "-k", harness.Path(t, "artifacts/preemption"))
	s.bindAround(s.addPod("victim", "1").Name, node)
	s.addPod("urgent", "1", s.addPriority(10))
	eventually(t, "the preemption", func() string {
		return outcome(s.tryBind("urgent", node, func(b *api.Binding) { b.Victims = []api.Victim{{Name: "victim"}} }))
	}, "ok")
	eventually(t, "the node's CPUs in use", func() string {
		return admin.Kubectl(t, "get", "bhost", node, "--output=jsonpath={.status.allocated.cpu}")
	}, "2")
	awaitDoctor(t, admin, "deliveries", "none is overfilled")
	s.deletePod("urgent")
	s.deletePod("victim")

	admin.KubectlIn(t, gpuHost, "create", "-f", "-")
	admin.Kubectl(t, "patch", "bhost", "gpu", "--type=merge", `--patch={"spec":{"allocatable":null}}`)
	awaitDoctor(t, admin, "hosts", "gpu has 0 example.com/gpu, and its pods request 1")
	admin.KubectlIn(t, gpuHost, "delete", "-f", "-")

	s.addClasses()
	s.addUser("web", dynamic)
	s.awaitOutcome("web", node, "ok")
	s.bind("web", node)
	awaitDoctor(t, admin, "deliveries", "default/web on "+node+" is Pending")
	admin.Kubectl(t, "delete", "bpod", "web")

	s.apply(stalledPool)
	awaitDoctor(t, admin, "pools", "full: MaxSize")
	admin.Kubectl(t, "patch", "bpool", "full", "--type=merge", `--patch={"spec":{"maxSize":2}}`)

	for _, mode := range []string{"audit", "strict", "enforce"} {
		cluster.InstallGuard(t, mode)
		awaitDoctor(t, admin, "", mode+", and calls reach it")
	}
	admin.Kubectl(t, "patch", "validatingwebhookconfiguration", "berth-guard", "--type=json",
		`--patch=[{"op":"replace","path":"/webhooks/0/clientConfig/service/name","value":"missing"}]`)
	awaitDoctor(t, admin, "guard", "bindings go unchecked")
	cluster.RemoveGuard(t)

	in.Etcd.Kill()
	awaitDoctor(t, admin, "readiness", "not ready: etcd", "mend readiness first")
	in.Replicas[0].Kill()
	admin.Kubectl(t, "apply", "-k", harness.Path(t, "artifacts/guard/strict"))
	awaitDoctor(t, admin, "APIService guard", "no pod can be bound")
}

const unreadyMember = `
apiVersion: v1
kind: Pod
metadata: {name: berth-etcd-1, namespace: berth-system, labels: {app.kubernetes.io/name: berth-etcd}}
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
  - {name: etcd, image: berth, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
`

const stalledPool = `
apiVersion: berth.dev/v1alpha1
kind: Pool
metadata: {name: full}
spec: {namespaces: ["*"], size: 1, maxSize: 1}
---
apiVersion: berth.dev/v1alpha1
kind: Claim
metadata: {name: first}
spec: {pool: full}
---
apiVersion: berth.dev/v1alpha1
kind: Claim
metadata: {name: second}
spec: {pool: full}
`

const gpuHost = `
{apiVersion: berth.dev/v1alpha1, kind: Host, metadata: {name: gpu}, spec: {allocatable: {example.com/gpu: 1}}}
---
{apiVersion: berth.dev/v1alpha1, kind: Pod, metadata: {name: gpu}, spec: {host: gpu, requests: {example.com/gpu: 1}}}
`
