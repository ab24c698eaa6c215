package peers_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/race"
)

func doctor(t *testing.T) string {
	harness.Build(t, "./cmd/kubectl-berth")
	return cluster.Admin.TryKubectl(t, "", "berth", "doctor", "--stuck-after=1s").Stdout
}

func TestAModelOfYuniKornThatRetries(t *testing.T) {
	result := run(t, "yunikorn", race.Options{Name: "retrying", Rival: &yunikorn{retries: true}})
	if result.Bound != race.Room {
		t.Errorf("%d of %d places are filled", result.Bound, race.Room)
	}
	if report := doctor(t); !strings.Contains(report, "YuniKorn is in use") || strings.Contains(report, "given up") {
		t.Errorf("doctor should name YuniKorn, and no pod:\n%s", report)
	}
}

func TestDoctorNamesAModelOfYuniKornThatGivesUp(t *testing.T) {
	run(t, "yunikorn", race.Options{Name: "giving-up", Rival: &yunikorn{}, Enough: race.Pods / 2})
	harness.Eventually(t, "doctor to name the scheduler", func() error {
		if report := doctor(t); !strings.Contains(report, "given up") || !strings.Contains(report, `scheduler "yunikorn"`) {
			return errors.New(report)
		}
		return nil
	})
	harness.Must(t, cluster.Client.CoreV1().Pods("giving-up").DeleteCollection(t.Context(), *metav1.NewDeleteOptions(0),
		metav1.ListOptions{}))
}

// yunikorn is a model, and shares no code with YuniKorn. It has that scheduler's way of binding: it allocates from its
// own view of the nodes, emptiest first, and sends each pods/binding by itself, with the pod's UID. Up to 1.9 any error
// fails the task, and the pod stays Pending (YUNIKORN-2884 and YUNIKORN-3128). With retries it is allocated again.
type yunikorn struct {
	retries   bool
	namespace string
	core      typedcorev1.CoreV1Interface
	failed    sync.Map
	running   sync.WaitGroup
	ctx       context.Context
	stop      context.CancelFunc
}

func (y *yunikorn) Start(t harness.T, namespace string) race.Scheduler {
	y.namespace, y.core = namespace, typedcorev1.NewForConfigOrDie(rival.Config)
	y.ctx, y.stop = context.WithTimeout(context.Background(), 2*harness.Patience)
	t.Cleanup(y.Kill)
	return y
}

func (*yunikorn) Adopt(_ context.Context, pod *corev1.Pod) error {
	pod.Spec.SchedulerName = "yunikorn"
	return nil
}

func (y *yunikorn) GaveUp(pod *corev1.Pod) bool {
	_, failed := y.failed.Load(pod.UID)
	return failed
}

// Pause has nothing to do, since the model runs only from Resume on.
func (*yunikorn) Pause() {}

func (y *yunikorn) Resume() {
	y.running.Go(func() { wait.UntilWithContext(y.ctx, y.schedule, 200*time.Millisecond) })
}

func (y *yunikorn) Kill() {
	y.stop()
	y.running.Wait()
}

// schedule is one cycle. What fails in it is left to the next.
func (y *yunikorn) schedule(ctx context.Context) {
	nodes, err := y.core.Nodes().List(ctx, metav1.ListOptions{LabelSelector: "race=" + y.namespace})
	if err != nil {
		return
	}
	pods, err := y.core.Pods(y.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	held := map[string]int{}
	for i := range pods.Items {
		held[pods.Items[i].Spec.NodeName]++
	}
	var calls sync.WaitGroup
	defer calls.Wait()
	for i := range pods.Items {
		pod := &pods.Items[i]
		if pod.Spec.SchedulerName != "yunikorn" || pod.Spec.NodeName != "" || y.GaveUp(pod) {
			continue
		}
		node := slices.MinFunc(nodes.Items, func(a, b corev1.Node) int { return held[a.Name] - held[b.Name] }).Name
		if held[node] >= race.CPUsPerNode {
			calls.Go(func() { y.markUnschedulable(ctx, pod) })
			continue
		}
		held[node]++
		calls.Go(func() { y.bind(ctx, pod, node) })
	}
}

func (y *yunikorn) bind(ctx context.Context, pod *corev1.Pod, node string) {
	err := y.core.Pods(y.namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
	if err != nil && !y.retries {
		y.failed.Store(pod.UID, true)
	}
}

func (y *yunikorn) markUnschedulable(ctx context.Context, pod *corev1.Pod) {
	if len(pod.Status.Conditions) == 0 {
		_, _ = y.core.Pods(y.namespace).Patch(ctx, pod.Name, types.MergePatchType,
			[]byte(`{"status":{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]}}`),
			metav1.PatchOptions{}, "status")
	}
}
