package queue

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/internal/client/podgroup"
)

// standIns are for the pods that an entry expects. They are like the workers that its leader will get, or else like the
// gang's junior pod. Their volumes and devices are left out, since those claims do not exist yet.
func (p *pass) standIns(e *entry) (pods []*framework.PodInfo) {
	if e.expected == 0 {
		return nil
	}
	members := e.gang.Members()
	model := *members[len(members)-1].Pod
	if leader := e.terms.Leader; leader != nil && leader.Worker != nil {
		model.Spec, model.Labels = workerSpec(leader.Worker, &model), podgroup.WorkerLabels(leader.Worker, &model)
	}
	model.Status = corev1.PodStatus{}
	model.Spec.NodeName, model.Spec.Volumes, model.Spec.ResourceClaims = "", nil, nil
	for i := range e.expected {
		pod := model
		pod.UID = types.UID(fmt.Sprint(model.UID, "+", i))
		info, _ := framework.NewPodInfo(&pod) // The plugins report a term that cannot be parsed.
		pods = append(pods, info)
	}
	return pods
}

func (p *pass) isStandIn(at cluster.Placement) bool { return p.view.Pod(at.Pod.Pod.UID) == nil }

// workerSpec gives a template the requests that the cluster would give a pod of it. Admission may add tolerations too,
// so it has the leader's, and one for each extended resource.
func workerSpec(template *corev1.PodTemplateSpec, leader *corev1.Pod) corev1.PodSpec {
	spec := *template.Spec.DeepCopy()
	spec.SchedulerName = leader.Spec.SchedulerName
	spec.Tolerations = slices.Concat(spec.Tolerations, leader.Spec.Tolerations)
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i, c := range containers {
			requests := corev1.ResourceList{}
			maps.Copy(requests, c.Resources.Limits)
			maps.Copy(requests, c.Resources.Requests)
			containers[i].Resources.Requests = requests
			for _, name := range slices.Sorted(maps.Keys(requests)) {
				if helper.IsExtendedResourceName(name) {
					spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
						Key: string(name), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule,
					})
				}
			}
		}
	}
	return spec
}
