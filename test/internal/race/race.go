// Package race sets two schedulers on more pods than a cluster has room for. Both are stock kube-schedulers, unless one
// is a Rival.
package race

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/test/internal/harness"
)

// The field: one-CPU pods, half for each scheduler, and nodes with room for two thirds of them.
const (
	Pods        = 300
	Nodes       = 50
	CPUsPerNode = 4
	Room        = Nodes * CPUsPerNode
)

// Options describe one race.
type Options struct {
	// Name is given to the race's namespace, and starts the names of its nodes.
	Name string
	// Berth has the URL at which each scheduler reaches berth's extender. Empty, that scheduler binds directly.
	Berth [2]string
	// WholeNodes turns nodeCacheCapable off.
	WholeNodes bool
	Prize      Prize
	// Enough, if set, ends the race once so many pods are bound and the rest are unschedulable.
	Enough int
	// NodesLater has the nodes join once the pods are waiting.
	NodesLater bool
	// Midway, if set, is called once the first pods are bound, with their number.
	Midway func(bound int)
	// Rival, if set, takes the place of the second kube-scheduler.
	Rival Rival
}

// Rival is a scheduler of another make.
type Rival interface {
	// Start has it schedule those pods of a namespace that name it.
	Start(t harness.T, namespace string) Scheduler
	// Adopt makes a pod name it, and makes whatever else it needs for that pod.
	Adopt(ctx context.Context, pod *corev1.Pod) error
	// GaveUp reports whether it will do no more for a pod that has no node, and that it has not marked unschedulable.
	GaveUp(pod *corev1.Pod) bool
}

// Scheduler is one that runs.
type Scheduler interface {
	Pause()
	Resume()
	Kill()
}

// Result is how a race ended.
type Result struct {
	Bound int
	// Overfilled names nodes, and devices.
	Overfilled []string
	// Failed counts the pods that were failed or deleted.
	Failed int
}

// Run races the schedulers until each pod is bound or unschedulable.
func Run(t harness.T, cluster *harness.Cluster, o Options) Result {
	t.Helper()
	cluster.Admin.Kubectl(t, "create", "namespace", o.Name)
	if o.Prize == Device {
		cluster.Admin.KubectlIn(t, "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: "+o.Name+"}}",
			"create", "--validate=false", "-f", "-")
	}
	addNodes := func() {
		each(t, Nodes, func(i int) error {
			if err := o.offer(context.Background(), cluster.Client, o.node(i).Name); err != nil {
				return err
			}
			_, err := cluster.Client.CoreV1().Nodes().Create(context.Background(), o.node(i), metav1.CreateOptions{})
			return err
		})
	}
	if !o.NodesLater {
		addNodes()
	}
	schedulers := o.start(t, cluster, Pods, func(i int) (*corev1.Pod, error) {
		pod := o.pod(i)
		return pod, o.want(context.Background(), cluster.Client, pod)
	})
	if o.NodesLater {
		addNodes()
	}
	harness.Eventually(t, "the schedulers to finish", func() error {
		result, undecided := o.count(t, cluster)
		if o.Midway != nil && result.Bound > 0 {
			o.Midway(result.Bound)
			o.Midway = nil
		}
		if undecided > 0 || result.Bound < cmp.Or(o.Enough, o.Prize.Room()) {
			return fmt.Errorf("%d pods are bound and %d undecided", result.Bound, undecided)
		}
		return nil
	})
	for _, scheduler := range schedulers {
		scheduler.Kill()
	}
	result, _ := o.count(t, cluster)
	return result
}

// start holds the schedulers still while the pods queue up, so that both start from the same empty nodes.
func (o Options) start(
	t harness.T, cluster *harness.Cluster, pods int, makePod func(int) (*corev1.Pod, error),
) (schedulers []Scheduler) {
	t.Helper()
	// A scheduler may try a pod before it has heard of that pod's claims, and then leave it for minutes.
	made := make([]*corev1.Pod, pods)
	each(t, pods, func(i int) (err error) {
		made[i], err = makePod(i)
		return err
	})
	isRivals := func(i int) bool { return o.Rival != nil && i%len(o.Berth) == 1 }
	for i, url := range o.Berth {
		if isRivals(i) {
			schedulers = append(schedulers, o.Rival.Start(t, o.Name))
			continue
		}
		options := harness.SchedulerOptions{Name: o.scheduler(i), Berth: url, WholeNodes: o.WholeNodes}
		schedulers = append(schedulers, cluster.StartExampleScheduler(t, options))
	}
	for _, scheduler := range schedulers {
		scheduler.Pause()
	}
	each(t, pods, func(i int) (err error) {
		if isRivals(i) {
			err = o.Rival.Adopt(context.Background(), made[i])
		}
		if err == nil {
			_, err = cluster.Client.CoreV1().Pods(o.Name).Create(context.Background(), made[i], metav1.CreateOptions{})
		}
		return err
	})
	// A rival goes first, since it may need a moment to get going.
	for _, scheduler := range slices.Backward(schedulers) {
		scheduler.Resume()
	}
	return schedulers
}

func each(t harness.T, n int, do func(int) error) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(16)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	harness.Must(t, group.Wait())
}

func (o Options) scheduler(i int) string { return o.Name + "-" + strconv.Itoa(i%len(o.Berth)) }

func (o Options) node(i int) *corev1.Node {
	name := fmt.Sprintf("%s-%d", o.Name, i)
	room := corev1.ResourceList{
		corev1.ResourceCPU:  *resource.NewQuantity(CPUsPerNode, resource.DecimalSI),
		corev1.ResourcePods: resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"race": o.Name, corev1.LabelHostname: name}},
		Status:     corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
}

func (o Options) pod(i int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Name, Name: fmt.Sprintf("pod-%d", i), Labels: map[string]string{"race": o.Name},
		},
		Spec: corev1.PodSpec{
			SchedulerName: o.scheduler(i), NodeSelector: map[string]string{"race": o.Name},
			Containers: []corev1.Container{{Name: "main", Image: "pause"}},
		},
	}
}

func (o Options) count(t harness.T, cluster *harness.Cluster) (result Result, undecided int) {
	t.Helper()
	pods, err := cluster.Client.CoreV1().Pods(o.Name).List(context.Background(), metav1.ListOptions{})
	harness.Must(t, err)
	held, bound := map[string]int{}, sets.New[string]()
	result.Failed = Pods - len(pods.Items)
	for i := range pods.Items {
		switch pod := &pods.Items[i]; {
		case pod.Status.Phase == corev1.PodFailed || pod.DeletionTimestamp != nil:
			result.Failed++
		case pod.Spec.NodeName != "":
			result.Bound++
			bound.Insert(pod.Name)
			if held[pod.Spec.NodeName]++; held[pod.Spec.NodeName] == o.Prize.PerNode()+1 {
				result.Overfilled = append(result.Overfilled, pod.Spec.NodeName)
			}
		case !o.lost(pod):
			undecided++
		}
	}
	if o.Prize == Device {
		result.Overfilled = append(result.Overfilled, o.sharedDevices(t, cluster.Client, bound)...)
	}
	return result, undecided
}

// lost is also true of two pods that never give up. One has a claim whose device is taken, if nothing guards the
// claims. The other wants a port: kube-scheduler keeps those in a set, so when it forgets a loser it forgets the
// winner's too.
func (o Options) lost(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && (condition.Reason == corev1.PodReasonUnschedulable ||
			strings.Contains(condition.Message, "HostPortConflict") ||
			o.Berth[0] != "" && strings.Contains(condition.Message, "DeviceConflict")) {
			return true
		}
	}
	return o.Rival != nil && o.Rival.GaveUp(pod)
}
