package cluster

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Layer is the nodes with some of the pods on them, in the form that kube-scheduler's plugins read.
type Layer struct {
	// nodes also has those that only a pod names. They have no Node, and are not listed.
	nodes  map[string]*framework.NodeInfo
	pods   map[types.UID]Placement
	claims map[string]int
	// lists is nil when it has to be made again.
	lists *lists
	// sorted is by name, and nil when a node has come or gone.
	sorted []fwk.NodeInfo
}

type lists struct{ affinity, antiAffinity, wideAntiAffinity []fwk.NodeInfo }

// Placement is a pod on a node.
type Placement struct {
	Pod  *framework.PodInfo
	Node string
}

var (
	_ fwk.NodeInfoLister    = (*Layer)(nil)
	_ fwk.StorageInfoLister = (*Layer)(nil)
)

func newLayer() *Layer {
	return &Layer{nodes: map[string]*framework.NodeInfo{}, pods: map[types.UID]Placement{}, claims: map[string]int{}}
}

// Add puts a pod on a node, or moves it there.
func (l *Layer) Add(p Placement) {
	l.Remove(p.Pod.Pod.UID)
	l.pods[p.Pod.Pod.UID] = p
	l.node(p.Node).AddPodInfo(p.Pod)
	l.account(p.Pod.Pod, 1)
}

// Remove takes a pod out, and says where it was.
func (l *Layer) Remove(uid types.UID) (Placement, bool) {
	p, ok := l.pods[uid]
	if !ok {
		return p, false
	}
	delete(l.pods, uid)
	_ = l.nodes[p.Node].RemovePod(klog.Background(), p.Pod.Pod) // It is there.
	l.account(p.Pod.Pod, -1)
	l.prune(p.Node)
	return p, true
}

// Has reports whether a pod is on a node of the layer.
func (l *Layer) Has(uid types.UID) bool {
	_, ok := l.pods[uid]
	return ok
}

func (l *Layer) account(pod *corev1.Pod, times int) {
	if a := pod.Spec.Affinity; a != nil && (a.PodAffinity != nil || a.PodAntiAffinity != nil) {
		l.lists = nil
	}
	for key := range framework.PodPVCKeys(pod) {
		if l.claims[key] += times; l.claims[key] == 0 {
			delete(l.claims, key)
		}
	}
}

func (l *Layer) node(name string) *framework.NodeInfo {
	if l.nodes[name] == nil {
		l.nodes[name] = framework.NewNodeInfo()
	}
	return l.nodes[name]
}

func (l *Layer) prune(name string) {
	if n := l.nodes[name]; n.Node() == nil && len(n.Pods) == 0 {
		delete(l.nodes, name)
	}
}

// setNode takes nil for a node that has gone.
func (l *Layer) setNode(name string, node *corev1.Node, images map[string]*fwk.ImageStateSummary) {
	n := l.node(name)
	if node == nil || n.Node() == nil {
		l.sorted, l.lists = nil, nil
	}
	if n.ImageStates = images; node != nil {
		n.SetNode(node)
		return
	}
	n.RemoveNode()
	l.prune(name)
}

// Nodes is sorted by name. The caller must not change it.
func (l *Layer) Nodes() []fwk.NodeInfo {
	if l.sorted == nil {
		for _, n := range l.nodes {
			if n.Node() != nil {
				l.sorted = append(l.sorted, n)
			}
		}
		slices.SortFunc(l.sorted, func(a, b fwk.NodeInfo) int { return strings.Compare(a.Node().Name, b.Node().Name) })
	}
	return l.sorted
}

// Node gives nil for one that does not exist.
func (l *Layer) Node(name string) fwk.NodeInfo {
	if n := l.nodes[name]; n.Node() != nil {
		return n
	}
	return nil
}

func (l *Layer) withAffinity() *lists {
	if l.lists != nil {
		return l.lists
	}
	l.lists = &lists{}
	for _, n := range l.Nodes() {
		if len(n.GetPodsWithAffinity()) == 0 {
			continue
		}
		l.lists.affinity = append(l.lists.affinity, n)
		if len(n.GetPodsWithRequiredAntiAffinity()) > 0 {
			l.lists.antiAffinity = append(l.lists.antiAffinity, n)
		}
		if len(n.GetPodsWithRequiredNonHostScopedAntiAffinity()) > 0 {
			l.lists.wideAntiAffinity = append(l.lists.wideAntiAffinity, n)
		}
	}
	return l.lists
}

// List is for the plugins.
func (l *Layer) List() ([]fwk.NodeInfo, error) { return l.Nodes(), nil }

// Get is for the plugins.
func (l *Layer) Get(name string) (fwk.NodeInfo, error) {
	if n := l.Node(name); n != nil {
		return n, nil
	}
	return nil, fmt.Errorf("node %q does not exist", name)
}

// HavePodsWithAffinityList is for the plugins.
func (l *Layer) HavePodsWithAffinityList() ([]fwk.NodeInfo, error) {
	return l.withAffinity().affinity, nil
}

// HavePodsWithRequiredAntiAffinityList is for the plugins.
func (l *Layer) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.withAffinity().antiAffinity, nil
}

// HavePodsWithRequiredNonHostScopedAntiAffinityList is for the plugins.
func (l *Layer) HavePodsWithRequiredNonHostScopedAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.withAffinity().wideAntiAffinity, nil
}

// IsPVCUsedByPods is for the plugins.
func (l *Layer) IsPVCUsedByPods(key string) bool { return l.claims[key] > 0 }
