package e2e_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	applied "berth.dev/berth/pkg/client/applyconfiguration/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func (f *fixture) aPodOn(name, host string) *api.Pod {
	pod := aPod(name, "1")
	pod.Spec.Host = f.own(host)
	return pod
}

func TestAHostAdmitsPodsByEveryRoute(t *testing.T) {
	for route, send := range map[string]func(f *fixture, name string, dry []string) (*api.Pod, error){
		"create": func(f *fixture, name string, dry []string) (*api.Pod, error) {
			return f.Pods(f.ns).Create(f.ctx, f.aPodOn(name, "h"), metav1.CreateOptions{DryRun: dry})
		},
		"apply": func(f *fixture, name string, dry []string) (*api.Pod, error) {
			pod := applied.Pod(name, f.ns).WithSpec(applied.PodSpec().WithHost(f.own("h")).WithRequests(cpu("1")))
			return f.Pods(f.ns).Apply(f.ctx, pod, metav1.ApplyOptions{FieldManager: "test", DryRun: dry})
		},
	} {
		t.Run(route, func(t *testing.T) {
			f := newFixture(t)
			f.add(f.aHost("h", "1", api.Taint{Key: "drain", Effect: api.TaintEffectNoSchedule}))
			for i, want := range []string{"Bound ", "Failed InsufficientResource"} {
				name := fmt.Sprint("p", i)
				for _, dry := range [][]string{dryRun.DryRun, nil} {
					f.equal("missing before", apierrors.IsNotFound(errorOf(f.Pods(f.ns).Get(f.ctx, name, get))), true)
					pod, err := send(f, name, dry)
					harness.Must(t, err)
					f.equal("reply", string(pod.Status.Phase)+" "+pod.Status.Reason, want)
				}
			}
			f.equal("bound", len(f.boundPods()), 1)
		})
	}
}

func TestRacingAppliesCreateAPodOnce(t *testing.T) {
	f := newFixture(t)
	f.add(f.aHost("h", "1"))
	pod := applied.Pod("p", f.ns).WithSpec(applied.PodSpec().WithHost(f.own("h")).WithRequests(cpu("1")))
	f.each(16, func(i int) error {
		return errorOf(f.via(i).Pods(f.ns).Apply(f.ctx, pod, metav1.ApplyOptions{FieldManager: "test"}))
	})
	extracted, err := applied.ExtractPod(f.pod("p"), "test")
	harness.Must(t, err)
	f.equal("the applied spec", extracted.Spec, pod.Spec)
	f.equal("phase", f.pod("p").Status.Phase, api.PodBound)
}

func TestARejectedPodIsReportedByAnEvent(t *testing.T) {
	f := newFixture(t)
	f.add(f.aHost("h", "1", api.Taint{Key: "closed", Effect: api.TaintEffectNoScheduleNoAdmit}))
	events, err := kubernetes.NewForConfigOrDie(f.servers[1].Config).CoreV1().Events(f.ns).
		Watch(f.ctx, metav1.ListOptions{FieldSelector: "involvedObject.name=direct,type=Warning"})
	harness.Must(t, err)
	defer events.Stop()
	watch := f.servers[0].StartKubectl(t, "get", "events", "--watch", "--namespace", f.ns)

	f.add(f.aPodOn("direct", "h"))
	event, ok := (<-events.ResultChan()).Object.(*corev1.Event)
	if !ok {
		t.Fatal("the watch ended without an event")
	}
	pod := f.pod("direct")
	f.equal("event", []any{event.InvolvedObject.UID, event.InvolvedObject.APIVersion},
		[]any{pod.UID, "berth.dev/v1alpha1"})
	f.contains(event.Message, "UntoleratedTaint")
	f.equal("pod", []any{pod.Status.Phase, pod.Status.Reason}, []any{api.PodFailed, "UntoleratedTaint"})
	f.awaitOutput(watch, "pod/direct")
}

func TestRepeatedEventsAreCountedAndThenExpire(t *testing.T) {
	server := harness.StartBerth(t, harness.BerthOptions{Flags: []string{"--event-ttl=5s"}})
	f := newFixture(t, server)
	events := kubernetes.NewForConfigOrDie(server.Config).CoreV1().Events(f.ns)
	watch, err := events.Watch(f.ctx, all)
	harness.Must(t, err)
	defer watch.Stop()
	f.add(aPod("p", "1"))
	for range 2 {
		f.equal("causes", causes(f.tryAdd(f.aBinding("p", "gone"))), []string{"HostNotFound"})
	}
	var seen []string
	for change := range watch.ResultChan() {
		if seen = append(seen, fmt.Sprint(change.Type, " ", change.Object.(*corev1.Event).Count)); len(seen) == 3 {
			break
		}
	}
	f.equal("changes", seen, []string{"ADDED 1", "MODIFIED 2", "DELETED 2"})
}

func TestManyRefusalsDoNotHideTheEventOfAFailure(t *testing.T) {
	f := newFixture(t)
	f.add(aPod("p", "1"))
	binding := f.aBinding("p", "gone")
	for range 30 {
		f.equal("causes", causes(f.tryAdd(binding)), []string{"HostNotFound"})
	}
	binding.FailurePolicy = api.FailAlways
	f.contains(fmt.Sprint(f.tryAdd(binding)), "the pod was failed")
	f.await("the event", true, func() any {
		return f.kubectl("", "get", "events", "--field-selector=reason="+api.ReasonHostAssignmentFailed, "-o", "name") != ""
	})
}

func TestNoExecuteKeepsItsClockAcrossARestart(t *testing.T) {
	server := harness.StartBerth(t, harness.BerthOptions{})
	f := newFixture(t, server)
	tolerating := func(name string, seconds int64) *api.Pod {
		pod := f.aPodOn(name, "h")
		pod.Spec.Tolerations = []api.Toleration{{Key: "drain", Effect: api.TaintEffectNoExecute, TolerationSeconds: &seconds}}
		return pod
	}
	const brief = 4
	f.add(f.aHost("h", "3"), f.aPodOn("intolerant", "h"), tolerating("brief", brief), tolerating("patient", 3600))
	phase := func(name string) func() any { return func() any { return f.pod(name).Status.Phase } }
	f.expect(f.send("PATCH", "hosts/NS-h", mergePatch, `{"spec":{"taints":[{"key":"drain","effect":"NoExecute"}]}}`), 200)
	f.await("the intolerant pod to fail", api.PodFailed, phase("intolerant"))
	host, err := f.Hosts().Get(f.ctx, f.own("h"), get)
	harness.Must(t, err)

	server.Kill()
	server.Start(t)
	f.await("the toleration to run out", api.PodFailed, phase("brief"))
	if due := host.Spec.Taints[0].TimeAdded.Add(brief * time.Second); time.Now().Before(due) {
		t.Errorf("the pod was failed before %v", due)
	}
	f.equal("pods", []any{f.pod("brief").Status.Reason, phase("patient")()}, []any{api.ReasonEvicted, api.PodBound})
}
