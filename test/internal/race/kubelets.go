package race

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// The field with kubelets: each scheduler alone has enough pods to fill it.
const (
	Kubelets         = 3
	placesPerKubelet = 8
	KubeletRoom      = Kubelets * placesPerKubelet
	KubeletPods      = 2 * KubeletRoom
)

// Need is what a pod takes of a kubelet's node, as the reason for which the kubelet fails one that cannot have it.
type Need string

// The needs.
const (
	EighthOfCPU Need = "OutOfcpu"
	HostPort    Need = "NodePorts"
)

// StartKubelets gives a cluster the nodes for RunOnKubelets.
func StartKubelets(t harness.T, cluster *harness.Cluster) {
	t.Helper()
	for i := range Kubelets {
		cluster.StartKubelet(t, fmt.Sprint("kubelet-", i), "--node-labels=race=kubelets")
	}
}

// RunOnKubelets races two kube-schedulers, counts the kubelets' verdicts, and leaves the nodes empty.
func RunOnKubelets(t harness.T, cluster *harness.Cluster, name string, need Need) (verdicts map[string]int) {
	t.Helper()
	o, pods := Options{Name: name}, cluster.Client.CoreV1().Pods(name)
	cluster.Admin.Kubectl(t, "create", "namespace", name)
	schedulers := o.start(t, cluster, KubeletPods, func(i int) (*corev1.Pod, error) {
		pod := o.pod(i)
		pod.Spec.NodeSelector = map[string]string{"race": "kubelets"}
		if container := &pod.Spec.Containers[0]; need == HostPort {
			container.Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: int32(8000 + i/2%placesPerKubelet)}}
		} else {
			container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("125m")}
		}
		return pod, nil
	})
	harness.Eventually(t, "the schedulers and the kubelets to finish", func() error {
		list, err := pods.List(context.Background(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		verdicts = map[string]int{}
		for i := range list.Items {
			if pod := &list.Items[i]; pod.Spec.NodeName != "" || !o.lost(pod) {
				verdicts[harness.KubeletVerdict(pod)]++
			}
		}
		if verdicts[""] > 0 || verdicts[harness.Admitted] < KubeletRoom {
			return fmt.Errorf("the verdicts are %v", verdicts)
		}
		return nil
	})
	for _, scheduler := range schedulers {
		scheduler.Kill()
	}
	harness.Must(t, pods.DeleteCollection(context.Background(), *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
	return verdicts
}
