package stored

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/registry/internal/validation"
)

func pods(commit Committer[*v1alpha1.Pod]) *kind[*v1alpha1.Pod] {
	return &kind[*v1alpha1.Pod]{
		name: "Pod", plural: "pods", singular: "pod", short: "bpod", namespaced: true,
		newObject:  func() *v1alpha1.Pod { return &v1alpha1.Pod{} },
		newList:    func() runtime.Object { return &v1alpha1.PodList{} },
		columns:    podColumns,
		selectable: scheme.PodFields,
		index:      "spec.host",
		indexed:    func(pod *v1alpha1.Pod) string { return pod.Spec.Host },
		copySpec:   func(to, from *v1alpha1.Pod) { to.Spec = from.Spec },
		copyStatus: func(to, from *v1alpha1.Pod) { to.Status = from.Status },
		keepAssignment: func(k *keeper, pod, old *v1alpha1.Pod) {
			keep(k, "bindingSet", &pod.Status.BindingSet, old.Status.BindingSet)
			keep(k, "clusterPod", &pod.Status.ClusterPod, old.Status.ClusterPod)
		},
		keepStatus: func(k *keeper, pod, old *v1alpha1.Pod) {
			pod.Status.Phase = cmp.Or(pod.Status.Phase, old.Status.Phase)
			keep(k, "lastSyncTime", &pod.Status.LastSyncTime, old.Status.LastSyncTime)
			k.keepConditions(&pod.Status.Conditions, old.Status.Conditions,
				v1alpha1.ConditionScheduled, v1alpha1.ConditionSynced, v1alpha1.ConditionGangBroken)
		},
		complete:       func(pod, _ *v1alpha1.Pod) { pod.Status.Phase = cmp.Or(pod.Status.Phase, v1alpha1.PodPending) },
		validate:       validation.Pod,
		validateUpdate: validation.PodUpdate,
		validateStatus: validation.PodStatus,
		recognize:      recognizeRecord,
		readOnly:       record,
		stays:          deliveredRecord,
		commit:         commit,
		assigns:        func(pod *v1alpha1.Pod) bool { return pod.Spec.Host != "" },
	}
}

// recognizeRecord marks a record from a backup of storage format 2 as later ones are marked.
func recognizeRecord(pod *v1alpha1.Pod) {
	pod.Spec.Record = pod.Spec.Record || pod.Spec.Host != "" && (pod.Status.ClusterPod != nil || isProtected(pod))
}

func record(pod *v1alpha1.Pod) string {
	if pod.Status.ClusterPod == nil {
		return ""
	}
	return "it is the record of a pod of the cluster, and follows that pod"
}

func deliveredRecord(pod *v1alpha1.Pod) string {
	if pod.Status.ClusterPod == nil || pod.Status.ClusterPod.Delivery != v1alpha1.DeliveryDelivered {
		return ""
	}
	return "the record stays until the cluster's pod goes"
}
