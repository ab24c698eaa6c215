package scheduler

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/gang-scheduler/internal/queue"
	"berth.dev/berth/gang-scheduler/internal/quota"
	"berth.dev/berth/internal/client/podgroup"
)

// stuckTime is how long a Job must have lacked pods before a quota is suspected.
const stuckTime = 2 * time.Second

// shareQuotas suspends and resumes Jobs as package quota says.
func (s *scheduler) shareQuotas(standings []queue.Standing, now time.Time) {
	incomplete, stuck, young := sets.New[types.UID](), map[string][]quota.Job{}, sets.New[string]()
	starting := slices.DeleteFunc(slices.Clone(standings), func(st queue.Standing) bool {
		return st.Reason != podgroup.ReasonIncomplete || st.Terms.Blocked != "" || len(st.Gang.Placed) > 0 ||
			len(st.Gang.Waiting) >= st.Terms.Need
	})
	for _, standing := range append(starting, s.queue.Short()...) {
		g, terms := standing.Gang, standing.Terms
		job := s.onlyJobOf(g)
		if job == nil {
			continue
		}
		if incomplete.Insert(job.UID); now.Sub(standing.Since) < stuckTime {
			if len(g.Placed) > 0 {
				continue // A Job that goes from one completion to the next must not put the others off for ever.
			}
			young.Insert(g.Namespace)
		}
		stuck[g.Namespace] = append(stuck[g.Namespace],
			quota.Job{Job: job, Rank: g.Rank(terms), Pod: g.Members()[0].Pod, Have: len(g.Waiting), Need: terms.Need})
	}
	for namespace, jobs := range stuck {
		quotas, _ := s.watches.quotas.ResourceQuotas(namespace).List(labels.Everything()) // A cache cannot fail.
		if suspensions := quota.Suspensions(quotas, jobs); !young.Has(namespace) {
			s.suspend(suspensions)
		}
	}
	suspended, _ := s.watches.jobs.ByIndex(suspendedIndex, suspendedIndex) // The index exists.
	for _, object := range suspended {
		if job, ok := object.(*batchv1.Job); ok {
			first := s.watches.Job(job.Namespace, job.Annotations[quota.SuspendedFor])
			if quota.Resumes(job, first, first != nil && incomplete.Has(first.UID)) {
				s.setSuspended(job, nil, "GangResumed", "The Job that it made way for no longer lacks pods")
			}
		}
	}
}

// onlyJobOf gives nil unless all of a gang's pods are of one Job, which is not suspended.
func (s *scheduler) onlyJobOf(g *podgroup.Gang) *batchv1.Job {
	owner := metav1.GetControllerOfNoCopy(g.Members()[0])
	if owner == nil {
		return nil
	}
	job := s.watches.Job(g.Namespace, owner.Name)
	for _, m := range g.Members() {
		if job == nil || !metav1.IsControlledBy(m, job) || job.Spec.Suspend != nil && *job.Spec.Suspend {
			return nil
		}
	}
	return job
}

func (s *scheduler) suspend(suspensions []quota.Suspension) {
	for _, each := range suspensions {
		s.setSuspended(each.Job, &each.For.Name, "GangSuspended", fmt.Sprintf(
			"Suspended until Job %s has all its pods, because ResourceQuota %s cannot hold both", each.For.Name, each.Quota))
	}
}

// setSuspended takes the name of the Job to make way for, or nil to resume.
func (s *scheduler) setSuspended(job *batchv1.Job, until *string, reason, message string) {
	type metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	}
	type spec struct {
		Suspend bool `json:"suspend"`
	}
	s.writer.put(subject{"suspension", job.UID}, func(ctx context.Context) error {
		patch, err := json.Marshal(struct {
			Metadata metadata `json:"metadata"`
			Spec     spec     `json:"spec"`
		}{metadata{job.ResourceVersion, map[string]*string{quota.SuspendedFor: until}}, spec{until != nil}})
		if err == nil {
			_, err = s.core.BatchV1().Jobs(job.Namespace).Patch(ctx, job.Name, types.MergePatchType, patch,
				metav1.PatchOptions{})
		}
		if err == nil {
			s.events.Event(job, corev1.EventTypeNormal, reason, message)
		}
		return err
	})
}
