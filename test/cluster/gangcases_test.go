package cluster_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

func askingFor(name corev1.ResourceName, amount string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		list := corev1.ResourceList{name: resource.MustParse(amount)}
		p.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: list, Limits: list}
	}
}

func controlledBy(kind string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: kind, Name: "owner", UID: "owner", Controller: new(true)},
		}
	}
}

func TestAGangOfMixedSizesFillsTwoNodes(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(2, "1", func(n *corev1.Node) { n.Status.Allocatable["nvidia.com/gpu"] = resource.MustParse("4") })
	for i, gpus := range []string{"1", "1", "3", "3"} {
		s.addMember(fmt.Sprint("p", i), "g", "4", askingFor("nvidia.com/gpu", gpus))
	}
	s.awaitStanding("g", "placed", 4)
}

func TestAGangDoesNotWaitForAPodThatNeverEnds(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(2, "4")
	s.fill("server", s.global("n0"), askingFor("cpu", "100m"), controlledBy("ReplicaSet"))
	s.addJob("large", 2, askingFor("cpu", "4"))
	s.awaitStanding("large", "Unschedulable", 2)
	s.addJob("small", 1)
	s.awaitStanding("small", "placed", 1)
}

func TestAPodJoinsAGangThatRuns(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(1, "3")
	for _, name := range []string{"a", "b"} {
		s.addMember(name, "g", "2")
	}
	s.awaitStanding("g", "placed", 2)
	s.addMember("c", "g", "2")
	s.awaitStanding("g", "placed", 3)

	s.addJob("urgent", 1, s.addPriority(10))
	s.awaitTerminating("c")
}

func TestGroupsOfALeaderWorkerSetStartWhole(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(4, "1")
	for index := range 2 {
		for group := range 4 {
			s.addPod(fmt.Sprint("g", group, "-", index), "1", s.ganged, func(p *corev1.Pod) {
				p.Labels = map[string]string{
					"job-name": fmt.Sprint("g", group), "leaderworkerset.sigs.k8s.io/group-key": fmt.Sprint("key", group),
					"leaderworkerset.sigs.k8s.io/worker-index": fmt.Sprint(index),
				}
				p.Annotations = map[string]string{"leaderworkerset.sigs.k8s.io/size": "2"}
			})
		}
	}
	eventually(t, "the placed pods of each group", func() (counts []int) {
		for group := range 4 {
			counts = append(counts, s.standing(fmt.Sprint("g", group))["placed"])
		}
		return slices.Sorted(slices.Values(counts))
	}, []int{0, 0, 2, 2})
}

func TestJobsThatSplitAQuotaRunInTurn(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(2, "8")
	// The first Job gets 3 pods, and is then held to those, so that the second gets the other 5.
	s.setQuota(3)
	s.addJob("a", 8)
	s.awaitStanding("a", "GangIncomplete", 3)
	s.denyPodsOf("a")
	s.setQuota(8)
	s.addJob("b", 8)
	s.awaitSuspensionFor("a")
	s.Admin.Kubectl(t, "delete", "validatingadmissionpolicybinding", s.ns)
	s.awaitJobPlaced("a", 8)
	s.finish("a")
	s.awaitJobPlaced("b", 8)
	expect(t, "the failures of the Job that was suspended",
		must(s.Client.BatchV1().Jobs(s.ns).Get(s.ctx, "b", metav1.GetOptions{}))(t).Status.Failed, 0)
}

func TestAJobThatRunsGetsItsShareOfAQuotaBack(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(1, "8")
	s.setQuota(2)
	s.addJob("a", 2)
	s.awaitStanding("a", "placed", 2)
	s.denyPodsOf("a")
	s.deletePod(s.members("a")[0].Name)
	s.addJob("b", 2)
	s.awaitSuspensionFor("a")
	s.Admin.Kubectl(t, "delete", "validatingadmissionpolicybinding", s.ns)
	s.awaitJobPlaced("a", 2)
}

func (s *site) setQuota(cpu int) {
	const quota = "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {cpu: %d}}}"
	s.Admin.KubectlIn(s.t, fmt.Sprintf(quota, cpu), "apply", "-n", s.ns, "-f", "-")
	s.Admin.Kubectl(s.t, "wait", "-n", s.ns, "quota/team", fmt.Sprint("--for=jsonpath={.status.hard.cpu}=", cpu))
}

func (s *site) denyPodsOf(job string) {
	s.apply(policy("", "pods", "!object.metadata.name.startsWith('"+job+"-')"))
	eventually(s.t, "the policy to deny", func() bool {
		_, err := s.core.Pods(s.ns).Create(s.ctx, aCorePod(job+"-probe", "0"), dryRun)
		return err != nil && strings.Contains(err.Error(), denial)
	}, true)
}

func (s *site) awaitSuspensionFor(job string) {
	s.t.Helper()
	eventually(s.t, "the event", func() string {
		return s.Admin.Kubectl(s.t, "get", "events", "-n", s.ns, "--field-selector=reason=GangSuspended",
			"-o=jsonpath={.items[0:1].message}", "--allow-missing-template-keys", "--ignore-not-found")
	}, "Suspended until Job "+job+" has all its pods, because ResourceQuota team cannot hold both")
}

// awaitJobPlaced does not wait out the Job controller's pause after a pod was denied, which grows to a minute. A
// change to the Job's spec ends that.
func (s *site) awaitJobPlaced(name string, pods int) {
	s.t.Helper()
	limit := 100
	eventually(s.t, "the placed pods of "+name, func() int {
		limit++
		s.Admin.Kubectl(s.t, "patch", "job", name, "-n", s.ns, fmt.Sprintf(`-p={"spec":{"backoffLimit":%d}}`, limit))
		return s.standing(name)["placed"]
	}, pods)
}

func TestAGangNeverPreemptsADaemon(t *testing.T) {
	s := parallelGangSite(t)
	node := s.addNode("large", "3", s.schedulable)
	s.addNode("small", "1", s.schedulable)
	s.fill("web", node, controlledBy("ReplicaSet"))
	s.fill("daemon", node, controlledBy("DaemonSet"))
	s.addJob("urgent", 1, s.addPriority(10), askingFor("cpu", "2"))
	s.awaitTerminating("web")
	s.deletePod("web")
	s.awaitStanding("urgent", "placed", 1)
}

func TestAGangIsEvictedWithItsNewReplacements(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(1, "4")
	for i := range 8 {
		s.addMember(fmt.Sprint("wide-", i), "wide", "8", func(p *corev1.Pod) {
			if i < 4 {
				p.Spec.NodeName = s.global("n0")
			}
		})
	}
	s.addJob("urgent", 2, s.addPriority(10), askingFor("cpu", "4"))
	s.awaitStanding("urgent", "Unschedulable", 2)
	expect(t, "the victims so far", s.terminating(), nil)
	s.addNode("new", "8", s.schedulable)
	s.awaitStanding("urgent", "GangCommitted", 2)
	eventually(t, "what is left of the gang", func() standing { return s.standing("wide") }, standing{})
}

func TestAGangPreemptsForAHostPort(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(1, "4")
	listening := func(p *corev1.Pod) {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 1, HostPort: 80}}
	}
	s.fill("bystander", s.global("n0"))
	s.fill("listener", s.global("n0"), listening)
	s.addJob("urgent", 1, s.addPriority(10), listening)
	s.awaitTerminating("listener")
	s.deletePod("listener")
	s.awaitStanding("urgent", "placed", 1)
}

func TestAGangsVolumesAreMatchedTogether(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(3, "4")
	manifest := `---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: SITE}, provisioner: kubernetes.io/no-provisioner,
  volumeBindingMode: WaitForFirstConsumer}`
	for _, i := range []int{1, 2} {
		manifest += fmt.Sprintf(`
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: SITE-%[1]d}, spec: {capacity: {storage: 1Gi},
  storageClassName: SITE, accessModes: [ReadWriteOnce], local: {path: /data}, nodeAffinity: {required:
    {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [SITE-n%[1]d]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: p%[1]d},
  spec: {storageClassName: SITE, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, i)
	}
	s.apply(manifest)
	for _, name := range []string{"p1", "p2"} {
		s.addMember(name, "g", "2", func(p *corev1.Pod) {
			p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
			}}}
		})
	}
	s.awaitStanding("g", "placed", 2)
	expect(t, "their nodes", slices.Sorted(maps.Keys(s.perNode())), []string{s.global("n1"), s.global("n2")})
}

func TestKubectlBerthGangs(t *testing.T) {
	s := parallelGangSite(t)
	harness.Build(t, "./cmd/kubectl-berth")
	s.addNodes(1, "2")
	s.addJob("runs", 2)
	s.awaitStanding("runs", "placed", 2)
	s.addJob("older", 2)
	s.addJob("urgent", 1, s.addPriority(10), askingFor("cpu", "3"))
	s.addMember("lone", "half", "2")
	s.awaitStanding("older", "Unschedulable", 2)
	s.awaitStanding("urgent", "Unschedulable", 1)
	s.awaitStanding("half", "GangIncomplete", 1)

	s.Admin.Kubectl(t, "create", "role", "reader", "-n", s.ns, "--verb=list", "--resource=pods,jobs")
	s.Admin.Kubectl(t, "create", "rolebinding", "reader", "-n", s.ns, "--role=reader", "--user="+s.ns)
	tenant := s.User(t, s.ns)
	eventually(t, "the table", func() (rows []string) {
		for line := range strings.Lines(tenant.TryKubectl(t, "", "berth", "gangs", "-n", s.ns).Stdout) {
			rows = append(rows, strings.Join(slices.Delete(strings.Fields(line), 5, 6), " "))
		}
		return rows
	}, []string{
		"NAME KIND PODS MINIMUM PRIORITY QUEUE STATUS WHY",
		"urgent Job 0/1 1 10 1 Unschedulable there would be no room for all 1 pods of the gang even if the nodes that they " +
			"may use were empty",
		"older Job 0/2 2 0 2 Unschedulable there is not yet room for all 2 pods of the gang",
		"half Label 0/1 2 0 - GangIncomplete the gang has 1 of its 2 pods",
		"runs Job 2/2 2 0 - Placed",
	})
	contains(t, tenant.TryKubectl(t, "", "berth", "gangs", "-A").Stderr, "forbidden")

	watch := s.Admin.StartKubectl(t, "berth", "gangs", "-A", "-w")
	shows := func(words string) func() bool {
		return func() bool { return strings.Contains(strings.Join(strings.Fields(watch.Log()), " "), s.ns+" "+words) }
	}
	eventually(t, "the first list", shows("older Job 0/2"), true)
	s.finish("runs")
	eventually(t, "the change", shows("older Job 2/2"), true)
	eventually(t, "the end of a gang", shows("runs Job 0/0"), true)
}
