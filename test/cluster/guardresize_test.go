package cluster_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func (s *site) resize(pod, cpu string) string {
	patch := `{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"` + cpu + `"}}}]}}`
	return outcome(s.core.Pods(s.ns).Patch(s.ctx, pod, types.StrategicMergePatchType, []byte(patch),
		metav1.PatchOptions{}, "resize"))
}

func TestAResizeCannotTakePromisedRoom(t *testing.T) {
	s := parallelGuardedSite(t)
	node := s.addNode("n", "2")
	expect(t, "the first", s.coreBind(s.addPod("first", "1").Name, node), "ok")
	s.awaitLanded("first", node)
	s.addPod("second", "1")
	lift := s.denyAfterTheGuard()
	expect(t, "a binding that passes the guard, and does not land", s.coreBind("second", node), "InternalError")
	lift()
	expect(t, "growth into its room", s.resize("first", "2"), "InsufficientResource")
	expect(t, "its retry", s.coreBind("second", node), "ok")
	s.awaitLanded("second", node)
	eventually(t, "growth that the kubelet will defer", func() string { return s.resize("first", "2") }, "ok")
}

func TestTheNextDecisionCountsAResize(t *testing.T) {
	s := guardedSite(t)
	node := s.addNode("n", "2")
	expect(t, "the first", s.coreBind(s.addPod("first", "1").Name, node), "ok")
	s.awaitLanded("first", node)
	s.addPod("second", "1")
	s.proxy.freeze(t, "pods")
	expect(t, "the resize", s.resize("first", "2"), "ok")
	expect(t, "a binding, while no watch shows it", s.coreBind("second", node), "InsufficientResource")
}
