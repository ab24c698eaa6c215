package device

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Constraint finds the constraint in a world.
var Constraint = world.Register(newIndex)

func (x *index) Prepare(tx *world.Tx, c *constraint.Candidate) constraint.Check {
	if c.Cluster == nil || c.Route == constraint.ByCreation || len(c.Cluster.DeviceClaims) == 0 {
		return nil
	}
	var causes []world.Cause
	var allocated []*resourcev1.ResourceClaim
	for _, wanted := range c.Cluster.DeviceClaims {
		if why := unusable(wanted, c.Cluster); why != "" {
			causes = append(causes,
				world.Because(api.CauseDeviceNotAllocated, "ResourceClaim %q %s", cmp.Or(wanted.Name, wanted.Entry), why)...)
		}
		if wanted.Claim == nil || wanted.Claim.Status.Allocation == nil {
			continue
		}
		allocated = append(allocated, wanted.Claim)
		if !x.inUse(tx.World, wanted.Claim, c.Pod) {
			conflicts, _ := x.conflicts(wanted.Claim, x.cameLater(wanted.Claim))
			causes = append(causes, conflicts...)
		}
	}
	take := func(*api.Pod, *constraint.Given) {
		for _, claim := range allocated {
			// Another replica's watch of claims may not show the allocation yet.
			if stored := reservation.Of(tx, claim, ""); stored == nil ||
				len(union(stored.Devices, devicesOf(claim))) > len(stored.Devices) {
				Reserve(tx, claim)
			}
		}
	}
	return func(host *api.Host) constraint.Result {
		result := constraint.Result{Causes: slices.Concat(causes, lostClaimCauses(c.Cluster, host)), Take: take}
		for _, claim := range allocated {
			if host != nil && !reaches(host, claim.Status.Allocation.NodeSelector) {
				result.Causes = append(result.Causes,
					world.Because(api.CauseClaimHostMismatch, "host %q does not reach the devices of ResourceClaim %q", host.Name,
						claim.Name)...)
			}
		}
		return result
	}
}

func unusable(wanted constraint.DeviceClaim, pod *constraint.ClusterPod) string {
	switch claim := wanted.Claim; {
	case wanted.Name == "":
		return "has not been made from its template yet"
	case claim == nil:
		return "not found"
	case claim.Status.Allocation == nil:
		return "is not allocated yet; a scheduler does that once it has chosen a node"
	case !slices.ContainsFunc(claim.Status.ReservedFor, func(r resourcev1.ResourceClaimConsumerReference) bool {
		return covers(r, pod)
	}):
		return "is not reserved for the pod"
	}
	return unready(wanted.Claim)
}

// lostClaimCauses is for a pod whose claim for extended resources was deleted after a failed binding. The pod's status
// still names it, and its kubelet would wait for it for ever. Only on a node that needs a claim is it replaced.
func lostClaimCauses(pod *constraint.ClusterPod, host *api.Host) []world.Cause {
	lost := slices.IndexFunc(pod.DeviceClaims, func(c constraint.DeviceClaim) bool {
		return c.Entry == "" && c.Claim == nil
	})
	if lost < 0 || host == nil || slices.ContainsFunc(pod.ClaimedResources, func(name corev1.ResourceName) bool {
		return host.Spec.Allocatable.Name(name, resource.DecimalSI).IsZero()
	}) {
		return nil
	}
	return world.Because(api.CauseClaimUnusable, "the pod's status names the deleted ResourceClaim %q, so it cannot "+
		"start on a node with a device plugin; delete the pod, and make it anew", pod.DeviceClaims[lost].Name)
}

// covers reports whether a reservation is for a pod, or for its PodGroup.
func covers(r resourcev1.ResourceClaimConsumerReference, pod *constraint.ClusterPod) bool {
	if r.APIGroup != "scheduling.k8s.io" || r.Resource != "podgroups" {
		return r.UID == pod.Pod.UID
	}
	return pod.Spec != nil && pod.Spec.SchedulingGroup != nil && ptr.Equal(pod.Spec.SchedulingGroup.PodGroupName, &r.Name)
}

// unready applies the binding conditions of a claim's devices, which their drivers report on.
func unready(claim *resourcev1.ResourceClaim) string {
	for _, r := range claim.Status.Allocation.Devices.Results {
		isTrue := func(condition string) bool {
			return slices.ContainsFunc(claim.Status.Devices, func(s resourcev1.AllocatedDeviceStatus) bool {
				return s.Driver == r.Driver && s.Pool == r.Pool && s.Device == r.Device &&
					meta.IsStatusConditionTrue(s.Conditions, condition)
			})
		}
		if i := slices.IndexFunc(r.BindingFailureConditions, isTrue); i >= 0 {
			return "has a device that reports the failure " + r.BindingFailureConditions[i]
		}
		if i := slices.IndexFunc(r.BindingConditions, func(condition string) bool { return !isTrue(condition) }); i >= 0 {
			return "has a device that waits for the binding condition " + r.BindingConditions[i]
		}
	}
	return ""
}

// inUse reports whether another pod is on its node with the claim. One more user then makes no conflict worse.
// A claim that is reserved for a PodGroup does not list its pods.
func (x *index) inUse(w *world.World, claim *resourcev1.ResourceClaim, pod *api.Pod) bool {
	return x.users[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] > 0 ||
		slices.ContainsFunc(claim.Status.ReservedFor, func(r resourcev1.ResourceClaimConsumerReference) bool {
			return r.UID != pod.UID && w.SeenOn(r.UID) != ""
		})
}

// cameLater lets one of two claims go ahead that were given the same device around berth, which would otherwise keep
// both of their pods waiting. One that is reserved, or that a placed pod uses, never yields.
func (x *index) cameLater(claim *resourcev1.ResourceClaim) func(types.UID, *owner) bool {
	return func(_ types.UID, o *owner) bool {
		return len(o.reserved) == 0 && x.users[o.name()] == 0 && world.Later(o.seen.ResourceVersion, claim.ResourceVersion)
	}
}

func reaches(host *api.Host, selector *corev1.NodeSelector) bool {
	if selector == nil {
		return true
	}
	// A selector that cannot be parsed matches nothing.
	matches, _ := corev1helpers.MatchNodeSelectorTerms(constraint.NodeOf(host), selector)
	return matches
}
