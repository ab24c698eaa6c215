package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KubeletPrograms are those that RunIsolated must be told of for a cluster with kubelets and schedulers.
var KubeletPrograms = []string{"kubectl", "kube-apiserver", "kube-scheduler", "kubemark"}

// StartKubelet starts kubemark, which is a real kubelet over a fake container runtime, and waits until its node is
// ready. The node has 1 CPU. It listens on every address, so this works only under RunIsolated.
func (c *Cluster) StartKubelet(t T, node string, flags ...string) *Process {
	t.Helper()
	mustBeIsolated(t, "kubemark")
	p := NewProcess(t, "the kubelet of "+node, Program(t, "kubemark"), append([]string{
		"--morph=kubelet",
		"--name=" + node,
		"--kubeconfig=" + c.Admin.Kubeconfig,
		"--use-host-image-service=false",
		fmt.Sprintf("--kubelet-port=%d", FreePort(t)),
		"--kubelet-read-only-port=0",
		"--kube-api-qps=500",
		"--kube-api-burst=500",
	}, flags...), func() error {
		registered, err := c.Client.CoreV1().Nodes().Get(context.Background(), node, metav1.GetOptions{})
		if err == nil && !slices.ContainsFunc(registered.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			return errors.New("its node is not ready")
		}
		return err
	})
	p.Env = []string{"TMPDIR=" + t.TempDir()}
	p.Start(t)
	return p
}

// KubeletVerdict is Admitted, the reason for which its kubelet has failed a pod, or empty while it has said nothing.
func KubeletVerdict(pod *corev1.Pod) string {
	switch {
	case pod.Status.Phase == corev1.PodFailed:
		return pod.Status.Reason
	// A start time proves nothing: a new kubelet gives one to a pod that it rejects, and fails the pod only later.
	case len(pod.Status.ContainerStatuses) > 0:
		return Admitted
	}
	return ""
}

// Admitted is the verdict on a pod that its kubelet has taken.
const Admitted = "Admitted"
