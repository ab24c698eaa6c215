// Package quota ends the deadlock of Jobs that have split a ResourceQuota, so that none of them can make all its pods.
//
// The later Jobs are suspended, which deletes their pods without counting that against them. Each is marked with the
// Job that it makes way for, and is resumed once that one has all its pods or no longer wants them. The mark is all
// the state there is, so a restart loses nothing.
package quota

import (
	"slices"
	"strings"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/client/podgroup"
)

// SuspendedFor is the annotation of a suspended Job that names the Job which it makes way for.
const SuspendedFor = "berth.dev/suspended-for"

// Job is one that has some of its pods.
type Job struct {
	*batchv1.Job
	Rank podgroup.Rank
	// Pod is any of its pods. Besides those on nodes it has Have of them, and needs Need.
	Pod        *corev1.Pod
	Have, Need int
}

// suspendable is false of a Job that runs, since that would lose its work.
func (j Job) suspendable() bool { return !j.Rank.Replacement && !managed(j.Job) }

// Suspension is a Job to suspend, until another has its pods.
type Suspension struct {
	Job, For *batchv1.Job
	Quota    string
}

var pods = core.NewPodEvaluator(nil, clock.RealClock{})

// Suspensions takes the quotas and the incomplete Jobs of one namespace. It ends one quota's deadlock at a time, or two
// Jobs could be made to wait for each other.
func Suspensions(quotas []*corev1.ResourceQuota, jobs []Job) []Suspension {
	byName := func(a, b *corev1.ResourceQuota) int { return strings.Compare(a.Name, b.Name) }
	// A Job that runs may lack a pod for any reason, and has no say unless a quota is one.
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j Job) bool {
		return j.Rank.Replacement && !slices.ContainsFunc(quotas, func(q *corev1.ResourceQuota) bool {
			return counts(q, j) && !fits(q, q.Status.Used, j.Pod, j.Need-j.Have)
		})
	})
	fitsNow := fitsAlone(quotas, jobs)
	for _, q := range slices.SortedFunc(slices.Values(quotas), byName) {
		if suspensions := suspensionsFor(q, jobs, fitsNow); suspensions != nil {
			return suspensions
		}
	}
	return nil
}

// fitsAlone gives a test of whether every quota would have room for a Job, if the other incomplete Jobs had no pods.
func fitsAlone(quotas []*corev1.ResourceQuota, jobs []Job) func(Job) bool {
	others := sync.OnceValue(func() map[*corev1.ResourceQuota]corev1.ResourceList {
		used := map[*corev1.ResourceQuota]corev1.ResourceList{}
		for _, q := range quotas {
			used[q] = usedWithout(q, jobs)
		}
		return used
	})
	return func(job Job) bool {
		return !slices.ContainsFunc(quotas, func(q *corev1.ResourceQuota) bool {
			return counts(q, job) && !fits(q, others()[q], job.Pod, job.Need)
		})
	}
}

func usedWithout(q *corev1.ResourceQuota, jobs []Job) corev1.ResourceList {
	used := q.Status.Used
	for _, j := range jobs {
		if each, err := pods.Usage(j.Pod); err == nil && counts(q, j) {
			for range j.Have {
				used = quota.SubtractWithNonNegativeResult(used, each)
			}
		}
	}
	return used
}

func counts(q *corev1.ResourceQuota, j Job) bool {
	matches, err := pods.Matches(q, j.Pod)
	return err == nil && matches
}

func suspensionsFor(q *corev1.ResourceQuota, jobs []Job, fitsNow func(Job) bool) (suspensions []Suspension) {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j Job) bool { return !counts(q, j) })
	if slices.ContainsFunc(jobs, func(j Job) bool { return fits(q, q.Status.Used, j.Pod, j.Need-j.Have) }) {
		return nil
	}
	// A Job that cannot be suspended is the one to make way for.
	slices.SortFunc(jobs, func(a, b Job) int { return a.Rank.Compare(b.Rank) })
	candidates := slices.Concat(slices.DeleteFunc(slices.Clone(jobs), Job.suspendable), jobs)
	first := slices.IndexFunc(candidates, fitsNow)
	if first < 0 {
		first = slices.IndexFunc(candidates, func(j Job) bool { return fits(q, nil, j.Pod, j.Need) })
	}
	for _, j := range jobs {
		if first >= 0 && j.UID != candidates[first].UID && j.suspendable() {
			suspensions = append(suspensions, Suspension{j.Job, candidates[first].Job, q.Name})
		}
	}
	return suspensions
}

// fits reports whether a quota has room for more pods like one, beside what is used.
func fits(q *corev1.ResourceQuota, used corev1.ResourceList, pod *corev1.Pod, count int) bool {
	each, err := pods.Usage(pod)
	if err != nil {
		return true
	}
	for range count {
		used = quota.Add(used, each)
	}
	within, _ := quota.LessThanOrEqual(quota.Mask(used, quota.ResourceNames(each)), q.Status.Hard)
	return within
}

// managed reports whether something else decides when a Job is suspended. A CronJob only makes its Jobs.
func managed(job *batchv1.Job) bool {
	owner := metav1.GetControllerOfNoCopy(job)
	return owner != nil && owner.Kind != "CronJob" || job.Labels["kueue.x-k8s.io/queue-name"] != "" ||
		ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName
}

// Resumes reports whether a marked Job has waited long enough. first is the Job that it makes way for, or nil if that
// has gone. incomplete is true while the scheduler sees that Job lack pods.
func Resumes(job, first *batchv1.Job, incomplete bool) bool {
	if !ptr.Deref(job.Spec.Suspend, false) || first == nil {
		return true
	}
	if ptr.Deref(first.Spec.Suspend, false) {
		return !metav1.HasAnnotation(first.ObjectMeta, SuspendedFor) // If berth has suspended that too, it goes first.
	}
	return !incomplete
}
