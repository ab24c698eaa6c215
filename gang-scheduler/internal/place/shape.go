package place

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/plugins"
)

// shape is the pods of a request that ask for the same.
type shape struct {
	pods  []*framework.PodInfo
	needs []need
	// dependent is true if a node that refuses such a pod may take it once other pods are placed.
	dependent bool
	// plain is true if placing such a pod changes nothing but the room on its node.
	plain bool

	// ranking has the nodes of the domain, roughly with the best first. It is replaced, and never changed in place.
	ranking []fwk.NodeInfo
	ranked  bool
	// used is how many nodes at the head of the ranking have got a pod.
	used int
	// slots is about how many such pods the domain could take, and size the largest share of a node that one takes.
	slots int
	size  float64
}

type need struct {
	resource corev1.ResourceName
	amount   int64
}

func shapesOf(p *plugins.Plugins, scene cluster.Scene, pods []*framework.PodInfo) (shapes []*shape) {
	byKey, selected := map[string]*shape{}, []string(nil)
	if len(pods) > 1 {
		selected = antiAffinityLabels(scene)
	}
	for _, pod := range pods {
		key := Shape(pod.Pod)
		for _, label := range selected {
			key += "," + pod.Pod.Labels[label]
		}
		if byKey[key] == nil {
			byKey[key] = newShape(p, pod)
			shapes = append(shapes, byKey[key])
		}
		byKey[key].pods = append(byKey[key].pods, pod)
	}
	return shapes
}

// antiAffinityLabels has the labels by which the anti-affinity of a scene's pods tells other pods apart.
func antiAffinityLabels(scene cluster.Scene) []string {
	keys := sets.New[string]()
	nodes, _ := scene.HavePodsWithRequiredAntiAffinityList() // It cannot fail.
	for _, node := range nodes {
		for _, pod := range node.GetPodsWithRequiredAntiAffinity() {
			for _, term := range pod.GetRequiredAntiAffinityTerms() {
				requirements, _ := term.Selector.Requirements()
				for _, r := range requirements {
					keys.Insert(r.Key())
				}
			}
		}
	}
	return sets.List(keys)
}

// sharesAClaim is true of a pod whose first peer may tie all the others to its node.
func sharesAClaim(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.ResourceClaims, func(c corev1.PodResourceClaim) bool {
		return c.ResourceClaimName != nil
	})
}

func newShape(p *plugins.Plugins, pod *framework.PodInfo) *shape {
	s := &shape{
		dependent: len(pod.RequiredAffinityTerms)+len(pod.Pod.Spec.TopologySpreadConstraints) > 0,
		plain:     SelfContained(pod.Pod) && !p.UsesDevices(pod),
	}
	for _, name := range p.Counted(pod) {
		s.needs = append(s.needs, need{name, cluster.Request(pod, name)})
	}
	return s
}

// SelfContained reports whether a pod's placement rests on neither other pods' labels nor on volumes.
func SelfContained(pod *corev1.Pod) bool {
	if a := pod.Spec.Affinity; a != nil && (a.PodAffinity != nil || a.PodAntiAffinity != nil) {
		return false
	}
	return len(pod.Spec.TopologySpreadConstraints) == 0 && !slices.ContainsFunc(pod.Spec.Volumes, IsStorage)
}

// IsStorage is false of the volumes that every node can provide.
func IsStorage(v corev1.Volume) bool {
	return v.Projected == nil && v.Secret == nil && v.ConfigMap == nil && v.DownwardAPI == nil && v.EmptyDir == nil &&
		v.HostPath == nil
}

// Shape is equal for pods that ask the same of a node.
func Shape(pod *corev1.Pod) string {
	demands := func(containers []corev1.Container) (reduced []corev1.Container) {
		for _, c := range containers {
			reduced = append(reduced, corev1.Container{Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy})
		}
		return reduced
	}
	s := pod.Spec
	key, _ := (&corev1.PodSpec{ // It cannot fail.
		SchedulerName: s.SchedulerName, NodeSelector: s.NodeSelector, Affinity: s.Affinity, Tolerations: s.Tolerations,
		TopologySpreadConstraints: s.TopologySpreadConstraints, OS: s.OS, ResourceClaims: s.ResourceClaims,
		Containers: demands(s.Containers), InitContainers: demands(s.InitContainers), Overhead: s.Overhead,
		Resources: s.Resources,
		Volumes:   slices.DeleteFunc(slices.Clone(s.Volumes), func(v corev1.Volume) bool { return !IsStorage(v) }),
	}).Marshal()
	return string(key)
}

// holds is at least as many pods of the shape as the plugins would put on a node.
func (s *shape) holds(node fwk.NodeInfo) int {
	most := int64(math.MaxInt16)
	for _, n := range s.needs {
		if most = min(most, cluster.Free(node, n.resource)/n.amount); most <= 0 {
			return 0
		}
	}
	return int(most)
}
