package queue

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// puzzle is a small cluster and a gang, in terms that an exhaustive search can judge without the plugins.
type puzzle struct {
	nodes []puzzleNode
	pods  []puzzlePod
	// oneZone is true if the gang must be in one zone.
	oneZone bool
}

type puzzleNode struct {
	cpu, gpu, used, zone int
	ssd                  bool
	// volumes is how many free local volumes it has.
	volumes int
}

type puzzlePod struct {
	cpu, gpu, role int
	ssd, volume    bool
	// near is a role that must be in its zone, and apart one that must not be on its node. 0 is none.
	near, apart int
}

func newPuzzle(r *rand.Rand) (p puzzle) {
	p.oneZone = r.IntN(8) == 0
	for range 2 + r.IntN(3) {
		p.nodes = append(p.nodes, puzzleNode{
			cpu: 4 + r.IntN(5), gpu: r.IntN(5), used: r.IntN(3), zone: r.IntN(2), ssd: r.IntN(2) == 0, volumes: r.IntN(3),
		})
	}
	for i := range 2 + r.IntN(6) {
		pod := puzzlePod{cpu: 1 + r.IntN(4), role: 1 + r.IntN(3), ssd: r.IntN(6) == 0, volume: r.IntN(5) == 0}
		if r.IntN(3) == 0 {
			pod.gpu = 1 + r.IntN(3)
		}
		switch choice := r.IntN(8); {
		case choice == 0:
			pod.apart = 1 + r.IntN(3)
		// Affinity runs towards lower roles, since no scheduler can start pods that each need the other first.
		case choice <= 2 && i > 0 && p.pods[r.IntN(i)].role < pod.role:
			pod.near = 1 + r.IntN(pod.role-1)
		}
		p.pods = append(p.pods, pod)
	}
	r.Shuffle(len(p.pods), func(i, j int) { p.pods[i], p.pods[j] = p.pods[j], p.pods[i] })
	return p
}

// allows judges the nodes of the first pods. Affinity is judged only once all have one.
func (p puzzle) allows(at []int) bool {
	left := slices.Clone(p.nodes)
	for i, n := range at {
		pod, node := p.pods[i], &left[n]
		if node.cpu, node.gpu = node.cpu-pod.cpu, node.gpu-pod.gpu; pod.volume {
			node.volumes--
		}
		if node.cpu < node.used || node.gpu < 0 || node.volumes < 0 || pod.ssd && !node.ssd ||
			p.oneZone && node.zone != p.nodes[at[0]].zone {
			return false
		}
		satisfied := pod.near == 0 || len(at) < len(p.pods)
		for j, m := range at {
			if j != i && m == n && p.pods[j].role == pod.apart {
				return false
			}
			satisfied = satisfied || p.pods[j].role == pod.near && p.nodes[m].zone == node.zone
		}
		if !satisfied {
			return false
		}
	}
	return true
}

func (p puzzle) solvable(at []int) bool {
	if !p.allows(at) {
		return false
	}
	for n := 0; len(at) < len(p.pods) && n < len(p.nodes); n++ {
		if p.solvable(append(at, n)) {
			return true
		}
	}
	return len(at) == len(p.pods)
}

func (p puzzle) emptied() puzzle {
	p.nodes = slices.Clone(p.nodes)
	for i := range p.nodes {
		p.nodes[i].used = 0
	}
	return p
}

func (p puzzle) build(t *testing.T) *world {
	w := newWorld(t, "")
	w.must(w.caches.Storage().V1().StorageClasses().Informer().GetStore().Add(&storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: "local"}, Provisioner: "kubernetes.io/no-provisioner",
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}))
	for i, node := range p.nodes {
		name := fmt.Sprint(i)
		w.node(name, fmt.Sprintf("cpu=%d,nvidia.com/gpu=%d", node.cpu, node.gpu),
			fmt.Sprintf("zone=%d,ssd=%t", node.zone, node.ssd))
		w.add(aGang("used"+name, fmt.Sprint(node.used), 0, name).with(lasting))
		for j := range node.volumes {
			w.addVolume(fmt.Sprint(name, "-", j), name)
		}
	}
	var requests []string
	for _, pod := range p.pods {
		requests = append(requests, fmt.Sprintf("cpu=%d,nvidia.com/gpu=%d", pod.cpu, pod.gpu))
	}
	g := mixed("g", 0, requests...)
	for i, pod := range p.pods {
		w.describe(g[i], pod)
	}
	if p.oneZone {
		g.with(within("zone"))
	}
	return w.add(g)
}

func (w *world) describe(pod *corev1.Pod, as puzzlePod) {
	pod.Labels["role"] = fmt.Sprint(as.role)
	if as.ssd {
		selecting("ssd=true")(pod)
	}
	if as.near != 0 {
		near(fmt.Sprint("role=", as.near), "zone")(pod)
	}
	if as.apart != 0 {
		avoiding(fmt.Sprint("role=", as.apart), corev1.LabelHostname)(pod)
	}
	if as.volume {
		mounting(pod.Name)(pod)
		w.must(w.caches.Core().V1().PersistentVolumeClaims().Informer().GetStore().Add(&corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: pod.Name, UID: pod.UID, ResourceVersion: "1"},
			Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: new("local")},
		}))
	}
}

func (w *world) addVolume(name, node string) {
	w.must(w.caches.Core().V1().PersistentVolumes().Informer().GetStore().Add(&corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: "local", Capacity: amounts("storage=1"),
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
				}}},
			}},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
	}))
}

func TestItPlacesWhatAnExhaustiveSearchCan(t *testing.T) {
	const puzzles = 1000
	solvable, solved, tooLarge := 0, 0, 0
	for seed := range uint64(puzzles) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := newPuzzle(rand.New(rand.NewPCG(seed, 0)))
			w := p.build(t)
			if p.solvable(nil) {
				solvable++
			}
			if w.pass()["g"] == placed {
				var at []int
				for i := range p.pods {
					at = append(at, int(w.view.Pod(types.UID(fmt.Sprint("g", i))).Node[0]-'0'))
				}
				if solved++; !p.allows(at) {
					t.Errorf("%v is no solution of %+v", at, p)
				}
			}
			if message := w.waits["g"].Message; strings.Contains(message, "were empty") {
				if tooLarge++; p.emptied().solvable(nil) {
					t.Errorf("%q is false of %+v", message, p)
				}
			}
		})
	}
	t.Logf("of %d gangs %d have a placement, %d were placed and %d called too large", puzzles, solvable, solved, tooLarge)
	if solvable < puzzles/4 || tooLarge < puzzles/20 || solved*100 < solvable*99 {
		t.Error("too few")
	}
}
