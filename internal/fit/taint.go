package fit

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/klog/v2"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// route is the way by which a pod comes to a host.
type route int

const (
	byBinding route = iota
	byCreation
)

func (r route) heeds(effect api.TaintEffect) bool {
	return effect == api.TaintEffectNoExecute || effect == api.TaintEffectNoScheduleNoAdmit ||
		effect == api.TaintEffectNoSchedule && r == byBinding
}

// conditionTaintPrefix marks the taints that Kubernetes sets for passing conditions of a node.
const conditionTaintPrefix = "node.kubernetes.io/"

var cordon = api.Taint{Key: corev1.TaintNodeUnschedulable, Effect: api.TaintEffectNoSchedule}

func taintCauses(pod *api.Pod, host *api.Host, via route) []Cause {
	var causes []Cause
	cordoned := host.Spec.Unschedulable && via.heeds(cordon.Effect) && !tolerated(pod, cordon)
	if cordoned {
		causes = append(causes, cause(api.CauseHostUnschedulable, "host %q is unschedulable", host.Name))
	}
	for _, taint := range host.Spec.Taints {
		if !via.heeds(taint.Effect) || tolerated(pod, taint) ||
			cordoned && taint.Key == cordon.Key && taint.Effect == cordon.Effect {
			continue
		}
		causeType := api.CauseUntoleratedTaint
		if strings.HasPrefix(taint.Key, conditionTaintPrefix) {
			causeType = api.CauseHostUnschedulable
		}
		causes = append(causes,
			cause(causeType, "host %q has the taint %s, which the pod does not tolerate", host.Name,
				coreTaint(taint).ToString()))
	}
	return causes
}

func coreTaint(taint api.Taint) *corev1.Taint {
	return &corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)}
}

func tolerates(t api.Toleration, taint api.Taint) bool {
	core := corev1.Toleration{Key: t.Key, Operator: t.Operator, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
	// A cluster pod has the operators Lt and Gt only if its cluster allows them.
	return core.ToleratesTaint(klog.Logger{}, coreTaint(taint), true)
}

func tolerated(pod *api.Pod, taint api.Taint) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t api.Toleration) bool { return tolerates(t, taint) })
}

// Evicts reports whether a host has a taint that can fail live pods.
func Evicts(host *api.Host) bool {
	return host != nil && slices.ContainsFunc(host.Spec.Taints, func(t api.Taint) bool {
		return t.Effect == api.TaintEffectNoExecute
	})
}

// evict fails a live pod whose time on a host with a NoExecute taint is up.
// Otherwise it returns when that will be, or the zero time for never.
func evict(tx *Tx, key Key) time.Time {
	pod := tx.Pod(key)
	if pod == nil || !Live(pod) || pod.Status.ClusterPod != nil {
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
			next = earliest(next, until)
			continue
		}
		message := fmt.Sprintf("evicted from host %q by the taint %s", host.Name, coreTaint(taint).ToString())
		tx.Put(failed(pod, api.ReasonEvicted, message))
		tx.Tell(Reference(pod), corev1.EventTypeWarning, api.ReasonEvicted, message)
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

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
