package cluster_test

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/race"
)

// ownSite is on a cluster of its own, with one replica.
func ownSite(t *testing.T, mode string) *site {
	harness.Build(t, "./cmd/kubectl-berth")
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	installed := cluster.InstallBerth(t, harness.InstallOptions{})
	cluster.InstallGuard(t, mode)
	return newSiteOn(t, &plane{Cluster: cluster, store: installed.Etcd, replicas: slices.Repeat(installed.Replicas, 2)})
}

func (s *site) restartBerth() {
	s.replicas[0].Restart(s.t)
	s.WaitForBerth(s.t)
}

// It is not parallel: under audit, kube-apiserver waits only four seconds for berth.
func TestFromAuditToEnforceByTheCommandsAdvice(t *testing.T) {
	s := ownSite(t, "audit")
	audit := func(code int) string {
		result := s.Admin.TryKubectl(t, "", "berth", "audit")
		expect(t, fmt.Sprintf("the exit code of %+v", result), result.Code, code)
		return result.Stdout
	}
	find := func(text, pattern string) string {
		t.Helper()
		found := regexp.MustCompile(pattern).FindString(text)
		if found == "" {
			t.Fatalf("nothing is like %q in:\n%s", pattern, text)
		}
		return found
	}
	node, packed := s.addNode("shared", "1"), 0
	oversubscribe := func() string {
		packed++
		pod := s.addPod(fmt.Sprint("p", packed), "1", func(p *corev1.Pod) { p.Spec.SchedulerName = "packer" })
		return s.coreBind(pod.Name,
			node)
	}
	contains(t, audit(0), "has seen no write")
	expect(t, "the schedulers collided", race.Run(t, s.Cluster, race.Options{Name: "before"}).Overfilled != nil, true)
	find(audit(0), `(?m)^before-\d +150 +[1-9]\d* +0 +before-\d \(\d+\)$`)
	awaitDoctor(t, s.Admin, "hosts", "enforcing would cure the races")

	expect(t, "the oversubscriber", oversubscribe()+oversubscribe()+oversubscribe(), "okokok")
	report := audit(1)
	contains(t, report, "Disagreement: InsufficientResource, 2 writes of packer in namespace "+s.ns)
	contains(t, report, "not safe to enforce")
	expect(t, "an accusation of berth", strings.Contains(report, "probably wrong"), false)

	s.replicas[0].Args = append(s.replicas[0].Args, find(report, `--audit-schedulers=\S+`))
	s.restartBerth()
	report = audit(0)
	contains(t, report, "Exempted: InsufficientResource, 2 writes of packer")
	s.InstallGuard(t, path.Base(find(report, `kubectl apply -k artifacts/guard/enforce`)))

	expect(t, "the race", race.Run(t, s.Cluster, race.Options{Name: "after"}), race.Result{Bound: race.Room})
	expect(t, "the oversubscriber", oversubscribe(), "ok")
	contains(t, audit(0), "The guard enforces, and no disagreement stands")
	awaitDoctor(t, s.Admin, "hosts", "scheduler packer: audit")
	expect(t, "advice to enforce",
		strings.Contains(s.Admin.TryKubectl(t, "", "berth", "doctor").Stdout, "would cure"), false)

	// What kube-scheduler is refused again and again is probably berth's fault.
	s.addPod("stock", "1")
	binding := fmt.Sprintf("{apiVersion: v1, kind: Binding, metadata: {name: stock}, target: {name: %s}}",
		s.addNode("tainted", "1", withGPUTaint))
	s.User(t, "system:kube-scheduler").TryKubectl(t, binding, "create", "--validate=false", "-n", s.ns, "-f", "-")
	report = audit(1)
	contains(t, report, "berth is probably wrong")
	contains(t, report, "kubectl get node "+s.global("tainted"))
	s.Admin.Kubectl(t, strings.Fields(find(report, `label namespace .*`))...)
	audit(0)
}

func TestOneNamespaceCanEnforceUnderAudit(t *testing.T) {
	s := guardedSite(t)
	s.inMode("audit")
	node := s.addNode("n", "1")
	s.addPod("large", "2")
	contains(t, s.kubectl(s.Admin, "", "berth", "why", "large"), `berth has not refused pod "large"`)
	s.Admin.Kubectl(t, "label", "namespace", s.ns, "berth.dev/guard=enforce")
	eventually(t, "the label", func() string { return s.coreBind("large", node, dryRun) }, "InsufficientResource")
	expect(t, "the binding", s.coreBind("large", node), "InsufficientResource")
	s.awaitEvent("large", "BindingRefused")
	first, _, _ := strings.Cut(s.kubectl(s.Admin, "", "berth", "why", "large"), ",")
	expect(t, "the start of why", first, `berth has refused pod "large" 1 time`)
}

func TestWhatPassedUncheckedIsReported(t *testing.T) {
	t.Parallel()
	s := ownSite(t, "enforce")
	berth, node := s.replicas[0], s.addNode("n", "2")
	counts := func() [2]float64 {
		metrics := berth.Metrics(t)
		return [2]float64{metrics["berth_guard_unchecked_total"], metrics["berth_guard_unchecked_violations_total"]}
	}
	expect(t, "a checked binding", s.coreBind(s.addPod("checked", "1").Name, node), "ok")
	s.awaitLanded("checked", node)
	s.addPod("harmless", "0", func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests = nil })
	s.addPod("large", "2")

	berth.Pause()
	hung := s.Admin.TryKubectl(t, "", "berth", "why", "-n", s.ns, "large")
	contains(t, hung.Stdout, "has not refused")
	contains(t, hung.Stderr, "berth hangs")
	berth.Kill()
	expect(t, "while berth is down", s.coreBind("harmless", s.addNode("other", "1"))+s.coreBind("large", node), "okok")
	berth.Start(t)
	s.WaitForBerth(t)

	s.awaitEvent("large", "LandedUnchecked")
	eventually(t, "the unchecked pods, and those that break a constraint", counts, [2]float64{2, 1})
	s.Admin.Kubectl(t, "label", "namespace", s.ns, "berth.dev/guard=Enforced")
	awaitDoctor(t, s.Admin, "overrides unchecked hosts", s.ns+"/large: ", "berth.dev/guard=Enforced")
	s.deletePod("large")
	s.Admin.Kubectl(t, "label", "namespace", s.ns, "berth.dev/guard=enforce", "--overwrite")
	awaitDoctor(t, s.Admin, "", "namespace "+s.ns+": enforce")
}

func TestTheGuardsPage(t *testing.T) {
	t.Parallel()
	s := ownSite(t, "strict")
	node := s.addNode("n", "1")
	s.addPod("large", "2")
	follow := func(heading string, block int, answer string) string {
		script := "cd \"$0\"\n" + harness.Documented(t, "guard.md", heading, block)
		result := s.Admin.Exec(t, "", "sh", "-ec", script, harness.Path(t, "."))
		expect(t, "the exit code of "+result.Stdout+result.Stderr, result.Code, 0)
		eventually(t, "a binding that does not fit", func() string { return s.coreBind("large", node, dryRun) }, answer)
		return result.Stdout
	}
	contains(t, follow("From audit to enforce", 0, "ok"), "has seen no write")
	follow("From audit to enforce", 1, "InsufficientResource")
	follow("In an emergency, switch it off", 0, "ok")
}
