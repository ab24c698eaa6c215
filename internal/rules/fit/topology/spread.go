package topology

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// spread is one DoNotSchedule constraint.
type spread struct {
	lookup
	maxSkew, minDomains int
	selectsSelf         bool
}

func (w *requirements) parseSpreads(pod *constraint.ClusterPod) (spreads []spread, invalid *field.Error) {
	hard := func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule }
	var keys []string
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if hard(c) {
			keys = append(keys, c.TopologyKey)
		}
	}
	for i, c := range pod.Spec.TopologySpreadConstraints {
		if !hard(c) {
			continue
		}
		selector, invalid := parseSelector(c.LabelSelector,
			field.NewPath("spec", "topologySpreadConstraints").Index(i).Child("labelSelector"))
		if invalid != nil {
			return nil, invalid
		}
		selector = w.withLabelKeys(selector, c.MatchLabelKeys)
		spreads = append(spreads, spread{
			lookup: w.lookUpSpread(pod, &c, keys, selector), selectsSelf: selector.Matches(labels.Set(w.pod.Labels)),
			maxSkew: int(c.MaxSkew), minDomains: int(ptr.Deref(c.MinDomains, 1)),
		})
	}
	return spreads, nil
}

// withLabelKeys does what a cluster before 1.34 leaves to its scheduler.
func (w *requirements) withLabelKeys(selector labels.Selector, keys []string) labels.Selector {
	own := labels.Set{}
	for _, key := range keys {
		if value, has := w.pod.Labels[key]; has {
			own[key] = value
		}
	}
	more, _ := labels.SelectorFromValidatedSet(own).Requirements()
	return selector.Add(more...)
}

// lookUpSpread counts on the nodes that have all of the keys, and that the constraint's two policies include.
func (w *requirements) lookUpSpread(
	pod *constraint.ClusterPod, c *corev1.TopologySpreadConstraint, keys []string, selector labels.Selector,
) lookup {
	// Of the pod it keeps only what decides which nodes count.
	including := &constraint.ClusterPod{Spec: &corev1.PodSpec{}}
	if ptr.Deref(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor {
		if including.Spec.NodeSelector = pod.Spec.NodeSelector; pod.Spec.Affinity != nil {
			including.Spec.Affinity = &corev1.Affinity{NodeAffinity: pod.Spec.Affinity.NodeAffinity}
		}
	}
	including.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	if ptr.Deref(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor {
		including.Spec.Tolerations = pod.Spec.Tolerations
	}
	encoded, _ := including.Spec.Marshal() // It cannot fail.
	x, namespace, key := w.index, w.pod.Namespace, c.TopologyKey
	id := fmt.Sprintf("spread %q %q %q %v %q %s", namespace, key, keys, selector.Empty(), selector, encoded)
	return lookup{key, func() *query {
		return x.ask(id, func() *query {
			domains := x.domainsOf(including, key, keys)
			return &query{
				census: newCensus(func(node *api.Host) (string, bool) { return node.Labels[key], domains.nodes.Has(node.Name) }),
				// An empty selector selects no placed pod here, as in kube-scheduler.
				selects: func(h *world.Holding) bool {
					return h.Namespace == namespace && !h.Terminating && (!selector.Empty() || h.Source == world.Nominated) &&
						selector.Matches(labels.Set(h.Labels))
				},
				anchors: term{pods: selector}.anchors(x.podsWith), domains: domains.count,
			}
		})
	}}
}

// eligible is the nodes that a spread counts on, and how many domains they make.
type eligible struct {
	nodes sets.Set[string]
	count int
}

func (x *index) domainsOf(pod *constraint.ClusterPod, key string, keys []string) eligible {
	nodes, domains, selects := sets.New[string](), sets.New[string](), pod.NodeSelector()
	for name, node := range x.nodes {
		lacks := func(key string) bool { return !metav1.HasLabel(node.ObjectMeta, key) }
		repels := func(t api.Taint) bool {
			return (t.Effect == api.TaintEffectNoSchedule || t.Effect == api.TaintEffectNoExecute) &&
				!corev1helpers.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, constraint.CoreTaint(t), true)
		}
		if !slices.ContainsFunc(keys, lacks) && !slices.ContainsFunc(node.Spec.Taints, repels) && selects(node) {
			nodes.Insert(name)
			domains.Insert(node.Labels[key])
		}
	}
	return eligible{nodes, len(domains)}
}

// spreadCauses judges a pod that is about to be added, or one that is counted already.
func (w *requirements) spreadCauses(node *api.Host, adding bool) (causes []world.Cause) {
	for _, s := range w.spreads {
		q := s.get()
		here, least := len(q.byDomain[node.Labels[s.key]]), q.least(nil)
		if adding && s.selectsSelf {
			here++
		}
		switch {
		case q.domains < s.minDomains:
			least = 0
		case here-least > s.maxSkew:
			least = q.least(w.assumedIn(q))
		}
		if here-least > s.maxSkew {
			causes = append(causes, world.Cause{
				Type: api.CauseTopologySpreadViolated, Subject: s.key, Unsettled: true,
				Message: fmt.Sprintf("on host %q the pod would make %d in %s=%s against a least of %d, and maxSkew is %d",
					node.Name, here, s.key, node.Labels[s.key], least, s.maxSkew),
			})
		}
	}
	return causes
}
