package podgroup

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

type objects struct {
	job   *batchv1.Job
	group *Object
}

func (o objects) Job(string, string) *batchv1.Job     { return o.job }
func (o objects) Object(Kind, string, string) *Object { return o.group }

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return &value
}

func gangOf(members ...*Member) *Gang { return NewGang(IDOf(members[0].Pod), members) }

func TestTheMinimumOfEachKind(t *testing.T) {
	const ofJob = `ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: j, controller: true}]`
	for pod, want := range map[string]string{
		`metadata: {name: p}`:       "Pod p 1 []",
		`metadata: {` + ofJob + `}`: "Job j 7 []",
		`metadata: {labels: {berth.dev/gang: g}, annotations: {berth.dev/gang-size: "2", berth.dev/gang-topology: rack}, ` +
			ofJob + `}`: "Label g 2 [rack]",
		`metadata: {labels: {kueue.x-k8s.io/pod-group-name: g},
  annotations: {kueue.x-k8s.io/pod-group-total-count: "3"}}`: "Kueue g 3 []",
		`metadata: {labels: {leaderworkerset.sigs.k8s.io/group-key: g},
  annotations: {leaderworkerset.sigs.k8s.io/size: "4"}}`: "LeaderWorkerSet g 4 []",
		`metadata: {labels: {scheduling.x-k8s.io/pod-group: g}, ` + ofJob + `}`: "Coscheduling g 5 []",
		`metadata: {annotations: {scheduling.k8s.io/group-name: g}}`:            "Volcano g 5 []",
		`spec: {schedulingGroup: {podGroupName: g}}`:                            "PodGroup g 6 [zone]",
	} {
		g, spec := gangOf(NewMember(parse[corev1.Pod](t, pod), nil)), `{minMember: 5}`
		if g.Kind == Kubernetes {
			spec = `{schedulingPolicy: {gang: {minCount: 6}}, schedulingConstraints: {topology: [{key: zone}]}}`
		}
		group, err := ObjectFrom(parse[unstructured.Unstructured](t, `{kind: PodGroup, spec: `+spec+`}`))
		if err != nil {
			t.Fatal(err)
		}
		terms, err := g.Terms(objects{parse[batchv1.Job](t, `{metadata: {uid: j}, spec: {parallelism: 7}}`), group})
		if got := fmt.Sprint(g.Kind, " ", g.Name, " ", terms.Minimum, " ", terms.Topology); err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", pod, got, err, want)
		}
	}
}

func TestASlipInAGangsDescriptionIsNamed(t *testing.T) {
	for pod, want := range map[string]string{
		`metadata: {labels: {berth.dev/gang: g}}`:                   "berth.dev/gang-size is missing",
		`metadata: {annotations: {berth.dev/gang: g}}`:              "must be a label",
		`metadata: {annotations: {berth.dev/gang-size: "3"}}`:       "but no label berth.dev/gang",
		`metadata: {annotations: {berth.dev/gang-topology: a=b}}`:   "the key of a node label",
		`metadata: {labels: {scheduling.x-k8s.io/pod-group: typo}}`: "PodGroup typo of scheduling.x-k8s.io does not exist",
	} {
		terms, err := gangOf(NewMember(parse[corev1.Pod](t, pod), nil)).Terms(objects{})
		if got := fmt.Sprint(err, terms.Blocked); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", pod, got, want)
		}
	}
}

func TestTheSizeOfAJobsGang(t *testing.T) {
	for job, want := range map[string]int{
		`spec: {}`:                               1,
		`spec: {parallelism: 4, completions: 3}`: 3,
		`{spec: {parallelism: 4, completions: 9}, status: {succeeded: 7}}`:           2,
		`{spec: {parallelism: 4, completions: 6}, status: {failedIndexes: "0,2-4"}}`: 2,
		`{spec: {parallelism: 4}, status: {succeeded: 1}}`:                           0,
	} {
		if got := jobSize(parse[batchv1.Job](t, job), 0); got != want {
			t.Errorf("%s: got %d, want %d", job, got, want)
		}
	}
}

func TestPodsThatSucceededCountOnlyForTheirOwnRun(t *testing.T) {
	// Each pod is its phase or "Waiting", its owner and its commit. The gang's size is 2.
	for name, c := range map[string]struct {
		pods []string
		need int
	}{
		"a replacement":                         {[]string{"Succeeded/job/", "Waiting/job/"}, 1},
		"a later run":                           {[]string{"Succeeded/job/", "Waiting/later/"}, 2},
		"a later run that is short":             {[]string{"Succeeded/job/", "Succeeded/job/", "Running/later/"}, 1},
		"the next wave starts whole":            {[]string{"Succeeded/job/", "Succeeded/job/", "Waiting/job/"}, 2},
		"a peer of another owner":               {[]string{"Succeeded/head/1", "Failed/rest/1", "Waiting/rest/"}, 1},
		"one of an earlier commit":              {[]string{"Succeeded/head/0", "Failed/rest/1", "Waiting/rest/"}, 2},
		"without an owner, for one that failed": {[]string{"Succeeded//1", "Failed//1", "Waiting//"}, 1},
		"and not otherwise":                     {[]string{"Succeeded//1", "Waiting//"}, 2},
		"one that was bound with a running one": {[]string{"Succeeded//1", "Running//1"}, 0},
	} {
		var members []*Member
		for _, each := range c.pods {
			members = append(members, memberOf(t, strings.Split(each, "/")))
		}
		if terms, err := gangOf(members...).Terms(objects{}); err != nil || terms.Need != c.need {
			t.Errorf("%s: got %+v and %v, want a need of %d", name, terms, err, c.need)
		}
	}
}

func TestAPodThatWaitedWhileItsPeersRanMayFollowThemAlone(t *testing.T) {
	first, second := memberOf(t, []string{"Succeeded", "job", ""}), memberOf(t, []string{"Succeeded", "job", ""})
	third := memberOf(t, []string{"Waiting", "job", ""})
	second.Status.ContainerStatuses = parse[corev1.PodStatus](t,
		`containerStatuses: [{state: {terminated: {finishedAt: "2030-01-01T00:01:00Z"}}}]`).ContainerStatuses
	for minute, need := range []int{0, 2} {
		third.CreationTimestamp = metav1.Date(2030, 1, 1, 0, minute, 0, 0, time.UTC)
		if terms, err := gangOf(first, second, third).Terms(objects{}); err != nil || terms.Need != need {
			t.Errorf("made in minute %d: got %+v and %v, want a need of %d", minute, terms, err, need)
		}
	}
}

func TestAnEarlierWaveDoesNotStandInForAPodThatFailed(t *testing.T) {
	first, second := memberOf(t, []string{"Succeeded", "job", "1"}), memberOf(t, []string{"Succeeded", "job", "1"})
	for _, m := range []*Member{first, second} {
		m.Status.ContainerStatuses = parse[corev1.PodStatus](t,
			`containerStatuses: [{state: {terminated: {finishedAt: "2030-01-01T00:01:00Z"}}}]`).ContainerStatuses
	}
	running := memberOf(t, []string{"Running", "job", "2"})
	running.CreationTimestamp = metav1.Date(2030, 1, 1, 0, 1, 0, 0, time.UTC)
	gang := gangOf(running, first, second, memberOf(t, []string{"Failed", "job", "2"}))
	if terms, err := gang.Terms(objects{}); err != nil || terms.Need != 1 {
		t.Errorf("got %+v and %v, want a need of 1", terms, err)
	}
	if terms, err := gangOf(running, first).Terms(objects{}); err != nil || terms.Need != 0 {
		t.Errorf("got %+v and %v for the replacement of a pod that was deleted, want no need", terms, err)
	}
}

func memberOf(t *testing.T, fields []string) *Member {
	pod := parse[corev1.Pod](t, `metadata: {labels: {berth.dev/gang: g}, annotations: {berth.dev/gang-size: "2"}}`)
	if fields[0] != "Waiting" {
		pod.Spec.NodeName, pod.Status.Phase = "a", corev1.PodPhase(fields[0])
	}
	if fields[1] != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{UID: types.UID(fields[1]), Controller: new(true)}}
	}
	return NewMember(pod, &api.Pod{Status: api.PodStatus{ClusterPod: &api.ClusterPodStatus{Gang: types.UID(fields[2])}}})
}
