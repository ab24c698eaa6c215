package gang

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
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
	// together has the node labels whose value the members must share. No member may share a domain of a rule in apart
	// with a pod that it selects, and they go evenly over those of a rule in spread. All three are guesses at what the
	// members ask of each other.
	together      []string
	apart, spread []rule
}

// rule is about the pods that it selects, in the domains of a node label.
type rule struct {
	key     string
	selects func(*member) bool
}

// ruleFor gives a list of one rule, or of none if the selector does not select the member itself.
func ruleFor(m *member, key string, selector *metav1.LabelSelector) []rule {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	selects := func(other *member) bool { return parsed.Matches(labels.Set(other.Labels)) }
	if err != nil || !selects(m) {
		return nil
	}
	return []rule{{key, selects}}
}

func (m *member) hostPorts() (ports []int32) {
	for _, container := range m.Spec.Containers {
		for _, port := range container.Ports {
			if port.HostPort > 0 {
				ports = append(ports, port.HostPort)
			}
		}
	}
	return ports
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
		key := fmt.Sprint(m.needs, m.hostPorts(), string(encoded))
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
	if a := m.Spec.Affinity; a != nil && a.PodAffinity != nil {
		for _, t := range a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			if ruleFor(m, t.TopologyKey, t.LabelSelector) != nil {
				s.together = append(s.together, t.TopologyKey)
			}
		}
	}
	if a := m.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		for _, t := range a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			s.apart = append(s.apart, ruleFor(m, t.TopologyKey, t.LabelSelector)...)
		}
	}
	if ports := sets.New(m.hostPorts()...); len(ports) > 0 {
		s.apart = append(s.apart, rule{nodeItself, func(other *member) bool { return ports.HasAny(other.hostPorts()...) }})
	}
	for _, c := range m.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == corev1.DoNotSchedule {
			s.spread = append(s.spread, ruleFor(m, c.TopologyKey, c.LabelSelector)...)
		}
	}
	required := nodeaffinity.GetRequiredNodeAffinity(m.Pod)
	for _, n := range nodes {
		lacks := func(r rule) bool { return !metav1.HasLabel(n.ObjectMeta, r.key) }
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
