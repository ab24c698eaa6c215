package constraint

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	csitranslation "k8s.io/csi-translation-lib"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Candidate is a pod that asks for a host.
type Candidate struct {
	// Pod is berth's own pod, or a cluster pod in that form.
	Pod *api.Pod
	// Cluster is nil for berth's own.
	Cluster *ClusterPod
	Route   Route
	// InSet is true if the pod is placed together with others, and judged by the state that they leave.
	InSet bool
	// Assuming is true if the pod's scheduler may have counted pods that it has placed and not yet bound. Since
	// Kubernetes 1.35 those that wait for volumes, devices or a gang show as nominees, just as preemptors do.
	Assuming bool
	// Gone lists cluster pods that are to be taken as gone.
	Gone []types.UID
	// Given is what a Matcher has chosen for the pod already.
	Given Given
}

// Route is the way by which a pod comes to a host.
type Route int

// The routes.
const (
	ByBinding Route = iota
	ByCreation
)

// ClusterPod is a pod of the cluster, in the terms of the rules.
type ClusterPod struct {
	// Pod has the real pod's name, namespace, uid, resourceVersion, deletionTimestamp, annotations and labels;
	// its requests, tolerations and host ports; its node as the host; and its phase if that is final.
	Pod *api.Pod
	// Spec has the parts of the real pod's spec that say where it may go. It is nil once the pod has a node.
	Spec *corev1.PodSpec
	// Claims has each PersistentVolumeClaim that the pod uses, once.
	Claims []VolumeClaim
	// InlineVolumes has the volumes without a claim that a CSI driver attaches.
	InlineVolumes []api.AttachedVolume
	// DeviceClaims is empty on a cluster that does not serve them.
	DeviceClaims []DeviceClaim
	// ClaimedResources has the extended resources for which a scheduler has made one of those claims.
	ClaimedResources []corev1.ResourceName
	// Disks has those that the pod names inline, and that pods on one node cannot share freely.
	Disks []api.InlineDisk
	// Features names what the pod needs its node to declare.
	Features []string
	// Scheduler is the one that the pod names, and Owner the UID of its controller, if it has one.
	Scheduler string
	Owner     types.UID
	// NominatedNode is empty if there is none.
	NominatedNode string
	// AntiAffinity has the required terms.
	AntiAffinity []corev1.PodAffinityTerm
	// Skipped lists the causes that refuse no pod at this site, or that rest on what berth cannot read of this pod.
	Skipped []metav1.CauseType
}

// VolumeClaim is a PersistentVolumeClaim that a cluster pod names, and what it refers to.
type VolumeClaim struct {
	Name string
	// Ephemeral is true if the claim must have been made for this pod.
	Ephemeral bool
	// Claim is nil if there is none. So are its Class, and the Volume that it is bound to.
	Claim  *corev1.PersistentVolumeClaim
	Class  *storagev1.StorageClass
	Volume *corev1.PersistentVolume
}

// DeviceClaim is a ResourceClaim that a cluster pod needs.
type DeviceClaim struct {
	// Entry is what the pod's spec calls it, and empty for the claim that stands in for extended resources. Name is
	// empty while the claim has not been made from its template.
	Entry, Name string
	// Claim is nil if there is none.
	Claim *resourcev1.ResourceClaim
}

// DriverOf names the CSI driver that provisions for a class, also if the class names an in-tree plugin.
func DriverOf(class *storagev1.StorageClass) string {
	driver, _ := csitranslation.New().GetCSINameFromInTreeName(class.Provisioner) // Most are no such plugin.
	return cmp.Or(driver, class.Provisioner)
}

// ClaimNames names the pod's PersistentVolumeClaims.
func (p *ClusterPod) ClaimNames() []string {
	var names []string
	for _, c := range p.Claims {
		names = append(names, c.Name)
	}
	return names
}

// NodeSelector applies the pod's node selector and required node affinity.
func (p *ClusterPod) NodeSelector() func(*api.Host) bool {
	if p.Spec == nil || len(p.Spec.NodeSelector) == 0 && p.Spec.Affinity == nil {
		return func(*api.Host) bool { return true }
	}
	required := nodeaffinity.NewRequiredNodeAffinity(p.Spec.NodeSelector, p.Spec.Affinity)
	return func(host *api.Host) bool {
		// A term that cannot be parsed matches nothing.
		matches, _ := required.Match(NodeOf(host))
		return matches
	}
}

// NodeOf is as much of a host's Node as selectors look at.
func NodeOf(host *api.Host) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host.Name, Labels: host.Labels}}
}

// Unskipped leaves out the causes that are Skipped. The pod may be nil.
func (p *ClusterPod) Unskipped(causes []world.Cause) []world.Cause {
	if p == nil || len(p.Skipped) == 0 {
		return causes
	}
	return append([]world.Cause(nil),
		slices.DeleteFunc(causes, func(c world.Cause) bool { return slices.Contains(p.Skipped, c.Type) })...)
}

// CoreTaint is a taint as its Node has it.
func CoreTaint(taint api.Taint) *corev1.Taint {
	return &corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)}
}
