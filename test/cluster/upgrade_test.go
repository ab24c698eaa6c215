package cluster_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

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

			run(harness.Path(t, "artifacts"), documentedScript(t, "../CHANGELOG.md", "Upgrading", block))
			etcds := in.etcds
			in.readWorkloads(t)
			in.etcds = etcds
			old.Kill()
			in.replicas[0].ports = old.ports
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
