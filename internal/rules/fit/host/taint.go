package host

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func applies(via constraint.Route, effect api.TaintEffect) bool {
	return effect == api.TaintEffectNoExecute || effect == api.TaintEffectNoScheduleNoAdmit ||
		effect == api.TaintEffectNoSchedule && via == constraint.ByBinding
}

// conditionTaintPrefix marks the taints that Kubernetes sets for passing conditions of a node.
const conditionTaintPrefix = "node.kubernetes.io/"

var cordon = api.Taint{Key: corev1.TaintNodeUnschedulable, Effect: api.TaintEffectNoSchedule}

// TaintCauses lists the taints, and the cordon, that keep a pod off a host.
func TaintCauses(pod *api.Pod, host *api.Host, via constraint.Route) []world.Cause {
	var causes []world.Cause
	cordoned := host.Spec.Unschedulable && applies(via, cordon.Effect) && !tolerated(pod, cordon)
	if cordoned {
		causes = append(causes, world.Because(api.CauseHostUnschedulable, "host %q is unschedulable", host.Name)...)
	}
	for _, taint := range host.Spec.Taints {
		if !applies(via, taint.Effect) || tolerated(pod, taint) ||
			cordoned && taint.Key == cordon.Key && taint.Effect == cordon.Effect {
			continue
		}
		causeType := api.CauseUntoleratedTaint
		if strings.HasPrefix(taint.Key, conditionTaintPrefix) {
			causeType = api.CauseHostUnschedulable
		}
		causes = append(causes,
			world.Because(causeType, "host %q has the taint %s, which the pod does not tolerate", host.Name,
				constraint.CoreTaint(taint).ToString())...)
	}
	return causes
}

func tolerates(t api.Toleration, taint api.Taint) bool {
	core := corev1.Toleration{Key: t.Key, Operator: t.Operator, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
	// A cluster pod has the operators Lt and Gt only if its cluster allows them.
	return core.ToleratesTaint(klog.Logger{}, constraint.CoreTaint(taint), true)
}

func tolerated(pod *api.Pod, taint api.Taint) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t api.Toleration) bool { return tolerates(t, taint) })
}
