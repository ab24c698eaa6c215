package quota

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/client/podgroup"
)

func cpus(count int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(int64(count), resource.DecimalSI)}
}

// aJob has pods of one CPU. Jobs are in the order of their names.
func aJob(name string, have, need int, edits ...func(*Job)) Job {
	j := Job{
		Job: &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}, Rank: podgroup.Rank{Name: name},
		Have: have, Need: need, Pod: &corev1.Pod{Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cpus(1)}}},
		}},
	}
	for _, edit := range edits {
		edit(&j)
	}
	return j
}

func ownedBy(kind string) func(*Job) {
	return func(j *Job) { j.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Controller: new(true)}} }
}

func TestWhoIsSuspended(t *testing.T) {
	queued := func(j *Job) { j.Labels = map[string]string{"kueue.x-k8s.io/queue-name": "q"} }
	outOfScope := func(j *Job) { j.Pod.Spec.ActiveDeadlineSeconds = new(int64(1)) }
	for name, c := range map[string]struct {
		jobs []Job
		want string
	}{
		"the later ones":              {[]Job{aJob("c", 1, 8), aJob("b", 4, 8), aJob("a", 3, 8)}, "b for a, c for a, "},
		"nobody while one can grow":   {[]Job{aJob("a", 3, 8), aJob("b", 3, 5)}, ""},
		"not a lone Job":              {[]Job{aJob("a", 8, 9)}, ""},
		"one that can never be whole": {[]Job{aJob("a", 3, 9), aJob("b", 5, 8)}, "a for b, "},
		"a CronJob's":                 {[]Job{aJob("a", 3, 8), aJob("b", 5, 8, ownedBy("CronJob"))}, "b for a, "},
		"not a JobSet's":              {[]Job{aJob("a", 3, 8), aJob("b", 5, 8, ownedBy("JobSet"))}, "a for b, "},
		"nor Kueue's":                 {[]Job{aJob("a", 3, 8, queued), aJob("b", 5, 8, queued)}, ""},
		"nor one outside the scope":   {[]Job{aJob("a", 3, 8), aJob("b", 5, 8, outOfScope)}, ""},
	} {
		used, got := 0, ""
		for _, j := range c.jobs {
			used += j.Have
		}
		q := &corev1.ResourceQuota{
			Spec:   corev1.ResourceQuotaSpec{Scopes: []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeNotTerminating}},
			Status: corev1.ResourceQuotaStatus{Hard: cpus(8), Used: cpus(used)},
		}
		for _, s := range Suspensions([]*corev1.ResourceQuota{q}, c.jobs) {
			got += fmt.Sprintf("%s for %s, ", s.Job.Name, s.For.Name)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhenAJobResumes(t *testing.T) {
	running, byUser := &batchv1.Job{}, &batchv1.Job{Spec: batchv1.JobSpec{Suspend: new(true)}}
	marked := byUser.DeepCopy()
	marked.Annotations = map[string]string{SuspendedFor: "other"}
	for name, c := range map[string]struct {
		job, first       *batchv1.Job
		incomplete, want bool
	}{
		"the first lacks pods":       {marked, running, true, false},
		"it has them":                {marked, running, false, true},
		"it has gone":                {marked, nil, false, true},
		"its owner has suspended it": {marked, byUser, false, true},
		"it makes way for a third":   {marked, marked, false, false},
		"the user has resumed this":  {running, running, true, true},
	} {
		if got := Resumes(c.job, c.first, c.incomplete); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestNobodyMakesWayForAJobThatOtherPodsKeepOut(t *testing.T) {
	q := &corev1.ResourceQuota{Status: corev1.ResourceQuotaStatus{Hard: cpus(8), Used: cpus(8)}}
	got := Suspensions([]*corev1.ResourceQuota{q}, []Job{aJob("a", 3, 8), aJob("b", 2, 4)})
	if len(got) != 1 || got[0].Job.Name != "a" || got[0].For.Name != "b" {
		t.Errorf("got %+v, want a for b", got)
	}
}

func TestAJobThatRunsShortOfAPodIsMadeWayFor(t *testing.T) {
	q := &corev1.ResourceQuota{Status: corev1.ResourceQuotaStatus{Hard: cpus(8), Used: cpus(8)}}
	running := aJob("b", 0, 1, func(j *Job) { j.Rank.Replacement = true })
	got := Suspensions([]*corev1.ResourceQuota{q}, []Job{aJob("a", 1, 8), running})
	if len(got) != 1 || got[0].Job.Name != "a" || got[0].For.Name != "b" {
		t.Errorf("got %+v, want a for b", got)
	}
}

func TestAJobThatNoQuotaKeepsShortHoldsNothingUp(t *testing.T) {
	q := &corev1.ResourceQuota{Status: corev1.ResourceQuotaStatus{Hard: cpus(8), Used: cpus(8)}}
	running := aJob("c", 0, 1, func(j *Job) { j.Rank.Replacement, j.Pod.Spec.Containers = true, nil })
	got := Suspensions([]*corev1.ResourceQuota{q}, []Job{aJob("a", 3, 8), aJob("b", 5, 8), running})
	if len(got) != 1 || got[0].Job.Name != "b" || got[0].For.Name != "a" {
		t.Errorf("got %+v, want b for a", got)
	}
}
