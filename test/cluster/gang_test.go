package cluster_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/test/internal/harness"
)

func TestTheGangsPage(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(2, "1", func(n *corev1.Node) { n.Status.Allocatable["nvidia.com/gpu"] = resource.MustParse("2") })
	script := "cd \"$0\"\n"
	page := must(os.ReadFile(harness.Path(t, "docs/gangs.md")))(t)
	// There is no registry here. test/node runs make deploy itself.
	page = regexp.MustCompile(`make deploy .*WITH=`).ReplaceAll(page, []byte("kubectl apply -k artifacts/"))
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		script += string(block[1])
	}
	script += harness.Documented(t, "gang-scheduling.md", "Preemption", 0)
	result := s.Admin.Exec(t, "", "sh", "-ec", script, harness.Path(t, "."))
	expect(t, "the exit code of "+result.Stdout+result.Stderr, result.Code, 0)
	expect(t, "the pods on each node",
		[]int{strings.Count(result.Stdout, s.global("n0")), strings.Count(result.Stdout, s.global("n1"))}, []int{2, 2})
}

func TestOneOfTwoJobsStartsWhole(t *testing.T) {
	s := parallelGangSite(t)
	s.addJob("a", 6)
	s.addJob("b", 6)
	s.awaitStanding("b", "Unschedulable", 6)
	s.addNodes(2, "4")
	s.awaitStanding("a", "placed", 6)
	waiter := s.members("b")[0].Name
	eventually(t, "the message", func() string { return s.scheduledCondition(waiter) },
		"there is not yet room for all 6 pods of the gang")
	expect(t, "the second", s.standing("b"), standing{"Unschedulable": 6})
	s.awaitEvent(s.members("a")[0].Name, "Scheduled")
	s.finish("a")
	s.awaitStanding("b", "placed", 6)
}

func TestGangsAreWholeOrAbsentBesideOtherSchedulers(t *testing.T) {
	// The gangs alone want more than there is, so one waits even if they all outrun the other scheduler.
	const nodes, jobs, singles = 20, 14, 40
	s := gangSite(t)
	rival := s.StartGangScheduler(t, "--leader-elect=false")
	s.StartExampleScheduler(t, harness.SchedulerOptions{Name: s.ns})
	for i := range jobs {
		s.addJob(fmt.Sprint("j", i), 6)
	}
	for i := range singles {
		s.addPod(fmt.Sprint("single-", i), "1", s.scheduled)
	}
	s.awaitStanding(fmt.Sprint("j", jobs-1), "Unschedulable", 6)
	s.addNodes(nodes, "4")
	eventually(t, "no room for another gang", func() bool {
		placed := 0
		for _, pods := range s.perNode() {
			placed += pods
		}
		return placed > 4*nodes-6
	}, true)
	whole := 0
	for i := range jobs {
		gang := fmt.Sprint("j", i)
		// A gang that is half delivered must have been committed whole.
		if s.standing(gang)["placed"] > 0 {
			for _, pod := range s.members(gang) {
				expect(t, "the phase of "+pod.Name, string(s.record(pod.Name).Status.Phase), "Bound")
			}
			s.awaitStanding(gang, "placed", 6)
			whole++
		}
	}
	expect(t, "the fullest node", slices.Max(slices.Collect(maps.Values(s.perNode()))), 4)
	expect(t, "gangs started, and others wait", whole > 0 && whole < jobs, true)
	contains(t, string(must(s.core.RESTClient().Get().AbsPath("/apis/coordination.k8s.io/v1/leases").DoRaw(s.ctx))(t)),
		"berth-gang-scheduler")
	expect(t, "the rival's exit code", rival.Stop(t), 0)
}

func TestAGangWithADeniedPodEvictsNobody(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(1, "2")
	s.fill("filler", s.global("n0"))
	high := s.addPriority(10)
	s.addMember("denied", "g", "2", high)
	s.awaitStanding("g", "GangIncomplete", 1)
	harness.Build(t, "./cmd/kubectl-berth")
	contains(t, s.kubectl(s.Admin, "", "berth", "why", "denied"), `Its scheduler, "berth-gang", says GangIncomplete: the`)
	lift := s.denyBindings()
	s.addMember("allowed", "g", "2", high)
	s.awaitStanding("g", "GangRefused", 2)
	contains(t, s.scheduledCondition("allowed"), denial)
	expect(t, "the victims", s.terminating(), nil)
	expect(t, "the record", s.state("allowed"), noRecord)

	lift()
	s.awaitTerminating("filler")
	s.awaitStanding("g", "GangCommitted", 2)
	s.deletePod("filler")
	s.awaitStanding("g", "placed", 2)
}

func TestAReplacementGoesBeforeAWaitingGang(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(1, "4")
	s.addJob("running", 3)
	s.awaitStanding("running", "placed", 3)
	s.addJob("waiting", 2)
	s.awaitStanding("waiting", "Unschedulable", 2)
	s.deletePod(s.members("running")[0].Name)
	s.awaitStanding("running", "placed", 3)
	expect(t, "the waiting gang's placed pods", s.standing("waiting")["placed"], 0)
}

func TestAGangPreemptsOnlyIfItThenFits(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(1, "4")
	node, middle, high := s.global("n0"), s.addPriority(10), s.addPriority(20)
	s.fill("low", node)
	s.fill("middle", node, middle)
	s.fill("high", node, high)
	s.addMember("lone", "lone", "1", high, func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests = cpus("4") })
	s.awaitStanding("lone", "Unschedulable", 1)
	expect(t, "the victims of a gang that would not fit", s.terminating(), nil)
	s.deletePod("lone")

	s.addJob("pair", 2, high)
	s.awaitTerminating("low")
	s.awaitEvent("low", "Preempted")
	s.deletePod("low")
	s.awaitStanding("pair", "placed", 2)
	expect(t, "further victims", s.terminating(), nil)
}

func TestAGangPassesOverAVictimThatMayNotBeEvicted(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(2, "1")
	s.fill("kept", s.global("n0"))
	s.fill("middle", s.global("n1"), s.addPriority(10))
	s.protectKept("DELETE")
	s.addJob("one", 1, s.addPriority(20))
	s.awaitTerminating("middle")
	s.deletePod("middle")
	s.awaitStanding("one", "placed", 1)
}

func TestAServerErrorDoesNotMakeAGangEvictAWorseVictim(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(2, "1")
	s.fill("low", s.global("n0"))
	s.fill("middle", s.global("n1"), s.addPriority(10))
	broken := s.proxy.answer(t, http.MethodDelete, s.podPath("low"), http.StatusInternalServerError)
	s.addMember("one", "g", "1", s.addPriority(20))
	s.awaitStanding("g", "GangRefused", 1)
	contains(t, s.scheduledCondition("one"), "evicting pod "+s.ns+"/low")
	expect(t, "the victims", s.terminating(), nil)
	broken.end()
	s.awaitTerminating("low")
}

func TestAGangPreemptsWhereItsVolumeIs(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(30, "1")
	node := s.global("n7")
	s.fill("low", node)
	s.apply(fmt.Sprintf(`
{apiVersion: v1, kind: PersistentVolume, metadata: {name: SITE}, spec: {capacity: {storage: 1Gi},
  accessModes: [ReadWriteOnce], local: {path: /data}, claimRef: {namespace: SITE, name: data}, nodeAffinity: {required:
    {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: SITE},
  spec: {volumeName: SITE, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, node))
	s.addMember("db", "db", "1", s.addPriority(10), func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
		}}}
	})
	s.awaitTerminating("low")
	s.deletePod("low")
	s.awaitDelivered("db", node)
}

func TestSmallGangsDoNotStarveALargeOne(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(2, "4")
	small := func(i int) string { return fmt.Sprint("small-", i) }
	for i := range 3 {
		s.addJob(small(i), 2)
		s.awaitStanding(small(i), "placed", 2)
	}
	s.addJob("large", 8)
	s.awaitStanding("large", "Unschedulable", 8)
	// For each that ends, another comes that would fit at once.
	for i := range 3 {
		s.addJob(small(3+i), 2)
		eventually(t, "the newcomer to wait", func() bool {
			state := s.standing(small(3 + i))
			return state["GangQueued"]+state["Unschedulable"] == 2
		}, true)
		s.finish(small(i))
	}
	s.awaitStanding("large", "placed", 8)
	s.finish("large")
	s.awaitStanding(small(5), "placed", 2)
}

func TestABadGangSaysWhyAndStopsNoOther(t *testing.T) {
	s := parallelGangSite(t)
	s.addNodes(1, "1")
	problems := map[string][]string{
		`is "two", and must be a number`: {"two"},
		`is "-1", and must be a number`:  {"-1"},
		"is missing":                     {""},
		"disagree on the annotation":     {"2", "3"},
		"at most 1024 pods":              {"1025"},
	}
	s.patchNode(s.global("n0"), `{"spec":{"unschedulable":true}}`)
	for i, problem := range slices.Sorted(maps.Keys(problems)) {
		gang := fmt.Sprint("g", i)
		for j, size := range problems[problem] {
			s.addMember(fmt.Sprint(gang, "-", j), gang, size)
		}
		s.awaitStanding(gang, "GangInvalid", len(problems[problem]))
		contains(t, s.scheduledCondition(gang+"-0"), problem)
		s.awaitEvent(gang+"-0", "FailedScheduling")
	}
	s.addMember("device", "device", "1", func(p *corev1.Pod) {
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
	})
	s.awaitStanding("device", "GangRefused", 1)
	contains(t, s.scheduledCondition("device"), `resourceclaim "gpu"`)
	s.patchNode(s.global("n0"), `{"spec":{"unschedulable":false}}`)
	s.addMember("good", "good", " 1 ")
	s.awaitStanding("good", "placed", 1)
}

func TestTheGangSchedulerHonoursWhatBerthChecks(t *testing.T) {
	s := parallelGangSite(t)
	for i, rack := range []string{"a", "a", "b", "b", "b", "c", "c", "c", "c"} {
		s.addNode(fmt.Sprint(rack, i), "4", s.schedulable, func(n *corev1.Node) { n.Labels["rack"] = rack })
	}
	nodesOf := func(gang string) (nodes []string) {
		for _, pod := range s.members(gang) {
			nodes = append(nodes, strings.TrimPrefix(pod.Spec.NodeName, s.ns+"-"))
		}
		return slices.Sorted(slices.Values(nodes))
	}
	inOneRack := func(p *corev1.Pod) { p.Annotations = map[string]string{"berth.dev/gang-topology": "rack"} }
	s.addJob("apart", 3, labelled(s.global("apart")), avoiding(s.global("apart")), inOneRack)
	s.awaitStanding("apart", "placed", 3)
	expect(t, "the tightest rack that fits", nodesOf("apart"), []string{"b2", "b3", "b4"})

	// This one also avoids the pods of the other gang.
	s.addJob("shy", 3, labelled(s.global("shy")), inOneRack, func(p *corev1.Pod) {
		avoiding(s.global("apart"))(p)
		terms := &p.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, termFor(s.global("shy"), corev1.LabelHostname)...)
	})
	s.awaitStanding("shy", "placed", 3)
	expect(t, "its rack", strings.Count(strings.Join(nodesOf("shy"), ""), "c"), 3)
	expect(t, "commits are counted", s.gangs.Health.Metrics(t)[`berth_gang_commits_total{result="Bound"}`] > 1, true)
}
