package cluster_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// Each way to install is upgraded by the changelog's own commands, from the last release's manifests and server.
func TestUpgradingAnInstall(t *testing.T) {
	t.Parallel()
	harness.Build(t, "./cmd/kubectl-berth")
	cluster, released := harness.StartCluster(t, harness.ClusterOptions{}), harness.SourceAt(t, harness.LastRelease)
	cluster.StartControllers(t, []string{"namespace", "garbagecollector", "pvc-protection"})

	for block, way := range []string{"kustomize", "helm"} {
		t.Run(way, func(t *testing.T) {
			in, port, home := &installed{Cluster: cluster, overlay: t.TempDir()}, harness.FreePort(t), t.TempDir()
			// run takes the manifests from a directory, with the Service pointed at loopback.
			run := func(artifacts, script string) {
				in.writeOverlay(t, artifacts, port)
				chart := filepath.Join(t.TempDir(), "berth")
				harness.Must(t, os.CopyFS(chart, os.DirFS(filepath.Join(artifacts, "helm"))))
				harness.Must(t, os.WriteFile(filepath.Join(chart, "generated/base.yaml"),
					[]byte(in.Admin.Kubectl(t, "kustomize", in.overlay)), 0o600))
				in.runScript(t, strings.NewReplacer("artifacts/helm", chart, "-k artifacts", "-k "+in.overlay,
					"helm ", "HOME="+home+" "+harness.Program(t, "helm")+" ").Replace(script))
			}
			run(filepath.Join(released, "artifacts"),
				[]string{"kubectl apply -k artifacts", "helm install berth artifacts/helm"}[block])
			in.readWorkloads(t)
			old := in.replicas[0]
			old.ports[old.spec.Containers[0].Ports[0].ContainerPort] = port
			old.program = harness.BuildAt(t, harness.LastRelease)
			in.startPods(t)
			in.Admin.Kubectl(t, "apply", in.example(t, "pool"), in.example(t, "member"), in.example(t, "claim"))
			holding := func() string {
				return in.Admin.Kubectl(t, "get", "bclaim", "job-7",
					"--output=jsonpath={.status.phase} {.status.member} {.status.fencingToken} {.status.details}")
			}
			before, authorities := holding(), in.authorities(t)
			contains(t, before, "Bound m1")

			// The test stands in for the rollouts, in the order that the commands give them.
			const rollout = "kubectl rollout status deployment/berth -n berth-system\n"
			first, last, _ := strings.Cut(harness.Documented(t, "../CHANGELOG.md", "Upgrading", block), rollout)
			etcdMayRoll := func() bool {
				set := must(in.Client.AppsV1().StatefulSets(harness.Namespace).Get(t.Context(), "berth-etcd",
					metav1.GetOptions{}))(t)
				return *set.Spec.UpdateStrategy.RollingUpdate.Partition < *set.Spec.Replicas
			}
			run(harness.Path(t, "artifacts"), first)
			etcds := in.etcds
			in.readWorkloads(t)
			etcds[0].spec, in.etcds, in.replicas[0].ports = in.etcds[0].spec, etcds, old.ports
			expect(t, "the image", in.replicas[0].spec.Containers[0].Image, []string{"berth:dev", "berth:NEW"}[block])
			expect(t, "whether etcd may roll beside the old replica", etcdMayRoll(), false)
			old.Kill()
			in.startPods(t)
			run(harness.Path(t, "artifacts"), last)
			expect(t, "whether etcd may roll in the end", etcdMayRoll(), true)
			etcds[0].Kill()
			in.startPods(t)
			expect(t, "the claim", holding(), before)
			expect(t, "the authorities", in.authorities(t), authorities)
			in.testPriorityClass(t)
			awaitDoctor(t, in.Admin, "")

			in.replicas[0].Kill()
			run(harness.Path(t, "artifacts"), []string{"kubectl delete -k artifacts", "helm uninstall berth"}[block])
			in.Admin.Kubectl(t, "wait", "--for=delete", "namespace/"+harness.Namespace, "--timeout=2m")
		})
	}
}
