package core

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func parse(t *testing.T, spec, status string) *Pod {
	t.Helper()
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict([]byte("{metadata: {name: web}, spec: {"+spec+"}, status: {"+status+"}}"),
		&pod); err != nil {
		t.Fatal(err)
	}
	return (&Policy{IgnoredResources: []string{"example.com/license", "vendor.example/"}}).PodOf(&pod)
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func TestRequests(t *testing.T) {
	container := func(cpu string) string { return "{name: c, resources: {requests: {cpu: " + cpu + "}}}" }
	sidecar := "{name: s, restartPolicy: Always, resources: {requests: {cpu: 1}}}"
	two := "containers: [" + container("2") + "]"
	has := func(cpu string) string {
		return "containerStatuses: [{name: c, resources: {requests: {cpu: " + cpu +
			"}}, allocatedResources: {cpu: " + cpu + "}}]"
	}
	for name, test := range map[string]struct{ spec, status, want string }{
		"containers add up": {"containers: [" + container("2") + ", " + container("500m") + "]", "", "2500m"},
		"the largest init container": {
			two + ", initContainers: [" + container("3") + ", " + container("4") + "]", "", "4",
		},
		"a small init container":        {two + ", initContainers: [" + container("1") + "]", "", "2"},
		"a sidecar":                     {two + ", initContainers: [" + sidecar + "]", "", "3"},
		"init after a sidecar":          {two + ", initContainers: [" + sidecar + ", " + container("4") + "]", "", "5"},
		"init before a sidecar":         {two + ", initContainers: [" + container("4") + ", " + sidecar + "]", "", "4"},
		"overhead":                      {two + ", overhead: {cpu: 250m}", "", "2250m"},
		"the pod's own, with overhead":  {two + ", resources: {requests: {cpu: 6}}, overhead: {cpu: 1}", "", "7"},
		"the pod's own, of memory only": {two + ", resources: {requests: {memory: 1Gi}}", "", "2"},
		"growing":                       {two, has("1"), "2"},
		"shrinking":                     {two, has("3"), "3"},
		"the pod's own, shrinking": {
			two + ", resources: {requests: {cpu: 4}}", "allocatedResources: {cpu: 4}, resources: {requests: {cpu: 6}}", "6",
		},
		"what its devices take of the node": {
			two, "nodeAllocatableResourceClaimStatuses: [{resourceClaimName: c, mapping: [{name: cpu, quantity: 3}]}]", "5",
		},
		"growth that is infeasible": {
			two, has("1") + ", conditions: [{type: PodResizePending, status: 'True', reason: Infeasible}]", "1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, parse(t, test.spec, test.status).Spec.Requests.Cpu().String(), test.want)
		})
	}
}

func TestHolding(t *testing.T) {
	const spec = `
containers: [{ports: [{containerPort: 1}, {hostPort: 80}]}],
initContainers: [{ports: [{hostPort: 81}]}, {restartPolicy: Always,
  ports: [{hostPort: 53, protocol: UDP, hostIP: 127.0.0.1}]}],
volumes: [
  {name: a, persistentVolumeClaim: {claimName: data}}, {name: b, persistentVolumeClaim: {claimName: data}},
  {name: scratch, ephemeral: {}}, {name: tmp, emptyDir: {}}]`
	expect(t, parse(t, spec, "").Holding(), nil)
	expect(t, parse(t, spec+", nodeName: node", "phase: Succeeded").Holding(), nil)
	expect(t, parse(t, spec+", nodeName: node", "phase: Pending").Holding(), &world.Holding{
		Host: "node", Source: world.Seen, Name: "web", Requests: corev1.ResourceList{}, Since: time.Time{}.Unix(),
		VolumeClaims: []string{"data", "web-scratch"},
		Ports: []api.HostPort{
			{Port: 53, Protocol: corev1.ProtocolUDP, HostIP: "127.0.0.1"}, {Port: 80, Protocol: corev1.ProtocolTCP},
		},
	})
}

func TestNodeSelection(t *testing.T) {
	required := func(terms string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" +
			terms + "]}}}"
	}
	inZone := func(zone string) string {
		return "{matchExpressions: [{key: zone, operator: In, values: [" + zone + "]}]}"
	}
	host := &api.Host{ObjectMeta: metav1.ObjectMeta{Name: "node", Labels: map[string]string{"zone": "a"}}}
	for spec, want := range map[string]bool{
		"nodeSelector: {zone: a}":                           true,
		"nodeSelector: {zone: b}":                           false,
		required(inZone("b")):                               false,
		required(inZone("b") + ", " + inZone("a")):          true,
		required(inZone("a")) + ", nodeSelector: {zone: b}": false,
		required(
			"{matchFields: [{key: metadata.name, operator: In, values: [node]}]}"): true,
		required(
			"{matchFields: [{key: metadata.name, operator: In, values: [other]}]}"): false,
		"affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: " +
			inZone("b") + "}]}}": true,
	} {
		if got := (&constraint.ClusterPod{Spec: parse(t, spec, "").placement}).NodeSelector()(host); got != want {
			t.Errorf("%s selects the node: %v, want %v", spec, got, want)
		}
	}
}

func TestIgnoredResources(t *testing.T) {
	pod := parse(t,
		"containers: [{resources: {requests: {example.com/license: 1, example.com/license2: 1, vendor.example/a: 1}}}]", "")
	expect(t, slices.Collect(maps.Keys(pod.Spec.Requests)), []corev1.ResourceName{"example.com/license2"})
}
