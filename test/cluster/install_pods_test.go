package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

// installedPod stands in for a kubelet: it runs the command lines of a pod template as processes.
// Only addresses and paths change, to loopback ports and temporary directories.
type installedPod struct {
	*harness.Process
	name    string
	spec    corev1.PodSpec
	account *harness.User
	// ports maps the container's ports to those on loopback.
	ports   map[int32]int
	volumes map[string]string
}

func newInstalledPods(
	t harness.T, cluster *harness.Cluster, name string, replicas int32, template corev1.PodTemplateSpec,
	claims ...corev1.PersistentVolumeClaim,
) []*installedPod {
	t.Helper()
	var pods []*installedPod
	for i := range replicas {
		pod := &installedPod{
			name:    fmt.Sprintf("%s-%d", name, i),
			spec:    template.Spec,
			account: cluster.ServiceAccount(t, harness.Namespace, template.Spec.ServiceAccountName),
			ports:   map[int32]int{},
			volumes: map[string]string{},
		}
		for _, port := range pod.spec.Containers[0].Ports {
			pod.ports[port.ContainerPort] = harness.FreePort(t)
		}
		for _, volume := range pod.spec.Volumes {
			pod.volumes[volume.Name] = t.TempDir()
		}
		for _, claim := range claims {
			pod.volumes[claim.Name] = t.TempDir()
		}
		pods = append(pods, pod)
	}
	return pods
}

// launch runs the init containers, on empty volumes, and starts the container. It reaches its
// peers, the etcd pods, by their names in the headless Service.
func (p *installedPod) launch(t harness.T, peers []*installedPod, extraFlags ...string) {
	t.Helper()
	for _, volume := range p.spec.Volumes {
		harness.Must(t, os.RemoveAll(p.volumes[volume.Name]))
		harness.Must(t, os.Mkdir(p.volumes[volume.Name], 0o700))
	}
	for _, container := range p.spec.InitContainers {
		program, args := p.commandLine(t, container, peers)
		if result := p.account.Exec(t, "", program, args...); result.Code != 0 {
			t.Fatalf("init container %s of %s: %+v", container.Name, p.name, result)
		}
	}
	if p.Process == nil {
		program, args := p.commandLine(t, p.spec.Containers[0], peers)
		p.Process = harness.NewProcess(t, p.name, program, append(args, extraFlags...), nil)
	}
	p.Launch(t)
}

func (p *installedPod) commandLine(
	t harness.T, container corev1.Container, peers []*installedPod,
) (program string, args []string) {
	t.Helper()
	variables, places := p.variables(container), p.places(container, peers)
	for _, arg := range slices.Concat(container.Command[1:], container.Args) {
		arg = places.Replace(variables.Replace(arg))
		if strings.Contains(arg, "0.0.0.0") || strings.Contains(arg, ".svc") {
			t.Fatalf("%s would leave loopback with %s", p.name, arg)
		}
		args = append(args, arg)
	}
	if container.Command[0] == "etcd" {
		return harness.Program(t, "etcd"), args
	}
	return harness.Build(t, "./cmd/"+container.Command[0]), append(args, "--kubeconfig="+p.account.Kubeconfig)
}

func (p *installedPod) variables(container corev1.Container) *strings.Replacer {
	fields := map[string]string{"metadata.name": p.name, "status.podIP": "127.0.0.1"}
	var pairs []string
	for _, variable := range container.Env {
		if variable.ValueFrom != nil {
			variable.Value = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
		pairs = append(pairs, "$("+variable.Name+")", variable.Value)
	}
	return strings.NewReplacer(pairs...)
}

func (p *installedPod) places(container corev1.Container, peers []*installedPod) *strings.Replacer {
	var pairs []string
	for _, mount := range container.VolumeMounts {
		pairs = append(pairs, mount.MountPath, p.volumes[mount.Name])
	}
	for inside, outside := range p.ports {
		pairs = append(pairs,
			fmt.Sprint("0.0.0.0:", inside), fmt.Sprint("127.0.0.1:", outside),
			fmt.Sprint("--secure-port=", inside), fmt.Sprint("--secure-port=", outside))
	}
	for _, peer := range peers {
		host := peer.name + ".berth-etcd." + harness.Namespace + ".svc"
		for inside, outside := range peer.ports {
			pairs = append(pairs, fmt.Sprint(host, ":", inside), fmt.Sprint("localhost:", outside))
		}
		pairs = append(pairs, host, "localhost")
	}
	return strings.NewReplacer(append(pairs, "--bind-address=0.0.0.0", "--bind-address=127.0.0.1")...)
}

// address returns the loopback address of a named port.
func (p *installedPod) address(port string) string {
	return fmt.Sprint("127.0.0.1:", p.port(port))
}

func (p *installedPod) port(name string) int {
	for _, port := range p.spec.Containers[0].Ports {
		if port.Name == name {
			return p.ports[port.ContainerPort]
		}
	}
	return 0
}

// probe does what a kubelet does, which is to send no credentials. Unlike one it verifies the server.
func (p *installedPod) probe(probe *corev1.Probe, bundle []byte) error {
	get := probe.HTTPGet
	config := &rest.Config{Host: strings.ToLower(string(get.Scheme)) + "://" + p.address(get.Port.StrVal)}
	if get.Scheme == corev1.URISchemeHTTPS {
		config.CAData, config.ServerName = bundle, "berth."+harness.Namespace+".svc"
	}
	return harness.Probe(config, get.Path)
}

func (p *installedPod) waitForProbes(t harness.T, bundle func() []byte) {
	t.Helper()
	container := p.spec.Containers[0]
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
		harness.Eventually(t, p.name+" to pass "+probe.HTTPGet.Path, func() error {
			if !p.Running() {
				t.Fatalf("%s has exited", p.name)
			}
			return p.probe(probe, bundle())
		})
	}
}

// installed is a kustomization that has been applied, and whose pods run.
type installed struct {
	*harness.Cluster
	// overlay is the kustomization, with its Service pointed at loopback.
	overlay         string
	replicas, etcds []*installedPod
}

const installOverlay = `
resources: [%q]
patches:
- target: {kind: Service, name: berth}
  patch: '[{"op": "replace", "path": "/spec", "value": {"type": "ExternalName", "externalName": "localhost"}}]'
- target: {kind: APIService}
  patch: '[{"op": "replace", "path": "/spec/service/port", "value": %d}]'
`

func installKustomization(
	t *testing.T, cluster *harness.Cluster, kustomization string, berthFlags ...string,
) *installed {
	t.Helper()
	shipped := harness.Path(t, kustomization)
	cluster.Admin.Kubectl(t, "apply", "--server-side", "-f", harness.Path(t, "artifacts/base/namespace.yaml"))
	// A pod template below the namespace's Pod Security Standard would draw a warning.
	cluster.Admin.Kubectl(t, "apply", "--server-side", "--warnings-as-errors", "--dry-run=server", "-k", shipped)

	in := &installed{Cluster: cluster, overlay: t.TempDir()}
	relative, err := filepath.Rel(in.overlay, shipped)
	harness.Must(t, err)
	apply := func(port int) {
		harness.Must(t,
			os.WriteFile(filepath.Join(in.overlay, "kustomization.yaml"),
				fmt.Appendf(nil, installOverlay, relative, port), 0o600))
		cluster.Admin.Kubectl(t, "apply", "--server-side", "-k", in.overlay)
	}
	apply(harness.FreePort(t))
	in.readWorkloads(t)
	var ports []int
	for _, replica := range in.replicas {
		ports = append(ports, replica.port("https"))
	}
	apply(harness.Balance(t, ports...))

	for _, pods := range []struct {
		all   []*installedPod
		flags []string
	}{{in.etcds, nil}, {in.replicas, berthFlags}} {
		for _, pod := range pods.all {
			pod.launch(t, in.etcds, pods.flags...)
		}
		for _, pod := range pods.all {
			pod.waitForProbes(t, func() []byte { return in.apiService(t).Spec.CABundle })
		}
	}
	cluster.WaitForBerth(t)
	return in
}

func (in *installed) readWorkloads(t *testing.T) {
	t.Helper()
	set, err := in.Client.AppsV1().StatefulSets(harness.Namespace).Get(t.Context(), "berth-etcd", metav1.GetOptions{})
	harness.Must(t, err)
	in.etcds = newInstalledPods(t, in.Cluster, set.Name, *set.Spec.Replicas, set.Spec.Template,
		set.Spec.VolumeClaimTemplates...)
	deployment, err := in.Client.AppsV1().Deployments(harness.Namespace).Get(t.Context(), "berth", metav1.GetOptions{})
	harness.Must(t, err)
	in.replicas = newInstalledPods(t, in.Cluster, deployment.Name, *deployment.Spec.Replicas, deployment.Spec.Template)

	service, err := in.Client.CoreV1().Services(harness.Namespace).Get(t.Context(), set.Spec.ServiceName,
		metav1.GetOptions{})
	harness.Must(t, err)
	if !labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(set.Spec.Template.Labels)) {
		t.Fatalf("Service %s does not select the etcd pods", service.Name)
	}
}
