package cluster_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/test/internal/harness"
)

func helm(t *testing.T, user *harness.User, args ...string) harness.Result {
	t.Helper()
	home := t.TempDir()
	return user.Exec(t, "", "env", slices.Concat([]string{
		"HELM_CACHE_HOME=" + home, "HELM_CONFIG_HOME=" + home, "HELM_DATA_HOME=" + home, harness.Program(t, "helm"),
	}, args)...)
}

func mustHelm(t *testing.T, user *harness.User, args ...string) string {
	t.Helper()
	result := helm(t, user, args...)
	if result.Code != 0 {
		t.Fatalf("helm %v: %+v", args, result)
	}
	return result.Stdout
}

// canonical gives each object of a stream as JSON, whose keys are in order.
func canonical(t *testing.T, stream string) (objects []string) {
	for document := range strings.SplitSeq(stream, "\n---\n") {
		objects = append(objects, string(must(yaml.YAMLToJSON([]byte(document)))(t)))
	}
	return objects
}

func TestTheChartEqualsTheKustomizations(t *testing.T) {
	t.Parallel()
	offline := &harness.User{Kubeconfig: harness.WriteFile(t, "kubeconfig", nil)}
	template := []string{"template", "berth", harness.Path(t, "artifacts/helm"), "--kube-version=1.34.0", "--set"}
	for values, kustomizations := range map[string][]string{
		"guard.mode=off":                       {"."},
		"ha=true,guard.mode=strict":            {"ha", "guard/strict"},
		"guard.mode=audit,backup.enabled=true": {".", "guard/audit", "backup"},
		"guard.mode=enforce,preemption.enabled=true,gangScheduler.enabled=true": {
			".", "guard/enforce", "preemption", "gang-scheduler",
		},
	} {
		var want []string
		for _, dir := range kustomizations {
			want = append(want, canonical(t, offline.Kubectl(t, "kustomize", harness.Path(t, "artifacts/"+dir)))...)
		}
		got := canonical(t, mustHelm(t, offline, append(template, values)...))
		expect(t, values+`; does the chart need "make generate"?`, slices.Sorted(slices.Values(got)),
			slices.Sorted(slices.Values(want)))
	}
	renamed := mustHelm(t, offline,
		append(template, "image.repository=r/b,image.tag=v1,backup.enabled=true,gangScheduler.enabled=true")...)
	expect(t, "the images that were named", strings.Count(renamed, "image: r/b:v1\n"), strings.Count(renamed, " image: "))
	external := mustHelm(t, offline,
		append(template, "etcd.external.servers={https://etcd:2379},etcd.external.tlsSecret=tls")...)
	contains(t, external, "secretName: tls")
	expect(t, "mentions of the shipped etcd", strings.Count(external, "berth-etcd"), 0)
	adjusted := strings.Join(canonical(t, mustHelm(t, offline, append(template,
		"resources.requests.memory=640Mi,etcd.resources.requests.memory=256Mi,extraArgs={--v=2},"+
			"gangScheduler.enabled=true,gangScheduler.extraArgs={--scheduler-name=volcano},"+
			"image.pullSecrets={pull},etcd.storageClassName=fast")...)), "\n")
	for _, line := range []string{
		`"kind":"Deployment".*"--v=2"\].*"resources":{"requests":{"memory":"640Mi"}}.*"imagePullSecrets":\[{"name":"pull"}`,
		`"kind":"Deployment".*\["berth-gang-scheduler",.*"--scheduler-name=volcano"\]`,
		`"kind":"StatefulSet".*"resources":{"requests":{"memory":"256Mi"}}.*"storageClassName":"fast"`,
	} {
		expect(t, "objects that match "+line, len(regexp.MustCompile(line).FindAllString(adjusted, -1)), 1)
	}
	for values, named := range map[string]string{
		"guard.mode=on": "mode", "guards.mode=audit": "guards", "etcd.external.tlsSecret=tls": "etcd.external.servers",
	} {
		contains(t, helm(t, offline, append(template, values)...).Stderr, named)
	}
}

// Helm drops a value that is null, as one is whose key has nothing after it.
func TestAnEmptyValueOfTheChartIsHarmlessOrNamed(t *testing.T) {
	t.Parallel()
	offline := &harness.User{Kubeconfig: harness.WriteFile(t, "kubeconfig", nil)}
	template := []string{"template", "berth", harness.Path(t, "artifacts/helm"), "--kube-version=1.34.0"}
	plain := mustHelm(t, offline, template...)
	for _, key := range strings.Fields(`image image.repository image.tag image.pullSecrets ha extraArgs resources etcd
		etcd.resources etcd.storageClassName etcd.external etcd.external.servers etcd.external.tlsSecret guard guard.mode
		preemption preemption.enabled gangScheduler gangScheduler.enabled gangScheduler.extraArgs backup backup.enabled`) {
		got := helm(t, offline, append(template, "--set", key+"=null")...)
		if got.Code != 0 {
			contains(t, got.Stderr, "missing property '"+key[strings.LastIndex(key, ".")+1:]+"'")
		} else {
			expect(t, key+" changes nothing", got.Stdout == plain, true)
		}
	}
}

func TestHelm(t *testing.T) {
	t.Parallel()
	harness.Build(t, "./cmd/kubectl-berth")
	in := &installed{Cluster: harness.StartCluster(t, harness.ClusterOptions{}), overlay: t.TempDir()}
	in.StartControllers(t, []string{"namespace", "garbagecollector", "pvc-protection"})
	// The copy of the chart differs only in its Service, which points at loopback.
	chart, port := filepath.Join(t.TempDir(), "berth"), harness.FreePort(t)
	harness.Must(t, os.CopyFS(chart, os.DirFS(harness.Path(t, "artifacts/helm"))))
	in.writeOverlay(t, harness.Path(t, "artifacts"), port)
	harness.Must(t,
		os.WriteFile(filepath.Join(chart, "generated/base.yaml"),
			[]byte(in.Admin.Kubectl(t, "kustomize", in.overlay)), 0o600))

	mustHelm(t, in.Admin, "install", "berth", chart)
	in.readWorkloads(t)
	replica := in.replicas[0]
	replica.ports[replica.spec.Containers[0].Ports[0].ContainerPort] = port
	in.startPods(t)
	authorities := in.authorities(t)

	contains(t, helm(t, in.Admin, "upgrade", "berth", chart, "--set=ha=true").Stderr, "ha cannot be changed")
	mustHelm(t, in.Admin, "upgrade", "berth", chart,
		"--set=guard.mode=enforce,backup.enabled=true,preemption.enabled=true,gangScheduler.enabled=true")
	awaitDoctor(t, in.Admin, "", "enforce, and calls reach it", "and may preempt")
	expect(t, "the authorities", in.authorities(t), authorities)
	in.testGangScheduler(t)

	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	mustHelm(t, in.Admin, "upgrade", "berth", chart,
		"--set=guard.mode=strict,etcd.external.servers={"+etcd.Endpoints()[0]+"}")
	expect(t, "the deletion of the backups", must(in.Client.CoreV1().PersistentVolumeClaims(harness.Namespace).Get(
		t.Context(), "berth-backups", metav1.GetOptions{}))(t).DeletionTimestamp, nil)
	replica.Kill()
	in.etcds[0].Kill()
	in.etcds = nil
	deployments := in.Client.AppsV1().Deployments(harness.Namespace)
	replica.spec = must(deployments.Get(t.Context(), "berth", metav1.GetOptions{}))(t).Spec.Template.Spec
	in.startPods(t)
	awaitDoctor(t, in.Admin, "", "strict, and calls reach it")

	guard := must(in.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Watch(t.Context(),
		metav1.ListOptions{}))(t)
	server := must(deployments.Watch(t.Context(), metav1.ListOptions{}))(t)
	replica.Kill() // Uninstalling must not depend on a working berth.
	mustHelm(t, in.Admin, "uninstall", "berth")
	if deletedAt(t, guard) > deletedAt(t, server) {
		t.Error("the guard outlived the server")
	}
	in.Admin.Kubectl(t, "wait", "--for=delete", "namespace/"+harness.Namespace, "--timeout=2m")
	in.expectNothingLeft(t)
}

// testGangScheduler runs its Deployment's pod in the image, until that has placed a pod.
func (in *installed) testGangScheduler(t *testing.T) {
	deployment := must(in.Client.AppsV1().Deployments(harness.Namespace).Get(t.Context(), "berth-gang-scheduler",
		metav1.GetOptions{}))(t)
	scheduler := newInstalledPods(t, in.Cluster, deployment.Name, 1, deployment.Spec.Template)[0]
	expect(t, "the priority class", scheduler.spec.PriorityClassName, "berth")
	scheduler.launch(t, nil)
	defer scheduler.Kill()
	scheduler.waitForProbes(t, func() []byte { return nil })

	s := &site{plane: &plane{Cluster: in.Cluster}, t: t, ctx: t.Context(), ns: "default", core: in.Client.CoreV1()}
	s.berth = s.as(in.Admin)
	node := s.addNode("n", "1")
	s.addPod("lone", "1", func(p *corev1.Pod) { p.Spec.SchedulerName = "berth-gang" })
	s.awaitDelivered("lone", node)
}

// deletedAt gives the revision of the cluster's etcd at the first deletion.
func deletedAt(t *testing.T, events watch.Interface) int {
	defer events.Stop()
	for event := range events.ResultChan() {
		if event.Type == watch.Deleted {
			return must(strconv.Atoi(must(meta.Accessor(event.Object))(t).GetResourceVersion()))(t)
		}
	}
	t.Fatal("nothing was deleted")
	return 0
}
