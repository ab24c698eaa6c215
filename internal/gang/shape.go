package gang

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// shape is members that ask the same of a node, as those of one Job do.
type shape struct {
	members []*member
	needs   amounts
	// nodes has those that the members' selectors and tolerations allow.
	nodes []*node
	// together has the node labels whose value the members must share, apart those whose value no two may share, and
	// spread those over whose values they go evenly. They are guesses at what the members ask of each other.
	together, apart, spread []string
}

// shapesOf puts the largest first, which packs best.
func shapesOf(members []*member, nodes []*node) (shapes []*shape) {
	known := map[string]*shape{}
	for _, m := range members {
		spec := corev1.PodSpec{
			NodeSelector: m.Spec.NodeSelector, Affinity: m.Spec.Affinity, Tolerations: m.Spec.Tolerations,
			TopologySpreadConstraints: m.Spec.TopologySpreadConstraints,
		}
		encoded, _ := spec.Marshal() // It cannot fail.
		key := fmt.Sprint(m.needs, string(encoded))
		if known[key] == nil {
			known[key] = newShape(m, nodes)
			shapes = append(shapes, known[key])
		}
		known[key].members = append(known[key].members, m)
	}
	slices.SortStableFunc(shapes, func(a, b *shape) int {
		return cmp.Or(cmp.Compare(len(a.nodes), len(b.nodes)), cmp.Compare(len(b.needs), len(a.needs)),
			cmp.Compare(b.needs[corev1.ResourceCPU], a.needs[corev1.ResourceCPU]),
			cmp.Compare(b.needs[corev1.ResourceMemory], a.needs[corev1.ResourceMemory]))
	})
	return shapes
}

func newShape(m *member, nodes []*node) *shape {
	s := &shape{needs: m.needs}
	selectsSelf := func(selector *metav1.LabelSelector) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		return err == nil && parsed.Matches(labels.Set(m.Labels))
	}
	keysOf := func(terms []corev1.PodAffinityTerm) (keys []string) {
		for _, t := range terms {
			if selectsSelf(t.LabelSelector) {
				keys = append(keys, t.TopologyKey)
			}
		}
		return keys
	}
	if a := m.Spec.Affinity; a != nil && a.PodAffinity != nil {
		s.together = keysOf(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if a := m.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		s.apart = keysOf(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if slices.ContainsFunc(m.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort > 0 })
	}) {
		s.apart = append(s.apart, nodeItself)
	}
	for _, c := range m.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == corev1.DoNotSchedule && selectsSelf(c.LabelSelector) {
			s.spread = append(s.spread, c.TopologyKey)
		}
	}
	required := nodeaffinity.GetRequiredNodeAffinity(m.Pod)
	for _, n := range nodes {
		lacks := func(key string) bool { return !metav1.HasLabel(n.ObjectMeta, key) }
		if selected, _ := required.Match(n.Node); selected && n.admits(m.Pod) && n.all.holds(m.needs) > 0 &&
			!slices.ContainsFunc(s.spread, lacks) {
			s.nodes = append(s.nodes, n)
		}
	}
	return s
}

// nodeItself stands for a label that differs on every node.
const nodeItself = ""

type domain struct{ key, value string }

func (n *node) domain(key string) domain {
	if value, has := n.Labels[key]; has {
		return domain{key, value}
	}
	return domain{nodeItself, n.Name}
}

func (n *node) admits(pod *corev1.Pod) bool {
	taints := n.Spec.Taints
	if n.Spec.Unschedulable {
		taints = append(slices.Clip(taints),
			corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	hard := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	_, repelled := corev1helpers.FindMatchingUntoleratedTaint(klog.Logger{}, taints, pod.Spec.Tolerations, hard, true)
	return !repelled
}
