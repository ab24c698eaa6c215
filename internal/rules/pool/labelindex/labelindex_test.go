package labelindex

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"k8s.io/apimachinery/pkg/labels"
)

func TestSelectAgreesWithTheSelector(t *testing.T) {
	r, x, all := rand.New(rand.NewPCG(1, 2)), New(), roaring.New()
	things := make([]labels.Set, 200)
	for i := range things {
		things[i] = labels.Set{}
		for range 2 {
			things[i][string(rune('a'+r.IntN(3)))] = []string{"", "x", "y"}[r.IntN(3)]
		}
		x.Set(uint32(i), things[i], true)
		if i%5 > 0 {
			all.AddInt(i)
		}
	}
	requirements := []string{"a", "!b", "c=x", "a=", "b in (x,y)", "c notin (y,z)", "a!=x", "d", "!d", "b in (z)"}
	for range 300 {
		parts := make([]string, r.IntN(4))
		for i := range parts {
			parts[i] = requirements[r.IntN(len(requirements))]
		}
		selector, err := labels.Parse(strings.Join(parts, ","))
		if err != nil {
			t.Fatal(err)
		}
		selected := x.Select(selector, all)
		for i, set := range things {
			if got := selected.ContainsInt(i); got != (i%5 > 0 && selector.Matches(set)) {
				t.Fatalf("%q selects %d, with %v: %t", selector, i, set, got)
			}
		}
	}
	for i, set := range things {
		x.Set(uint32(i), set, false)
	}
	if len(x.byLabel) > 0 || !x.Select(labels.Nothing(), all).IsEmpty() {
		t.Errorf("%d labels are left, or nothing selects something", len(x.byLabel))
	}
}
