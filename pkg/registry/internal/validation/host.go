package validation

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var taintEffects = []v1alpha1.TaintEffect{
	v1alpha1.TaintEffectPreferNoSchedule, v1alpha1.TaintEffectNoSchedule,
	v1alpha1.TaintEffectNoScheduleNoAdmit, v1alpha1.TaintEffectNoExecute,
}

// Host checks a host's spec.
func Host(host *v1alpha1.Host) field.ErrorList {
	identity := func(t v1alpha1.Taint) string { return t.Key + ":" + string(t.Effect) }
	return slices.Concat(
		resources(specPath.Child("allocatable"), host.Spec.Allocatable),
		uniqueList(specPath.Child("taints"), host.Spec.Taints, maxTaints, identity, taint),
	)
}

// HostStatus checks a report about a host.
func HostStatus(host, _ *v1alpha1.Host) field.ErrorList {
	return resources(statusPath.Child("allocated"), host.Status.Allocated)
}

func taint(path *field.Path, t v1alpha1.Taint) field.ErrorList {
	return slices.Concat(
		metavalidation.ValidateLabelName(t.Key, path.Child("key")),
		invalid(path.Child("value"), t.Value, content.IsLabelValue(t.Value)),
		oneOf(path.Child("effect"), t.Effect, taintEffects...),
	)
}
