package gang

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelpers "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// node is a node of the cluster, as one pass of the scheduler sees it and changes it.
type node struct {
	*corev1.Node
	// free is what is left of all, once pods and earlier gangs have had theirs.
	all, free amounts
	// kept is what those gangs are kept, by their priority.
	kept map[int32]amounts
	// leaving is what terminating pods still have, and daemons what those have that last as long as the node.
	leaving, daemons amounts
	// gangs has those with a placed member here.
	gangs []*gang
}

// snapshot is the cluster at the start of a pass.
type snapshot struct {
	nodes  []*node
	byName map[string]*node
	gangs  map[id]*gang
}

// observation is what the informers show, and the bindings that they may not show yet.
type observation struct {
	nodes   []*corev1.Node
	pods    []*corev1.Pod
	berth   []*api.Pod
	assumed map[types.UID]assumption
}

// assumption stands for a commit until its records are seen.
type assumption struct {
	// node is empty for a victim.
	node string
	at   time.Time
}

func newSnapshot(o observation) *snapshot {
	s := &snapshot{byName: map[string]*node{}, gangs: map[id]*gang{}}
	for _, n := range o.nodes {
		all := amountsOf(n.Status.Allocatable)
		if _, limited := all[corev1.ResourcePods]; !limited {
			all[corev1.ResourcePods] = math.MaxInt32
		}
		s.byName[n.Name] = &node{
			Node: n, all: all, free: maps.Clone(all), leaving: amounts{}, daemons: amounts{},
		}
		s.nodes = append(s.nodes, s.byName[n.Name])
	}
	slices.SortFunc(s.nodes, func(a, b *node) int { return cmp.Compare(a.Name, b.Name) })
	committed, victims := s.addBerthPods(o)
	records := map[types.UID]*api.Pod{}
	for _, pod := range o.berth {
		if of := pod.Status.ClusterPod; of != nil {
			records[of.UID] = pod
		}
	}
	for _, pod := range o.pods {
		m := &member{
			Pod: pod, record: records[pod.UID],
			needs: needsOf(resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{UseStatusResources: true})),
		}
		s.addPod(m, cmp.Or(pod.Spec.NodeName, committed[pod.UID]), victims.Has(pod.UID))
	}
	return s
}

// addBerthPods counts berth's own pods, and returns where it has committed the cluster's, and their victims.
func (s *snapshot) addBerthPods(o observation) (committed map[types.UID]string, victims sets.Set[types.UID]) {
	committed, victims = map[types.UID]string{}, sets.New[types.UID]()
	for _, pod := range o.berth {
		n, of := s.byName[pod.Spec.Host], pod.Status.ClusterPod
		switch {
		case n == nil || pod.Status.Phase == api.PodFailed || pod.Status.Phase == api.PodSucceeded:
		case of == nil:
			n.free.add(needsOf(pod.Spec.Requests), -1)
		default:
			committed[of.UID] = n.Name
			for _, victim := range of.Victims {
				victims.Insert(victim.UID)
			}
		}
	}
	for uid, a := range o.assumed {
		if a.node == "" {
			victims.Insert(uid)
		} else {
			committed[uid] = a.node
		}
	}
	return committed, victims
}

func (s *snapshot) addPod(m *member, nodeName string, victim bool) {
	g := s.gangs[idOf(m.Pod)]
	if g == nil {
		g = &gang{id: idOf(m.Pod), priority: math.MinInt32, born: m.CreationTimestamp.Time}
		s.gangs[g.id] = g
	}
	switch m.Status.Phase {
	case corev1.PodSucceeded:
		g.succeeded = append(g.succeeded, m)
		return
	case corev1.PodFailed:
		g.failed = append(g.failed, m)
		return
	}
	if m.node = s.byName[nodeName]; m.node != nil {
		m.node.free.add(m.needs, -1)
	}
	static := metav1.HasAnnotation(m.ObjectMeta, corev1.MirrorPodAnnotationKey)
	if m.node != nil && m.DeletionTimestamp == nil && (static || ofDaemonSet(m.Pod)) {
		m.node.daemons.add(m.needs, 1)
	}
	switch {
	case static:
		return // It can be no victim: a static pod goes on running when its mirror is deleted.
	case m.DeletionTimestamp != nil || victim:
		if m.node != nil {
			m.node.leaving.add(m.needs, 1)
		}
		return
	case nodeName != "":
		if g.placed = append(g.placed, m); m.node != nil && !slices.Contains(m.node.gangs, g) {
			m.node.gangs = append(m.node.gangs, g)
		}
	case m.Spec.SchedulerName == schedulerName:
		g.waiting = append(g.waiting, m)
	case s.byName[m.Status.NominatedNodeName] != nil:
		s.byName[m.Status.NominatedNodeName].free.add(m.needs, -1)
	}
	if g.priority = max(g.priority, corev1helpers.PodPriority(m.Pod)); m.CreationTimestamp.Time.Before(g.born) {
		g.born = m.CreationTimestamp.Time
	}
}

func ofDaemonSet(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}
