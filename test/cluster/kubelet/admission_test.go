package kubelet_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/test/internal/harness"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the pods that are put to the kubelets")
	count = flag.Int("pods", 120, "number of those pods")
)

// trial puts each pod to the guard as a dry run, and then to its kubelet in a namespace that is exempt.
type trial struct {
	*rand.Rand
	t               *testing.T
	guarded, exempt typedcorev1.PodInterface
	met             map[string]int
}

func TestTheGuardAdmitsWhatAKubeletDoes(t *testing.T) {
	cluster.StartKubelet(t, "plain", "--node-labels=disk=ssd", "--max-pods=6")
	cluster.StartKubelet(t, "special", "--extended-resources=example.com/gpu=2",
		"--register-with-taints=soft=x:NoSchedule,hard=x:NoExecute")
	cluster.InstallGuard(t, "strict")
	cluster.Admin.Kubectl(t, "cordon", "special")
	cluster.Admin.Kubectl(t, "create", "namespace", "exempt")
	cluster.Admin.Kubectl(t, "label", "namespace", "exempt", "berth.dev/guard=exempt")
	r := &trial{
		Rand: rand.New(rand.NewPCG(*seed, 0)), t: t, met: map[string]int{},
		guarded: cluster.Client.CoreV1().Pods("default"), exempt: cluster.Client.CoreV1().Pods("exempt"),
	}

	first, growing := r.judge(r.parse("first", "plain", "", "containers: ["+container("c", "250m", "")+"]")),
		r.judge(r.parse("growing", "plain", "", "containers: ["+container("c", "500m", "")+"]"))
	r.outgrow(growing)
	beside := r.judge(r.parse("beside", "plain", "", "containers: ["+container("c", "125m", "")+"]"))
	if beside == nil {
		t.Fatal("the kubelet kept room for a resize that it had deferred")
	}
	r.remove(growing)

	admitted := []*corev1.Pod{first, beside}
	for i := range *count {
		if pod := r.judge(r.generate(fmt.Sprint("pod-", i))); pod != nil {
			admitted = append(admitted, pod)
		}
		if len(admitted) > 0 && r.IntN(4) == 0 {
			gone := r.IntN(len(admitted))
			r.remove(admitted[gone])
			admitted = slices.Delete(admitted, gone, gone+1)
		}
	}
	t.Log(r.met)
	if *seed != 1 {
		return // Other pods may miss a verdict by chance.
	}
	for _, verdict := range strings.Fields(`Admitted OutOfcpu OutOfmemory OutOfpods OutOfexample.com/gpu NodePorts
		NodeAffinity TaintToleration PodOSNotSupported PodOSSelectorNodeLabelDoesNotMatch`) {
		if r.met[verdict] == 0 {
			t.Errorf("no pod met %s", verdict)
		}
	}
}

// judge returns the pod if its kubelet admits it.
func (r *trial) judge(pod *corev1.Pod) *corev1.Pod {
	ask := func() error {
		_, err := r.guarded.Create(r.t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if !apierrors.IsConflict(err) {
			harness.Must(r.t, err)
		}
		return err
	}
	refusal := ask()
	_, err := r.exempt.Create(r.t.Context(), pod, metav1.CreateOptions{})
	harness.Must(r.t, err)
	verdict := harness.KubeletVerdict(r.await(pod, func(p *corev1.Pod) bool { return harness.KubeletVerdict(p) != "" }))
	r.met[verdict]++
	manifest, _ := yaml.Marshal(pod)
	if verdict == harness.Admitted {
		if refusal != nil {
			r.t.Errorf("the kubelet admits a pod that the guard refused: %v\n%s", refusal, manifest)
		}
		return pod
	}
	r.remove(pod)
	// An exempt pod counts only once berth has seen it, so the guard may need a moment to agree.
	harness.Eventually(r.t, "the guard to refuse what the kubelet does", func() error {
		if refusal == nil && ask() == nil {
			return fmt.Errorf("it admits a pod that failed with %s\n%s", verdict, manifest)
		}
		return nil
	})
	return nil
}

func (r *trial) await(pod *corev1.Pod, done func(*corev1.Pod) bool) (current *corev1.Pod) {
	harness.Eventually(r.t, "the kubelet's word on "+pod.Name, func() (err error) {
		if current, err = r.exempt.Get(r.t.Context(), pod.Name, metav1.GetOptions{}); err == nil && !done(current) {
			return fmt.Errorf("its status is %v", &current.Status)
		}
		return err
	})
	return current
}

// outgrow resizes a pod beyond what is free, and waits until the kubelet and then berth know.
func (r *trial) outgrow(pod *corev1.Pod) {
	r.await(pod, func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning })
	_, err := r.exempt.Patch(r.t.Context(), pod.Name, types.StrategicMergePatchType,
		[]byte(`{"spec":{"containers":[{"name":"c","resources":{"requests":{"cpu":"875m"}}}]}}`),
		metav1.PatchOptions{}, "resize")
	harness.Must(r.t, err)
	r.await(pod, resourcehelper.IsPodResizeDeferred)
	// berth hears of pods in order, so it has seen the condition once it counts a later pod.
	marker := r.judge(r.parse("marker", "plain", "", "containers: ["+container("c", "0", "")+"]"))
	harness.Eventually(r.t, "berth to see it", func() error {
		if held := cluster.Admin.Kubectl(r.t, "get", "bhost/plain", "-o=jsonpath={.status.allocated.pods}"); held != "3" {
			return fmt.Errorf("it counts %q pods", held)
		}
		return nil
	})
	r.remove(marker)
}

func (r *trial) remove(pod *corev1.Pod) {
	harness.Must(r.t, r.exempt.Delete(r.t.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
}

func (r *trial) parse(name, node, labels, spec string) *corev1.Pod {
	var pod corev1.Pod
	harness.Must(r.t, yaml.UnmarshalStrict(
		fmt.Appendf(nil, "{metadata: {name: %s, labels: {%s}}, spec: {nodeName: %s, %s}}", name, labels, node, spec), &pod))
	return &pod
}

func container(name, cpu, more string) string {
	return fmt.Sprintf("{name: %s, image: i, resources: {requests: {cpu: %s}}, %s}", name, cpu, more)
}

func (r *trial) pick(options ...string) string { return options[r.IntN(len(options))] }

// sometimes gives one of the options once in so many calls.
func (r *trial) sometimes(in int, options ...string) string {
	if r.IntN(in) > 0 {
		return ""
	}
	return r.pick(options...)
}

// generate also draws what only a scheduler heeds, which must refuse nothing.
func (r *trial) generate(name string) *corev1.Pod {
	cpu := func() string { return r.pick("0", "0", "100m", "200m", "400m") }
	port := func() string {
		return r.sometimes(4, "ports: [{containerPort: 80, hostPort: 80, "+
			r.pick("", "", "protocol: UDP", "hostIP: 127.0.0.2", "hostIP: '::'")+"}], ")
	}
	containers := container("c", cpu(), port()) + r.sometimes(3,
		", {name: m, image: i, resources: {requests: {memory: 2Gi}}}",
		", {name: g, image: i, resources: {limits: {example.com/gpu: 2}}}",
		", {name: l, image: i, resources: {limits: {example.com/license: 1}}}")
	spec := "containers: [" + containers + "], " +
		r.sometimes(4, "initContainers: ["+container("i", cpu(), r.pick(port(), "restartPolicy: Always"))+"], ") +
		r.sometimes(8, "resources: {requests: {cpu: 800m}}, ") +
		r.pick("", "tolerations: [{key: hard, value: x}], ", "tolerations: [{key: hard, operator: Exists}], ",
			"tolerations: [{key: hard, effect: NoExecute, value: x, tolerationSeconds: 600}], ") +
		r.sometimes(6, "nodeSelector: {disk: ssd}, ") + r.sometimes(10, "os: {name: linux}, ") +
		r.sometimes(5, `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
			{topologyKey: kubernetes.io/hostname, labelSelector: {}, namespaceSelector: {}}]}}, `,
			`topologySpreadConstraints: [{maxSkew: 1, topologyKey: none, whenUnsatisfiable: DoNotSchedule}], `,
			`volumes: [{name: v, persistentVolumeClaim: {claimName: missing}}], `)
	if r.IntN(25) == 0 {
		spec = "os: {name: windows}, containers: [" + container("c", "0", "") + "]"
	}
	return r.parse(name, r.pick("plain", "special"),
		r.sometimes(10, "kubernetes.io/os: linux", "kubernetes.io/os: windows"), spec)
}
