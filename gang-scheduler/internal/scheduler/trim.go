package scheduler

import (
	"maps"
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	"berth.dev/berth/gang-scheduler/internal/place"
	"berth.dev/berth/gang-scheduler/internal/quota"
	"berth.dev/berth/internal/client/podgroup"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var podAnnotations = append(slices.Clone(podgroup.Annotations), corev1.MirrorPodAnnotationKey)

// trim drops from an object what neither berth nor the plugins read, before it is cached.
func (w *watches) trim(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	switch o := object.(type) {
	case *corev1.Pod:
		trimPod(o, w.schedulers.Has(o.Spec.SchedulerName))
	case *corev1.Node:
		trimNode(o)
	case *batchv1.Job:
		o.Annotations, o.Spec.Template = only(o.Annotations, quota.SuspendedFor), corev1.PodTemplateSpec{}
	case *api.Pod:
		o.Labels, o.Annotations, o.Status.Conditions = nil, nil, nil
		if o.Spec = (api.PodSpec{Host: o.Spec.Host, Requests: o.Spec.Requests}); o.Status.ClusterPod != nil {
			o.Spec.Requests, o.Status.ClusterPod.Labels, o.Status.ClusterPod.AntiAffinity = nil, nil, nil
		}
	case *unstructured.Unstructured:
		group, err := podgroup.ObjectFrom(o)
		if err != nil {
			// An error would stop the watch for every other gang.
			klog.ErrorS(err, "Cannot read all of a gang's description", "object", klog.KObj(o))
			group.Namespace, group.Name = o.GetNamespace(), o.GetName()
		}
		return group, nil
	}
	return object, nil
}

// trimNode also says, as berth has it, that a node which states no limit on pods has none.
func trimNode(node *corev1.Node) {
	allocatable := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(math.MaxInt32, resource.DecimalSI)}
	maps.Copy(allocatable, node.Status.Allocatable)
	node.Annotations, node.Status = nil, corev1.NodeStatus{
		Allocatable: allocatable, Images: node.Status.Images, DeclaredFeatures: node.Status.DeclaredFeatures,
	}
}

// trimPod leaves the spec of a pod that the scheduler may have to place, since a plugin may read any of that.
func trimPod(pod *corev1.Pod, ours bool) {
	pod.Annotations = only(pod.Annotations, podAnnotations...)
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type != corev1.PodResizePending && c.Type != corev1.DisruptionTarget &&
			(c.Type != corev1.PodScheduled || c.Status == corev1.ConditionTrue)
	})
	if ours && pod.Spec.NodeName == "" {
		return
	}
	if len(pod.Status.Conditions) == 0 {
		pod.Status.Conditions = nil
	}
	pod.Spec.Volumes = append([]corev1.Volume(nil),
		slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return !place.IsStorage(v) })...)
	pod.Spec.EphemeralContainers, pod.Status.EphemeralContainerStatuses, pod.Spec.SecurityContext = nil, nil, nil
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, c := range containers {
			containers[i] = corev1.Container{
				Name: c.Name, Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests}, Ports: c.Ports,
				RestartPolicy: c.RestartPolicy,
			}
		}
	}
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i, c := range statuses {
			statuses[i] = corev1.ContainerStatus{Name: c.Name, Resources: c.Resources, AllocatedResources: c.AllocatedResources}
			if ended := c.State.Terminated; ours && ended != nil {
				statuses[i].State.Terminated = &corev1.ContainerStateTerminated{FinishedAt: ended.FinishedAt}
			}
		}
	}
	if !ours { // One of the scheduler's own may be the model for a replacement.
		pod.Spec.Tolerations, pod.Spec.NodeSelector, pod.Spec.TopologySpreadConstraints = nil, nil, nil
	}
}

func only(annotations map[string]string, keys ...string) (kept map[string]string) {
	for _, key := range keys {
		if value, ok := annotations[key]; ok {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}
