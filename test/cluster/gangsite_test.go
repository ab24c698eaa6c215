package cluster_test

import (
	"fmt"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// startGangPlane has the guard enforcing, the right to preempt, the real Job controller and one gang scheduler.
func startGangPlane(t harness.T) *plane {
	p := &plane{Cluster: harness.StartCluster(t, harness.ClusterOptions{})}
	p.proxy = startProxy(t, p.Cluster)
	p.replicas = p.InstallBerth(t, harness.InstallOptions{Replicas: 2, Through: p.proxy.url}).Replicas
	p.InstallGuard(t, "enforce")
	p.Admin.Kubectl(t, "apply", "-k", harness.Path(t, "artifacts/preemption"))
	p.StartControllers(t, []string{"job", "persistentvolume-binder", "resourcequota", "resourceclaim-controller"})
	p.gangs = p.StartGangScheduler(t)
	return p
}

func gangSite(t *testing.T) *site {
	s := newSiteOn(t, gangPlane())
	s.gangs.ShowLogOnFailure(t)
	return s
}

func parallelGangSite(t *testing.T) *site {
	t.Parallel()
	return gangSite(t)
}

func (s *site) addNodes(count int, cpu string, edits ...func(*corev1.Node)) {
	for i := range count {
		s.addNode(fmt.Sprint("n", i), cpu, append(edits, s.schedulable)...)
	}
}

func (s *site) ganged(pod *corev1.Pod) {
	s.scheduled(pod)
	pod.Spec.SchedulerName = "berth-gang"
}

// addJob makes a Job of one-CPU pods.
func (s *site) addJob(name string, size int32, edits ...func(*corev1.Pod)) {
	s.t.Helper()
	pod := aCorePod("", "1", append(edits, s.ganged)...)
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	must(s.Client.BatchV1().Jobs(s.ns).Create(s.ctx, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: batchv1.JobSpec{
			Parallelism: &size, Completions: &size, CompletionMode: new(batchv1.IndexedCompletion),
			Template: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec},
		},
	}, metav1.CreateOptions{}))(s.t)
}

// addMember makes a pod of a gang that is named by a label.
func (s *site) addMember(name, gang, size string, edits ...func(*corev1.Pod)) {
	s.t.Helper()
	s.addPod(name, "1", slices.Concat([]func(*corev1.Pod){s.ganged, func(p *corev1.Pod) {
		p.Labels = map[string]string{"berth.dev/gang": gang, "job-name": gang}
		p.Annotations = map[string]string{"berth.dev/gang-size": size}
	}}, edits)...)
}

// members leaves out the pods that have finished or are terminating.
func (s *site) members(gang string) []corev1.Pod {
	pods := must(s.core.Pods(s.ns).List(s.ctx, metav1.ListOptions{LabelSelector: "job-name=" + gang}))(s.t).Items
	return slices.DeleteFunc(pods, func(p corev1.Pod) bool {
		return p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodSucceeded
	})
}

// standing counts a gang's pods: those with a node as "placed", and the others by why they wait.
type standing = map[string]int

func (s *site) standing(gang string) standing { return standingOf(s.members(gang)) }

func standingOf(pods []corev1.Pod) standing {
	counts := standing{}
	for _, pod := range pods {
		state := "unseen"
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.PodScheduled {
				state = c.Reason
			}
		}
		if pod.Spec.NodeName != "" {
			state = "placed"
		}
		counts[state]++
	}
	return counts
}

func (s *site) awaitStanding(gang, state string, pods int) {
	s.t.Helper()
	eventually(s.t, "the gang "+gang, func() standing { return s.standing(gang) }, standing{state: pods})
}

// finish does what kubelets do when a gang's work is done.
func (s *site) finish(gang string) {
	for _, pod := range s.members(gang) {
		s.patchPod(pod.Name, `{"status":{"phase":"Succeeded"}}`, "status")
	}
}

// perNode counts the pods that have not finished.
func (s *site) perNode() map[string]int {
	counts := map[string]int{}
	for _, pod := range must(s.core.Pods(s.ns).List(s.ctx, metav1.ListOptions{}))(s.t).Items {
		if pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodSucceeded {
			counts[pod.Spec.NodeName]++
		}
	}
	return counts
}

// fill puts a one-CPU pod without a priority on a node, and waits until berth counts it.
func (s *site) fill(name, node string, edits ...func(*corev1.Pod)) {
	s.t.Helper()
	expect(s.t, "the filler "+name, s.createOn(name, "1", node, edits...), "ok")
}

func (s *site) awaitTerminating(names ...string) {
	s.t.Helper()
	eventually(s.t, "the terminating pods", s.terminating, names)
}
