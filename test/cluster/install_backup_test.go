package cluster_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// runScript runs each command at the root of the repository, and then any Job that it made. It returns their logs.
func (in *installed) runScript(t *testing.T, script string) (logs string) {
	t.Helper()
	for command := range strings.Lines(strings.NewReplacer("|\n", "|", "\\\n", "").Replace(script)) {
		if result := in.Admin.Exec(t, "", "bash", "-eo", "pipefail", "-c", `cd "$0"; `+command,
			harness.Path(t, ".")); result.Code != 0 {
			t.Fatalf("%s: %+v", command, result)
		}
		for _, job := range must(in.Client.BatchV1().Jobs(harness.Namespace).List(t.Context(), metav1.ListOptions{}))(
			t).Items {
			if job.Status.CompletionTime == nil {
				logs += in.runJob(t, &job, 0)
			}
		}
	}
	return logs
}

func (in *installed) runJob(t *testing.T, job *batchv1.Job, code int) (log string) {
	t.Helper()
	pod := newInstalledPods(t, in.Cluster, job.Name, 1, job.Spec.Template)[0]
	pod.volumes["backups"] = in.backups
	pod.launch(t, in.etcds)
	expect(t, "the exit code after "+pod.Log(), pod.Wait(t), code)
	if code == 0 {
		now := new(metav1.Now())
		job.Status = batchv1.JobStatus{StartTime: now, CompletionTime: now, Succeeded: 1, Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue},
			{Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		}}
		must(in.Client.BatchV1().Jobs(job.Namespace).UpdateStatus(t.Context(), job, metav1.UpdateOptions{}))(t)
	}
	return pod.Log()
}

// failJob runs a template with one variable set.
func (in *installed) failJob(t *testing.T, template, name, value string) (log string) {
	t.Helper()
	spec := must(in.Client.BatchV1().CronJobs(harness.Namespace).Get(t.Context(), template, metav1.GetOptions{}))(
		t).Spec.JobTemplate.Spec
	container := &spec.Template.Spec.Containers[0]
	container.EnvFrom, container.Env = nil, []corev1.EnvVar{{Name: name, Value: value}}
	return in.runJob(t, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: template}, Spec: spec}, 1)
}

func (p *installedPod) loseVolume(t *testing.T) {
	p.Kill()
	p.volumes["data"] = t.TempDir()
}

// testMending follows docs/backup.md with three members.
func (in *installed) testMending(t *testing.T) {
	script := func(heading string, block int) string { return harness.Documented(t, "backup.md", heading, block) }
	token := func(claim string) int64 {
		in.Admin.KubectlIn(t,
			`{"apiVersion":"berth.dev/v1alpha1","kind":"Claim","metadata":{"name":"`+claim+`"},"spec":{"pool":"ci"}}`,
			"create", "-f", "-")
		return must(strconv.ParseInt(in.Admin.Kubectl(t, "get", "bclaim", claim, "-o=jsonpath={.status.fencingToken}"), 10,
			64))(t)
	}
	in.backups = t.TempDir()
	in.Admin.Kubectl(t, "apply", in.example(t, "pool"), in.example(t, "member"))
	in.Admin.Kubectl(t, "apply", "--warnings-as-errors", "--dry-run=server", "-k", harness.Path(t, "artifacts/backup"))
	// The first member is down.
	backup := regexp.MustCompile(`berth-\d+-\d+\.db`).FindString(in.runScript(t, script("Back up the shipped etcd", 0)))
	lost := token("lost")
	in.startPods(t)

	contains(t, in.failJob(t, "berth-replace-member", "MEMBER", "berth-etcd-1"), "is running")
	contains(t, in.failJob(t, "berth-replace-member", "MEMBER", "berth-etcd-7"), "no member has")
	in.etcds[1].loseVolume(t)
	in.runScript(t, script("Replace a member", 0))
	in.startPods(t)
	in.runScript(t, script("Replace a member", 1))
	in.etcds[2].Kill() // Now there is no quorum without the new member.
	harness.Eventually(t, "the claim to be read", func() error {
		return harness.Probe(in.Admin.Config, "/apis/berth.dev/v1alpha1/namespaces/default/claims/lost")
	})

	for _, member := range in.etcds {
		member.loseVolume(t)
		member.launch(t, in.etcds)
	}
	for _, replica := range in.replicas {
		replica.Kill()
	}
	in.replicas = in.replicas[:1]
	in.startPods(t)
	contains(t, in.replicas[0].Log(), "this is a new, empty store")
	contains(t, in.failJob(t, "berth-restore", "BACKUP", ""), backup)
	in.runScript(t, strings.ReplaceAll(script("Restore the shipped etcd", 0), "NAME", backup))
	expect(t, "the exit code of the replica", in.replicas[0].Wait(t), 1)
	in.startPods(t)
	expect(t, "the pod's host", in.Admin.Kubectl(t, "get", "bpod", "web", "-o=jsonpath={.spec.host}"), "h1")
	if after := token("after"); after <= lost {
		t.Errorf("the token was %d before the loss, and is %d", lost, after)
	}
}
