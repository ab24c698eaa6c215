package node_test

import (
	"regexp"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

// way has the commands of one way to install.
type way struct{ name, install, addOns, strict, uninstall, installRelease string }

const (
	repository = images + "/berth"
	own        = " --namespace=berth-system "
	holding    = "kubectl get bclaim job-7 -o 'jsonpath={.status.phase} {.status.member} {.status.fencingToken}'"
	claim      = "cd artifacts/examples; kubectl apply -f pool.yaml -f member.yaml -f claim.yaml"
)

func TestTheManualOnARealNode(t *testing.T) {
	cluster, released := startNode(t), harness.SourceAt(t, harness.LastRelease)
	cluster.sh("make image PUSH=" + repository + ":NEW")
	cluster.sh("make -C " + released + " image PUSH=" + repository + ":old")
	for block, w := range []way{{
		name:    "kustomize",
		install: "make deploy IMAGE=" + repository + ":dev",
		addOns:  "make deploy IMAGE=" + repository + ":dev WITH='gang-scheduler preemption backup'",
		strict:  "kubectl apply -k artifacts/guard/strict", uninstall: harness.Documented(t, "install.md", "Uninstall", 0),
		installRelease: withImage("old") + "kubectl apply -k artifacts",
	}, {
		name:    "helm",
		install: strings.ReplaceAll(harness.Documented(t, "install.md", "With Helm", 0), "REGISTRY", images),
		addOns: "helm upgrade berth artifacts/helm --reuse-values " +
			"--set gangScheduler.enabled=true,preemption.enabled=true,backup.enabled=true",
		strict: "helm upgrade berth artifacts/helm --reuse-values --set guard.mode=strict", uninstall: "helm uninstall berth",
		installRelease: "helm install berth artifacts/helm --set image.repository=" + repository + ",image.tag=old",
	}} {
		upgrade := "cp -R artifacts " + t.TempDir() + "; cd $_; " + withImage("NEW") +
			harness.Documented(t, "../CHANGELOG.md", "Upgrading", block)
		for _, step := range []struct {
			name string
			run  func(node)
		}{
			{"install", func(n node) { n.sh("make image PUSH=" + repository + ":dev\n" + w.install); n.startsCleanly() }},
			{"bind", node.bind},
			{"gang", func(n node) { n.sh(w.addOns); n.awaitBerth(); n.sh(w.strict); n.runGang() }},
			{"outages", node.surviveOutages},
			{"backup", node.backUpAndRestore},
			{"uninstall", func(n node) { n.uninstall(w) }},
			{"upgrade", func(n node) { n.upgrade("cd "+released+"; "+w.installRelease, upgrade); n.uninstall(w) }},
		} {
			if !t.Run(w.name+"/"+step.name, func(t *testing.T) {
				n := node{cluster.Cluster, t}
				defer n.describeFailure()
				step.run(n)
			}) {
				return
			}
		}
	}
}

// withImage edits the kustomization as the manual says.
func withImage(tag string) string {
	return "sed -i 's|newName: .*|newName: " + repository + "|; s|newTag: .*|newTag: " + tag +
		"|' artifacts/base/kustomization.yaml\n"
}

func (n node) describeFailure() {
	if n.t.Failed() {
		out, _ := n.try(`set +e; kubectl get pods -A -o wide; kubectl events -A --types=Warning
			kubectl logs` + own + `--all-containers --prefix --tail=30 -l app.kubernetes.io/name`)
		n.t.Log(out)
	}
}

func (n node) expect(script, want string) {
	n.t.Helper()
	if got := n.sh(script); got != want {
		n.t.Fatalf("%s: got %q, want %q", script, got, want)
	}
}

func (n node) awaitBerth() {
	n.t.Helper()
	n.await(`for workload in $(kubectl get statefulsets,deployments` + own + `-o name); do
			kubectl rollout status` + own + `$workload
		done
		kubectl get bhost guest`)
}

func (n node) startsCleanly() {
	n.awaitBerth()
	n.expect("kubectl get pods"+own+"-o 'jsonpath={..restartCount}'", "0 0 0 0")
	if report := n.await("kubectl berth doctor"); !strings.Contains(report, "audit, and calls reach it") ||
		strings.Contains(report, "skipped") {
		n.t.Fatal(report)
	}
}

const busybox = "name: main, image: " + images + "/busybox, imagePullPolicy: IfNotPresent"

func (n node) bind() {
	n.sh(`kubectl create -f - <<END
apiVersion: v1
kind: Pod
metadata: {name: web}
spec: {schedulerName: none, restartPolicy: Never, containers: [{` + busybox + `, args: [echo, hello]}]}
END`)
	example := harness.Documented(n.t, "cluster.md", "Cluster pods, nodes and volumes", 0)
	n.sh(strings.ReplaceAll(example, "node-1", "guest"))
	n.sh("kubectl wait pod/web --for=jsonpath={.status.phase}=Succeeded --timeout=10m")
	n.expect("kubectl logs web; kubectl delete pod web >/dev/null", "hello")
}

// runGang needs most of the CPU that berth leaves of the node's two.
func (n node) runGang() {
	n.sh(`kubectl create priorityclass urgent --value=10; kubectl create -f - <<END
apiVersion: v1
kind: Pod
metadata: {name: filler}
spec: {terminationGracePeriodSeconds: 2, containers: [{` + busybox + `, resources: {requests: {cpu: 1}}}]}
END
kubectl wait pod/filler --for=condition=Ready --timeout=10m; kubectl create -f - <<END
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 2
  completions: 2
  backoffLimit: 0
  template:
    spec:
      schedulerName: berth-gang
      priorityClassName: urgent
      restartPolicy: Never
      containers: [{` + busybox + `, args: [sleep, "3"], resources: {requests: {cpu: 600m}}}]
END
kubectl wait job/train --for=condition=Complete --timeout=10m`)
	n.expect("kubectl get pod filler --ignore-not-found", "")
	n.sh("kubectl delete job/train priorityclass/urgent")
}

func (n node) surviveOutages() {
	n.sh(claim)
	before := n.sh(holding)
	if !strings.HasPrefix(before, "Bound m1 ") {
		n.t.Fatal(before)
	}
	n.sh("kubectl delete pods" + own + "-l 'app.kubernetes.io/name in (berth, berth-etcd)'")
	n.awaitBerth()
	n.expect(holding, before)

	// SIGINT has systemd reboot.
	const bootID = "kubectl get node guest -o jsonpath={.status.nodeInfo.bootID}"
	earlier := n.sh(bootID)
	n.sh(`kubectl create --namespace=kube-system -f - <<END
apiVersion: v1
kind: Pod
metadata: {name: reboot}
spec:
  hostPID: true
  restartPolicy: Never
  containers: [{` + busybox + `, args: [kill, -INT, "1"], securityContext: {privileged: true}}]
END`)
	n.await("[[ $(" + bootID + ") != " + earlier + " ]]")
	n.sh(`kubectl delete pod reboot --namespace=kube-system --wait=false
		kubectl run after --image=` + images + `/busybox --restart=Never -- true
		kubectl wait pod/after --for=jsonpath={.status.phase}=Succeeded --timeout=14m; kubectl delete pod after`)
	n.awaitBerth()
	n.expect(holding, before)
	n.await("kubectl berth doctor")
}

// backUpAndRestore shortens the schedule, which is of six hours.
func (n node) backUpAndRestore() {
	before := n.sh(holding)
	n.sh("kubectl patch cronjob berth-backup" + own + `-p '{"spec": {"schedule": "* * * * *"}}'`)
	job := n.await("kubectl get jobs" + own + "-o name | grep -m1 berth-backup-")
	n.sh("kubectl patch cronjob berth-backup" + own + `-p '{"spec": {"suspend": true}}'`)
	n.sh("kubectl wait " + job + own + "--for=condition=Complete --timeout=10m")
	backup := regexp.MustCompile(`berth-\d+-\d+\.db`).FindString(n.sh("kubectl logs " + job + own))
	n.sh("kubectl delete bclaim job-7")
	n.sh(strings.ReplaceAll(harness.Documented(n.t, "backup.md", "Restore the shipped etcd", 0), "NAME", backup))
	n.await("[[ $(" + holding + ") == '" + before + "' ]]")
}

func (n node) uninstall(w way) {
	n.sh(w.uninstall)
	n.sh("kubectl wait --for=delete namespace/berth-system --timeout=10m")
	// The class keeps a volume that was released, and events stay for an hour.
	n.expect(`kinds=$(kubectl api-resources --verbs=list -o name | grep -v -e ^events -e ^persistentvolumes | paste -sd,)
		kubectl get "$kinds" -A -o name 2>/dev/null | { grep berth || true; }`, "")
}

func (n node) upgrade(install, upgrade string) {
	n.sh(install)
	n.awaitBerth()
	n.sh(claim)
	before := n.sh(holding)
	n.sh(upgrade)
	n.awaitBerth()
	n.expect("kubectl get pods"+own+"-o jsonpath={.items[*].spec.containers[*].image} | xargs -n1 | sort -u",
		repository+":NEW")
	n.expect(holding, before)
	n.await("kubectl berth doctor")
}
