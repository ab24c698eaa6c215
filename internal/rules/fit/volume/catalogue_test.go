package volume_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/rules/fit/volume"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
)

func TestTheCatalogueChoosesAsAFullScanWould(t *testing.T) {
	random, w, host := rand.New(rand.NewPCG(1, 2)), world.New(), ANode("n", "")
	volumes := make([]*corev1.PersistentVolume, 300)
	for step := range 3000 {
		i := step % len(volumes)
		pv := AVolume(fmt.Sprintf("v%03d", i), fmt.Sprint(1+random.IntN(8), "Gi"), []string{"", "n", "far"}[random.IntN(3)])
		// Few match, so that a search goes through several batches.
		if random.IntN(30) > 0 {
			pv.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}
		}
		if volumes[i] != nil {
			w.See(volumes[i], nil)
		}
		volumes[i] = pv
		w.See(nil, pv)
		claim := AVolumeClaim("c", fmt.Sprint(1+random.IntN(9), "Gi"))
		if got, want := volume.SmallestMatch(w, claim, host), volume.Match(claim.Claim, host,
			volumes[:min(step+1, len(volumes))]...); got != want {
			t.Fatalf("at step %d: got %v, want %v", step, got, want)
		}
	}
	for _, pv := range volumes {
		w.See(pv, nil)
	}
	ExpectNoTrace(t, w)
}

// Each look at a volume's node affinity allocates, so allocations count the volumes that were looked at.
func TestASearchStopsAtTheFirstMatch(t *testing.T) {
	allocations := func(volumes int) float64 {
		w, host, claim := world.New(), ANode("n", ""), AVolumeClaim("c", "2Gi")
		for i := range volumes {
			pv := AVolume(fmt.Sprint("v", i), "2Gi", "", ReachedWhere(corev1.LabelHostname, corev1.NodeSelectorOpNotIn, "far"))
			w.See(nil, pv)
		}
		return testing.AllocsPerRun(5, func() {
			if name, obstacle := volume.Choose(w, claim, host); name != "v0" {
				t.Fatalf("got %q, %q", name, obstacle)
			}
		})
	}
	if few, many := allocations(50), allocations(2000); many > 2*few {
		t.Errorf("%v allocations among 2,000 volumes, and %v among 50", many, few)
	}
}
