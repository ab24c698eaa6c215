package cluster_test

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"berth.dev/berth/test/internal/harness"
)

// installedPod stands in for a kubelet: it runs the command lines of a pod template in the image, under bubblewrap.
// They have the pod's user, a read-only root, the declared volumes and the ServiceAccount's token, and nothing else.
// Only the address that they listen on changes, to one on loopback.
type installedPod struct {
	*harness.Process
	cluster *harness.Cluster
	name    string
	spec    corev1.PodSpec
	account *harness.User
	ip      string
	// ports maps the container's ports to those on loopback.
	ports   map[int32]int
	volumes map[string]string
	// program, if set, is run in the place of the image's berth.
	program string
}

func newInstalledPods(
	t harness.T, cluster *harness.Cluster, name string, replicas int32, template corev1.PodTemplateSpec,
	claims ...corev1.PersistentVolumeClaim,
) []*installedPod {
	t.Helper()
	var pods []*installedPod
	for i := range replicas {
		pod := &installedPod{
			cluster: cluster,
			name:    fmt.Sprintf("%s-%d", name, i),
			spec:    template.Spec,
			account: cluster.ServiceAccount(t, harness.Namespace, template.Spec.ServiceAccountName),
			ip:      "127.0.0.1",
			ports:   map[int32]int{},
			volumes: map[string]string{},
		}
		for _, port := range pod.spec.Containers[0].Ports {
			pod.ports[port.ContainerPort] = harness.FreePort(t)
		}
		// A member is found by its name, so it keeps its ports and gets an address that is as free as a port.
		if name == "berth-etcd" {
			unique := harness.FreePort(t)
			pod.ip = fmt.Sprintf("127.1.%d.%d", unique>>8, unique&255)
			for port := range pod.ports {
				pod.ports[port] = int(port)
			}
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
		if volume.EmptyDir != nil {
			harness.Must(t, os.RemoveAll(p.volumes[volume.Name]))
			harness.Must(t, os.Mkdir(p.volumes[volume.Name], 0o700))
		}
	}
	bwrap := harness.Program(t, "bwrap")
	for _, container := range p.spec.InitContainers {
		if result := p.account.Exec(t, "", bwrap, p.commandLine(t, container, peers)...); result.Code != 0 {
			t.Fatalf("init container %s of %s: %+v", container.Name, p.name, result)
		}
	}
	if p.Process == nil {
		p.Process = harness.NewProcess(t, p.name, bwrap, nil, nil)
	}
	p.Args = append(p.commandLine(t, p.spec.Containers[0], peers), extraFlags...)
	p.Launch(t)
}

func (p *installedPod) commandLine(t harness.T, container corev1.Container, peers []*installedPod) []string {
	t.Helper()
	if !*container.SecurityContext.ReadOnlyRootFilesystem || !strings.HasPrefix(container.Image, "berth:") {
		t.Fatalf("the container %s of %s has a writable root, or another image", container.Name, p.name)
	}
	image, user := harness.TheImage(t), p.spec.SecurityContext
	args := []string{
		"--die-with-parent", "--unshare-user", "--unshare-pid", "--clearenv", "--cap-drop", "ALL",
		"--uid", fmt.Sprint(*user.RunAsUser), "--gid", fmt.Sprint(*user.RunAsGroup),
		"--proc", "/proc", "--dev", "/dev", "--chdir", "/",
	}
	top, err := os.ReadDir(image.Root)
	harness.Must(t, err)
	for _, entry := range top {
		args = append(args, "--ro-bind", filepath.Join(image.Root, entry.Name()), "/"+entry.Name())
	}
	for path, content := range p.files(peers) {
		args = append(args, "--ro-bind", harness.WriteFile(t, "file", []byte(content)), path)
	}
	for _, mount := range container.VolumeMounts {
		bind := map[bool]string{false: "--bind", true: "--ro-bind"}[mount.ReadOnly]
		args = append(args, bind, p.volumes[mount.Name], mount.MountPath)
	}
	changes := []string{"0.0.0.0", p.ip}
	for inside, outside := range p.ports {
		changes = append(changes, fmt.Sprint("--secure-port=", inside), fmt.Sprint("--secure-port=", outside),
			fmt.Sprint("--health-address=:", inside), fmt.Sprint("--health-address=", p.ip, ":", outside))
	}
	for name, value := range p.environment(t, container) {
		args, changes = append(args, "--setenv", name, value), append(changes, "$("+name+")", value)
	}
	if p.program != "" {
		args = append(args, "--ro-bind", p.program, "/other/berth", "--setenv", "PATH", "/other",
			"--ro-bind", "/lib", "/lib", "--ro-bind-try", "/lib64", "/lib64")
	}
	args = append(args, "--remount-ro", "/", "--")
	for _, arg := range slices.Concat(container.Command, container.Args) {
		args = append(args, strings.NewReplacer(changes...).Replace(arg))
	}
	return args
}

// files are those that a kubelet adds, with /etc/hosts in place of the cluster's DNS.
func (p *installedPod) files(peers []*installedPod) map[string]string {
	const service, account = "berth-etcd." + harness.Namespace + ".svc", "/var/run/secrets/kubernetes.io/serviceaccount/"
	hosts := "127.0.0.1 localhost\n"
	for _, peer := range peers {
		hosts += fmt.Sprintf("%s %s.%s %[3]s\n", peer.ip, peer.name, service)
	}
	return map[string]string{
		"/etc/hosts": hosts, account + "token": p.account.Config.BearerToken, account + "ca.crt": string(p.cluster.CA.PEM),
		account + "namespace": harness.Namespace,
	}
}

func (p *installedPod) environment(t harness.T, container corev1.Container) map[string]string {
	t.Helper()
	server, err := url.Parse(p.cluster.URL)
	harness.Must(t, err)
	all := map[string]string{"KUBERNETES_SERVICE_HOST": server.Hostname(), "KUBERNETES_SERVICE_PORT": server.Port()}
	for _, variable := range harness.TheImage(t).Config.Env {
		name, value, _ := strings.Cut(variable, "=")
		all[name] = value
	}
	for _, source := range container.EnvFrom {
		found, err := p.cluster.Client.CoreV1().ConfigMaps(harness.Namespace).Get(context.Background(),
			source.ConfigMapRef.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) && ptr.Deref(source.ConfigMapRef.Optional, false) {
			continue
		}
		harness.Must(t, err)
		maps.Copy(all, found.Data)
	}
	// Connections on loopback come from 127.0.0.1, which is what a member checks its peers' certificates for.
	fields := map[string]string{
		"metadata.name": p.name, "metadata.namespace": harness.Namespace, "status.podIP": "127.0.0.1",
	}
	for _, variable := range container.Env {
		if all[variable.Name] = variable.Value; variable.ValueFrom != nil {
			all[variable.Name] = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
	}
	return all
}

// address returns the loopback address of a named port.
func (p *installedPod) address(port string) string {
	return net.JoinHostPort(p.ip, fmt.Sprint(p.port(port)))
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
		if probe == nil {
			continue
		}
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
	// backups is the volume that Jobs share.
	backups string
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
	apply := func(port int) {
		in.writeOverlay(t, shipped, port)
		cluster.Admin.Kubectl(t, "apply", "--server-side", "-k", in.overlay)
	}
	apply(harness.FreePort(t))
	in.readWorkloads(t)
	var ports []int
	for _, replica := range in.replicas {
		ports = append(ports, replica.port("https"))
	}
	apply(harness.Balance(t, ports...))
	in.startPods(t, berthFlags...)
	return in
}

func (in *installed) writeOverlay(t *testing.T, shipped string, port int) {
	relative, err := filepath.Rel(in.overlay, shipped)
	harness.Must(t, err)
	harness.Must(t,
		os.WriteFile(filepath.Join(in.overlay, "kustomization.yaml"),
			fmt.Appendf(nil, installOverlay, relative, port), 0o600))
}

// startPods starts those that are not running, and waits for all.
func (in *installed) startPods(t *testing.T, berthFlags ...string) {
	t.Helper()
	for _, pods := range []struct {
		all   []*installedPod
		flags []string
	}{{in.etcds, nil}, {in.replicas, berthFlags}} {
		for _, pod := range pods.all {
			if pod.Process == nil || !pod.Running() {
				pod.launch(t, in.etcds, pods.flags...)
			}
		}
		for _, pod := range pods.all {
			pod.waitForProbes(t, func() []byte { return in.apiService(t).Spec.CABundle })
		}
	}
	in.WaitForBerth(t)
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
