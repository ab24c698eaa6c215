package stored

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/table"
)

var hostColumns = table.Columns[*v1alpha1.Host]{
	table.Name[*v1alpha1.Host](),
	{Name: "Status", Description: "Whether the host takes bindings.", Cell: hostStatus},
	{Name: "CPU", Description: "CPU allocated, and allocatable.", Cell: usage(corev1.ResourceCPU)},
	{Name: "Memory", Description: "Memory allocated, and allocatable.", Cell: usage(corev1.ResourceMemory)},
	{Name: "Pods", Description: "Live pods, and the most allowed.", Cell: usage(corev1.ResourcePods)},
	{Name: "Taints", Description: "The host's taints.", Cell: taints},
	table.Age[*v1alpha1.Host](),
	{Name: "Allocatable", Description: "All that the host offers.", Wide: true, Cell: func(h *v1alpha1.Host) string {
		return amounts(h.Spec.Allocatable)
	}},
	{Name: "Allocated", Description: "All that live pods hold.", Wide: true, Cell: func(h *v1alpha1.Host) string {
		return amounts(h.Status.Allocated)
	}},
}

var podColumns = table.Columns[*v1alpha1.Pod]{
	table.Name[*v1alpha1.Pod](),
	{Name: "Phase", Description: "How far the pod has come.", Cell: func(p *v1alpha1.Pod) string {
		return terminating(p, string(p.Status.Phase))
	}},
	{Name: "Host", Description: "Where the pod runs.", Cell: func(p *v1alpha1.Pod) string { return p.Spec.Host }},
	{Name: "Requests", Description: "The capacity that the pod needs.", Cell: func(p *v1alpha1.Pod) string {
		return amounts(p.Spec.Requests)
	}},
	{Name: "Reason", Description: "Why the pod is in this phase.", Cell: func(p *v1alpha1.Pod) string {
		return p.Status.Reason
	}},
	table.Age[*v1alpha1.Pod](),
	{Name: "Claims", Description: "The claims that the pod uses.", Wide: true, Cell: func(p *v1alpha1.Pod) string {
		return strings.Join(p.Spec.Claims, ",")
	}},
	{Name: "Set", Description: "The Atomic set that bound the pod.", Wide: true, Cell: func(p *v1alpha1.Pod) string {
		return p.Status.BindingSet
	}},
	{Name: "Delivery", Description: "For a record, whether the cluster has the binding.", Wide: true, Cell: delivery},
}

var poolColumns = table.Columns[*v1alpha1.Pool]{
	table.Name[*v1alpha1.Pool](),
	{Name: "Mode", Description: "When a claim gets its member.", Cell: func(p *v1alpha1.Pool) string {
		return terminating(p, string(p.Spec.BindingMode))
	}},
	{Name: "Size", Description: "Spare members to keep.", Cell: func(p *v1alpha1.Pool) string {
		return optional(p.Spec.Size)
	}},
	{Name: "Ready", Description: "Members that a claim could get now.", Cell: func(p *v1alpha1.Pool) string {
		return count(p.Status.Ready)
	}},
	{Name: "Installing", Description: "Unclaimed members being built.", Cell: func(p *v1alpha1.Pool) string {
		return count(p.Status.Installing)
	}},
	{Name: "Claimed", Description: "Members that a claim holds.", Cell: func(p *v1alpha1.Pool) string {
		return count(p.Status.Claimed)
	}},
	{Name: "Waiting", Description: "Claims that are Pending.", Cell: func(p *v1alpha1.Pool) string {
		return count(p.Status.Waiting)
	}},
	{Name: "Broken", Description: "Members that are Broken.", Cell: func(p *v1alpha1.Pool) string {
		return count(p.Status.Broken)
	}},
	table.Age[*v1alpha1.Pool](),
	{Name: "Members", Description: "Members in any state.", Wide: true, Cell: func(p *v1alpha1.Pool) string {
		return count(p.Status.Members)
	}},
	{Name: "Reclaim", Description: "What becomes of a released member.", Wide: true, Cell: func(p *v1alpha1.Pool) string {
		return string(p.Spec.ReclaimPolicy)
	}},
	{Name: "Namespaces", Description: "Who may claim.", Wide: true, Cell: func(p *v1alpha1.Pool) string {
		return strings.Join(p.Spec.Namespaces, ",")
	}},
	{Name: "Stalled", Description: "Why the pool cannot make what claims wait for.", Wide: true, Cell: stalled},
}

var memberColumns = table.Columns[*v1alpha1.Member]{
	table.Name[*v1alpha1.Member](),
	{Name: "Pool", Description: "The member's pool.", Cell: func(m *v1alpha1.Member) string { return m.Spec.Pool }},
	{Name: "State", Description: "The state that its owner reports.", Cell: func(m *v1alpha1.Member) string {
		if m.Spec.Unschedulable {
			return terminating(m, string(m.Status.State)+",Unschedulable")
		}
		return terminating(m, string(m.Status.State))
	}},
	{Name: "Claim", Description: "The claim that holds the member.", Cell: holder},
	{Name: "Capacity", Description: "What the member offers.", Cell: func(m *v1alpha1.Member) string {
		return amounts(m.Spec.Capacity)
	}},
	table.Age[*v1alpha1.Member](),
	{Name: "Host", Description: "The only host that reaches the member.", Wide: true, Cell: func(
		m *v1alpha1.Member,
	) string {
		return m.Spec.Host
	}},
	{Name: "Token", Description: "The fencing token.", Wide: true, Cell: func(m *v1alpha1.Member) string {
		return count(m.Status.FencingToken)
	}},
	{Name: "Cleaned", Description: "The token that was last cleaned.", Wide: true, Cell: func(m *v1alpha1.Member) string {
		return count(m.Status.CleanedToken)
	}},
	{Name: "Reason", Description: "Why the member is in its state.", Wide: true, Cell: func(m *v1alpha1.Member) string {
		return m.Status.Reason
	}},
}

var claimColumns = table.Columns[*v1alpha1.Claim]{
	table.Name[*v1alpha1.Claim](),
	{Name: "Pool", Description: "The pool claimed from.", Cell: func(c *v1alpha1.Claim) string { return c.Spec.Pool }},
	{Name: "Phase", Description: "Whether the claim holds a member.", Cell: func(c *v1alpha1.Claim) string {
		return terminating(c, string(c.Status.Phase))
	}},
	{Name: "Member", Description: "The member held.", Cell: func(c *v1alpha1.Claim) string { return c.Status.Member }},
	{Name: "Ready", Description: "Whether the member is Running.", Cell: ready},
	{Name: "Expires", Description: "The time left.", Cell: expires},
	table.Age[*v1alpha1.Claim](),
	{Name: "Token", Description: "The fencing token.", Wide: true, Cell: func(c *v1alpha1.Claim) string {
		return count(c.Status.FencingToken)
	}},
	{Name: "Priority", Description: "The higher is served first.", Wide: true, Cell: func(c *v1alpha1.Claim) string {
		return count(c.Spec.Priority)
	}},
	{Name: "Set", Description: "The set that created the claim.", Wide: true, Cell: func(c *v1alpha1.Claim) string {
		return c.Status.ClaimSet
	}},
	{Name: "User", Description: "Who created the claim.", Wide: true, Cell: func(c *v1alpha1.Claim) string {
		return c.Status.RequestedBy
	}},
}

func count[N int32 | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func optional(n *int32) string {
	if n == nil {
		return ""
	}
	return count(*n)
}

func terminating(object metav1.Object, state string) string {
	if object.GetDeletionTimestamp() == nil {
		return state
	}
	return state + ",Terminating"
}

func amounts(list corev1.ResourceList) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(list)) {
		amount := list[name]
		parts = append(parts, string(name)+"="+amount.String())
	}
	return strings.Join(parts, ",")
}

func hostStatus(host *v1alpha1.Host) string {
	if host.Spec.Unschedulable {
		return terminating(host, "Unschedulable")
	}
	return terminating(host, "Schedulable")
}

func usage(name corev1.ResourceName) func(*v1alpha1.Host) string {
	return func(host *v1alpha1.Host) string {
		used := host.Status.Allocated[name]
		limit, listed := host.Spec.Allocatable[name]
		if !listed && name == corev1.ResourcePods {
			return used.String()
		}
		return used.String() + "/" + limit.String()
	}
}

func taints(host *v1alpha1.Host) string {
	var parts []string
	for _, taint := range host.Spec.Taints {
		parts = append(parts, taint.Key+":"+string(taint.Effect))
	}
	return strings.Join(parts, ",")
}

func delivery(pod *v1alpha1.Pod) string {
	if pod.Status.ClusterPod == nil {
		return ""
	}
	return string(pod.Status.ClusterPod.Delivery)
}

func stalled(pool *v1alpha1.Pool) string {
	if !meta.IsStatusConditionTrue(pool.Status.Conditions, v1alpha1.ConditionStalled) {
		return ""
	}
	return meta.FindStatusCondition(pool.Status.Conditions, v1alpha1.ConditionStalled).Reason
}

func holder(member *v1alpha1.Member) string {
	if member.Status.ClaimRef == nil {
		return ""
	}
	return member.Status.ClaimRef.Namespace + "/" + member.Status.ClaimRef.Name
}

func ready(claim *v1alpha1.Claim) string {
	if meta.IsStatusConditionTrue(claim.Status.Conditions, v1alpha1.ConditionReady) {
		return string(metav1.ConditionTrue)
	}
	return string(metav1.ConditionFalse)
}

func expires(claim *v1alpha1.Claim) string {
	if phase := claim.Status.Phase; claim.Status.ExpiresAt == nil || phase == v1alpha1.ClaimExpired ||
		phase == v1alpha1.ClaimLost {
		return ""
	}
	return duration.HumanDuration(max(time.Until(claim.Status.ExpiresAt.Time), 0))
}
