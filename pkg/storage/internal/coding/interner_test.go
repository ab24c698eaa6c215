package coding

import (
	"runtime"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func aPod(name, version string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func TestHoldersOfOneVersionHaveOneObject(t *testing.T) {
	var in interner
	first := aPod("a", "10")
	in.intern(first)
	for _, other := range []*corev1.Pod{aPod("a", "9"), aPod("a", ""), aPod("b", "10")} {
		if in.intern(other) != other {
			t.Errorf("%s at %q was exchanged for another", other.Name, other.ResourceVersion)
		}
	}
	for range 2 {
		if runtime.GC(); in.intern(aPod("a", "10")) != first {
			t.Error("a later holder has its own copy")
		}
	}
	if next := aPod("a", "11"); in.intern(next) != next || in.intern(aPod("a", "11")) != next {
		t.Error("the next version is not shared")
	}
}

func TestObjectsThatNobodyHoldsAreForgotten(t *testing.T) {
	var in interner
	for i := range 20 * leastSweep {
		if in.intern(aPod(strconv.Itoa(i), "1")); i%(leastSweep/4) == 0 {
			runtime.GC()
		}
	}
	if len(in.newest) > 2*leastSweep {
		t.Errorf("%d entries are left", len(in.newest))
	}
}
