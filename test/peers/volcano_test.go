package peers_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/race"
)

func TestVolcano(t *testing.T) {
	program := harness.Program(t, "vc-scheduler")
	cluster.Admin.Kubectl(t, "apply", "--server-side", "-f", filepath.Join(filepath.Dir(program), "..", "crds"))
	cluster.Admin.Kubectl(t, "wait", "--for=condition=Established", "crd", "--all")
	cluster.Admin.KubectlIn(t, "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: default}, "+
		"spec: {weight: 1}}", "create", "--validate=false", "-f", "-")
	cluster.Admin.Kubectl(t, "patch", "queue/default", "--subresource=status", "--type=merge",
		`--patch={"status":{"state":"Open"}}`)
	for _, size := range []int{1, 5} {
		t.Run(fmt.Sprint("gangs of ", size), func(t *testing.T) {
			name := fmt.Sprint("volcano-", size)
			// Places that are too few for a gang may stay empty.
			result := run(t, "volcano", race.Options{Name: name, Rival: volcano{program, size}, Enough: race.Room - size + 1})
			if size == 1 && result.Bound != race.Room {
				t.Errorf("%d of %d places are filled", result.Bound, race.Room)
			}
			t.Logf("%d gangs are placed in part", partialGangs(t, name, size))
			harness.Must(t, cluster.Client.CoreV1().Pods(name).DeleteCollection(t.Context(), *metav1.NewDeleteOptions(0),
				metav1.ListOptions{}))
		})
	}
}

// volcano is the real scheduler, in its default configuration. The test opens its queue and makes the PodGroups, as
// Volcano's controllers would.
type volcano struct {
	program  string
	gangSize int
}

const (
	groupAnnotation = "scheduling.k8s.io/group-name"
	volcanoAPI      = "/apis/scheduling.volcano.sh/v1beta1"
)

func (v volcano) Start(t harness.T, namespace string) race.Scheduler {
	p := volcanoProcess{t: t, namespace: namespace, Process: harness.NewProcess(t, "vc-scheduler", v.program, []string{
		"--kubeconfig=" + rival.Kubeconfig, "--leader-elect=false", "--cache-dumper=false", "-v=3",
	}, nil)}
	p.Env = []string{"DEBUG_SOCKET_DIR=" + t.TempDir()}
	p.Start(t)
	p.awaitLog("Open Session")
	return p
}

type volcanoProcess struct {
	*harness.Process
	t         harness.T
	namespace string
}

// Resume returns once Volcano is placing pods. It does so once a second, and kube-scheduler could be done by then.
func (p volcanoProcess) Resume() {
	p.Process.Resume()
	p.awaitLog(`"Try to allocate resource" queue="default" job="` + p.namespace)
}

func (p volcanoProcess) awaitLog(text string) {
	harness.Eventually(p.t, "vc-scheduler's log", func() error {
		if !strings.Contains(p.Log(), text) {
			return errors.New("it lacks " + text)
		}
		return nil
	})
}

func (v volcano) Adopt(ctx context.Context, pod *corev1.Pod) error {
	serial, err := strconv.Atoi(strings.TrimPrefix(pod.Name, "pod-"))
	if err != nil {
		return err
	}
	group := fmt.Sprint("gang-", serial/2/v.gangSize)
	pod.Spec.SchedulerName, pod.Annotations = "volcano", map[string]string{groupAnnotation: group}
	err = cluster.Client.Discovery().RESTClient().Post().AbsPath(volcanoAPI, "namespaces", pod.Namespace, "podgroups").
		SetHeader("Content-Type", "application/json").Body(fmt.Appendf(nil,
		`{"apiVersion":"scheduling.volcano.sh/v1beta1","kind":"PodGroup","metadata":{"name":%q},"spec":{"minMember":%d}}`,
		group, v.gangSize)).Do(ctx).Error()
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (volcano) GaveUp(*corev1.Pod) bool { return false }

func partialGangs(t *testing.T, namespace string, size int) (partial int) {
	pods, err := cluster.Client.CoreV1().Pods(namespace).List(t.Context(),
		metav1.ListOptions{FieldSelector: "spec.schedulerName=volcano,spec.nodeName!="})
	harness.Must(t, err)
	placed := map[string]int{}
	for i := range pods.Items {
		placed[pods.Items[i].Annotations[groupAnnotation]]++
	}
	for _, count := range placed {
		if count < size {
			partial++
		}
	}
	return partial
}
