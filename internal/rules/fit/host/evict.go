package host

import (
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Evicts reports whether a host has a taint that can fail live pods.
func Evicts(host *api.Host) bool {
	return host != nil && slices.ContainsFunc(host.Spec.Taints, func(t api.Taint) bool {
		return t.Effect == api.TaintEffectNoExecute
	})
}

// Evict fails a live pod whose time on a host with a NoExecute taint is up.
// Otherwise it returns when that will be, or the zero time for never.
func Evict(tx *world.Tx, key world.Key) time.Time {
	pod := tx.Pod(key)
	if pod == nil || !world.Live(pod) || pod.Status.ClusterPod != nil {
		return time.Time{}
	}
	host := tx.Host(pod.Spec.Host)
	if host == nil {
		return time.Time{}
	}
	var next time.Time
	for _, taint := range host.Spec.Taints {
		if taint.Effect != api.TaintEffectNoExecute {
			continue
		}
		until, limited := toleratedUntil(pod, taint)
		if !limited {
			continue
		}
		if tx.Now.Before(until) {
			next = world.Earliest(next, until)
			continue
		}
		message := fmt.Sprintf("evicted from host %q by the taint %s", host.Name, constraint.CoreTaint(taint).ToString())
		tx.Put(world.Failed(pod, api.ReasonEvicted, message))
		tx.Tell(world.Reference(pod), corev1.EventTypeWarning, api.ReasonEvicted, message)
		return time.Time{}
	}
	return next
}

// toleratedUntil applies the most generous toleration that matches, so that adding one never shortens a stay.
func toleratedUntil(pod *api.Pod, taint api.Taint) (until time.Time, limited bool) {
	var seconds int64
	for _, t := range pod.Spec.Tolerations {
		if !tolerates(t, taint) {
			continue
		}
		if t.TolerationSeconds == nil || *t.TolerationSeconds >= math.MaxInt64/int64(time.Second) {
			return time.Time{}, false
		}
		seconds = max(seconds, *t.TolerationSeconds)
	}
	if seconds == 0 {
		return time.Time{}, true
	}
	since := pod.CreationTimestamp.Time
	if scheduled := meta.FindStatusCondition(pod.Status.Conditions, api.ConditionScheduled); scheduled != nil {
		since = scheduled.LastTransitionTime.Time
	}
	if taint.TimeAdded != nil && taint.TimeAdded.After(since) {
		since = taint.TimeAdded.Time
	}
	// Stored times lose their fraction of a second; one more keeps the eviction from coming early.
	return since.Add(time.Duration(seconds+1) * time.Second), true
}
