package core

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/storage/ephemeral"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/fit/volume"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Pod is what berth keeps of a pod of the cluster. Its host is its node.
type Pod struct {
	api.Pod
	// placement has the parts of the spec that say where the pod may go. It is nil once the pod has a node.
	placement *corev1.PodSpec
	policy    *Policy
	// claims have only their names, and whether they are ephemeral.
	claims []constraint.VolumeClaim
}

// counting is how kube-scheduler adds up a pod: during a resize, the larger of what it asks for and what it has.
var counting = resource.PodResourcesOptions{
	UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true,
}

// PodOf takes what berth needs from a pod.
func (policy *Policy) PodOf(pod *corev1.Pod) *Pod {
	p := &Pod{policy: policy, claims: claimsOf(pod)}
	p.ObjectMeta = metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
		DeletionTimestamp: pod.DeletionTimestamp, Annotations: pod.Annotations, Labels: pod.Labels,
	}
	p.Spec = api.PodSpec{Host: pod.Spec.NodeName, Requests: resource.PodRequests(pod, counting), HostPorts: portsOf(pod)}
	maps.DeleteFunc(p.Spec.Requests, func(name corev1.ResourceName, _ apiresource.Quantity) bool {
		return policy.ignores(name)
	})
	p.Status = api.PodStatus{Phase: api.PodPhase(pod.Status.Phase), Reason: pod.Status.Reason, Message: pod.Status.Message}
	// Most pods have a node, and where else they could have gone no longer matters.
	if pod.Spec.NodeName == "" {
		p.Spec.Tolerations, p.placement = tolerationsOf(pod), placementOf(&pod.Spec)
	}
	return p
}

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
		SchedulerName: spec.SchedulerName,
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

func claimsOf(pod *corev1.Pod) []constraint.VolumeClaim {
	var claims []constraint.VolumeClaim
	for i := range pod.Spec.Volumes {
		var claim constraint.VolumeClaim
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			claim.Name = v.PersistentVolumeClaim.ClaimName
		case v.Ephemeral != nil:
			claim.Name, claim.Ephemeral = ephemeral.VolumeClaimName(pod, v), true
		default:
			continue
		}
		if !slices.ContainsFunc(claims, func(c constraint.VolumeClaim) bool { return c.Name == claim.Name }) {
			claims = append(claims, claim)
		}
	}
	return claims
}

// Holding is what the pod holds on its node, or nil. The pod may be nil.
func (p *Pod) Holding() *world.Holding {
	if p == nil || !world.Live(&p.Pod) {
		return nil
	}
	h := world.HoldingOf(&p.Pod)
	h.Source = world.Seen
	for _, claim := range p.claims {
		h.VolumeClaims = append(h.VolumeClaims, claim.Name)
	}
	return h
}

// Scheduler names the scheduler of a pod that has no node.
func (p *Pod) Scheduler() string {
	if p.placement == nil {
		return ""
	}
	return p.placement.SchedulerName
}

// Describe is the pod by itself, without the objects that it refers to.
func (p *Pod) Describe() *constraint.ClusterPod {
	return &constraint.ClusterPod{Pod: &p.Pod, Spec: p.placement, Skipped: p.policy.SkippedChecks}
}

// Describe gathers all that the rules need to know of a pod. It gives nil for nil.
func (c *Cluster) Describe(ctx context.Context, from Freshness, pod *Pod) (*constraint.ClusterPod, error) {
	if pod == nil {
		return nil, nil
	}
	described := pod.Describe()
	if pod.Spec.Host != "" {
		return described, nil
	}
	described.Claims = slices.Clone(pod.claims)
	for i := range described.Claims {
		if err := c.DescribeClaim(ctx, from, pod.Namespace, &described.Claims[i]); err != nil {
			return nil, err
		}
	}
	return described, nil
}

// DescribeClaim fills in a claim that has its name.
func (c *Cluster) DescribeClaim(
	ctx context.Context, from Freshness, namespace string, v *constraint.VolumeClaim,
) (err error) {
	if v.Claim, err = c.Claims.Get(ctx, from, namespace, v.Name); v.Claim == nil {
		return err
	}
	if volume.ClaimBound(v.Claim) {
		v.Volume, err = c.Volumes.Get(ctx, from, "", v.Claim.Spec.VolumeName)
		return err
	}
	v.Class, err = c.Classes.Get(ctx, from, "", storagehelpers.GetPersistentVolumeClaimClass(v.Claim))
	return err
}
