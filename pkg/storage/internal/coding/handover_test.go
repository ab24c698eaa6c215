package coding

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func aPod(name, version string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func TestTwoHoldersHaveOneObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := aPod("a", "1")
		h := handover{room: 3 * first.Size()}
		h.exchange(first)
		for _, other := range []*corev1.Pod{aPod("a", "2"), aPod("b", "1"), aPod("c", "1")} {
			if h.exchange(other) != other {
				t.Errorf("%s at %s was exchanged for another", other.Name, other.ResourceVersion)
			}
		}
		if h.exchange(aPod("a", "1")) != first {
			t.Error("the second holder has its own copy")
		}
		if own := aPod("c", "1"); h.exchange(own) != own {
			t.Error("an object was kept beyond the room")
		}
		time.Sleep(2 * holderLag)
		synctest.Wait()
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.waiting != nil || h.room != 3*first.Size() {
			t.Errorf("%d objects still wait, and the room is %d", len(h.waiting), h.room)
		}
	})
}
