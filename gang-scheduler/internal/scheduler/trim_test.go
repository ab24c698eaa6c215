package scheduler

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/client/podgroup"
)

func TestATrimmedPodTakesTheSameRoom(t *testing.T) {
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {annotations: {bulk: bulk, berth.dev/gang-size: "2"}}
spec:
  nodeName: a
  overhead: {cpu: 10m}
  volumes: [{name: bulk, configMap: {name: bulk}}, {name: data, persistentVolumeClaim: {claimName: data}}]
  initContainers: [{name: side, restartPolicy: Always, command: [bulk], resources: {requests: {cpu: 1}}}]
  containers:
  - {name: main, env: [{name: bulk}], ports: [{containerPort: 1, hostPort: 80}], resources: {requests: {cpu: 2}}}
status:
  conditions: [{type: Ready, status: "True", message: bulk}]
  containerStatuses: [{name: main, imageID: bulk, allocatedResources: {cpu: 3}, resources: {requests: {cpu: 4}}}]
`), &pod); err != nil {
		t.Fatal(err)
	}
	whole := framework.NewNodeInfo(pod.DeepCopy())
	trimPod(&pod, true)
	trimmed := framework.NewNodeInfo(&pod)
	if diff := cmp.Diff(whole.Requested, trimmed.Requested) + cmp.Diff(whole.UsedPorts, trimmed.UsedPorts) +
		cmp.Diff(whole.PVCRefCounts, trimmed.PVCRefCounts); diff != "" || trimmed.Requested.MilliCPU != 5010 {
		t.Errorf("%dm of CPU: %s", trimmed.Requested.MilliCPU, diff)
	}
	if text := pod.String(); strings.Contains(text, "bulk") || pod.Annotations[podgroup.SizeAnnotation] != "2" {
		t.Errorf("it is trimmed to %s", text)
	}
}
