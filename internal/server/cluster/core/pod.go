package core

import (
	"cmp"
	"maps"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Pod is what berth keeps of a pod of the cluster. Its host is its node.
type Pod struct {
	api.Pod
	GracePeriod time.Duration
	// Scheduler is the one that the pod names, and Owner the UID of its controller while it has no node.
	Scheduler string
	Owner     types.UID
	// Privileged is true of a pod for which its kubelet makes room, and Started once that has written to the pod.
	Privileged, Started bool
	// placedAt is in Unix seconds.
	placedAt int64
	// placement has the parts of the spec that say where the pod may go. It is nil once the pod has a node.
	placement *corev1.PodSpec
	policy    *Policy
	// claims have only their names, and whether they are ephemeral.
	claims        []constraint.VolumeClaim
	inlineVolumes []api.AttachedVolume
	deviceClaims  []constraint.DeviceClaim
	antiAffinity  []corev1.PodAffinityTerm
	nominatedNode string
	disks         []api.InlineDisk
	// deferred is the part of the requests that the kubelet has put off granting.
	deferred corev1.ResourceList

	// These too are only for a pod without a node. unknown names the parts of its spec that berth cannot fully read.
	claimedResources  []corev1.ResourceName
	features, unknown []string
}

// counting is how kube-scheduler adds up a pod: during a resize, the larger of what it asks for and what it has.
var counting = resource.PodResourcesOptions{
	UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true,
	UseDRANodeAllocatableResourceClaimStatus: true,
}

// deferredOf is what a pod requests beyond what it has, if the kubelet has deferred its resize.
func deferredOf(pod *corev1.Pod, requests corev1.ResourceList) corev1.ResourceList {
	if !resource.IsPodResizeDeferred(pod) {
		return nil
	}
	// Of a pod whose resize is infeasible, only what it has is added up.
	refused := *pod
	refused.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Reason: corev1.PodReasonInfeasible}}
	granted, deferred := resource.PodRequests(&refused, counting), requests.DeepCopy()
	for name, amount := range deferred {
		amount.Sub(granted[name])
		deferred[name] = amount
	}
	return deferred
}

// PodOf takes what berth needs from a pod.
func (policy *Policy) PodOf(pod *corev1.Pod) *Pod {
	p := &Pod{
		policy: policy, claims: claimsOf(pod), inlineVolumes: inlineVolumesOf(pod), deviceClaims: deviceClaimsOf(pod),
		nominatedNode: pod.Status.NominatedNodeName, disks: disksOf(pod),
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		p.antiAffinity = affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	// A year is for ever, and keeps sums of durations from overflowing.
	p.GracePeriod = time.Duration(min(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0), 365*24*3600)) * time.Second
	p.ObjectMeta = metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
		CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp, Annotations: pod.Annotations,
		Labels: pod.Labels,
	}
	p.Scheduler = unique.Make(pod.Spec.SchedulerName).Value()
	p.Started, p.placedAt = pod.Status.StartTime != nil, placedAt(pod)
	p.Privileged = metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) ||
		corev1helpers.PodPriority(pod) >= systemCritical
	p.Spec = api.PodSpec{
		Host: pod.Spec.NodeName, Requests: resource.PodRequests(pod, counting), HostPorts: portsOf(pod),
		Priority: corev1helpers.PodPriority(pod),
	}
	maps.DeleteFunc(p.Spec.Requests, func(name corev1.ResourceName, _ apiresource.Quantity) bool {
		return policy.ignores(name)
	})
	p.Spec.Requests, p.deferred = world.Share(p.Spec.Requests), deferredOf(pod, p.Spec.Requests)
	p.Status = api.PodStatus{Phase: api.PodPhase(pod.Status.Phase), Reason: pod.Status.Reason, Message: pod.Status.Message}
	// Most pods have a node, and where else they could have gone no longer matters.
	if pod.Spec.NodeName == "" {
		p.Spec.Tolerations, p.placement = tolerationsOf(pod), placementOf(&pod.Spec)
		p.claimedResources, p.features = claimedResourcesOf(pod), featuresOfPod(pod)
		p.unknown = withUnknownOperators(&pod.Spec)
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			p.Owner = owner.UID
		}
	}
	return p
}

// systemCritical is the lowest priority for which a kubelet makes room rather than turn the pod away.
const systemCritical = 2_000_000_000

// placedAt goes by the condition that a binding sets. A pod that was created on its node gets that only later.
func placedAt(pod *corev1.Pod) int64 {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionTrue {
			return c.LastTransitionTime.Unix()
		}
	}
	return pod.CreationTimestamp.Unix()
}

// PlacedAt is when a pod that has a node got it, by the cluster's clock and in whole seconds.
func (p *Pod) PlacedAt() time.Time { return time.Unix(p.placedAt, 0) }

func tolerationsOf(pod *corev1.Pod) []api.Toleration {
	var tolerations []api.Toleration
	for _, t := range pod.Spec.Tolerations {
		tolerations = append(tolerations, api.Toleration{
			Key: t.Key, Operator: cmp.Or(t.Operator, corev1.TolerationOpEqual), Value: t.Value,
			Effect: api.TaintEffect(t.Effect), TolerationSeconds: t.TolerationSeconds,
		})
	}
	return tolerations
}

func placementOf(spec *corev1.PodSpec) *corev1.PodSpec {
	return &corev1.PodSpec{
		NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, SchedulingGates: spec.SchedulingGates,
		SchedulerName: spec.SchedulerName, OS: spec.OS, Tolerations: spec.Tolerations,
		TopologySpreadConstraints: spec.TopologySpreadConstraints, PreemptionPolicy: spec.PreemptionPolicy,
		SchedulingGroup: spec.SchedulingGroup,
	}
}

// portsOf leaves out init containers other than sidecars, as kube-scheduler does.
func portsOf(pod *corev1.Pod) []api.HostPort {
	var ports []api.HostPort
	add := func(c *corev1.Container) {
		for _, p := range c.Ports {
			if p.HostPort > 0 {
				ports = append(ports,
					api.HostPort{Port: p.HostPort, Protocol: cmp.Or(p.Protocol, corev1.ProtocolTCP), HostIP: p.HostIP})
			}
		}
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; c.RestartPolicy != nil &&
			*c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			add(c)
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	return ports
}

// Holding is what the pod holds on its node or is nominated for, or nil. The pod may be nil.
func (p *Pod) Holding() *world.Holding {
	if p == nil || world.Finished(&p.Pod) || p.Spec.Host == "" && (p.nominatedNode == "" || p.DeletionTimestamp != nil) {
		return nil
	}
	h := world.HoldingOf(&p.Pod)
	if h.Source = world.Seen; h.Host == "" {
		h.Source, h.Host = world.Nominated, p.nominatedNode
	}
	h.Labels, h.AntiAffinity, h.Terminating, h.Attachments = p.Labels, p.antiAffinity, p.DeletionTimestamp != nil,
		p.inlineVolumes
	h.Disks, h.Deferred, h.Scheduler, h.Since = p.disks, p.deferred, p.Scheduler, p.placedAt
	for _, claim := range p.deviceClaims {
		h.DeviceClaims = append(h.DeviceClaims, claim.Name)
	}
	for _, claim := range p.claims {
		h.VolumeClaims = append(h.VolumeClaims, claim.Name)
	}
	return h
}
