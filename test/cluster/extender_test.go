package cluster_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestExtenderFilter(t *testing.T) {
	s := parallelSite(t)
	roomy, small := s.addNode("roomy", "4"), s.addNode("small", "1")
	tainted := s.addNode("tainted", "4", withGPUTaint)
	pod := s.addPod("web", "2")
	eventually(t, "the nodes that pass, fail and can never do", func() [][]string {
		result := s.extenderFilter(s.Admin, pod, roomy, small, tainted)
		return [][]string{
			*result.NodeNames, slices.Sorted(maps.Keys(result.FailedNodes)),
			slices.Sorted(maps.Keys(result.FailedAndUnresolvableNodes)),
		}
	}, [][]string{{roomy}, {small}, {tainted}})

	contains(t, s.extenderBind(s.Admin, pod, tainted), "UntoleratedTaint")
	expect(t, "the phase", s.pod("web").Status.Phase, corev1.PodPending)
	expect(t, "a filter without a pod", outcome(extend[struct{}](s, s.Admin, "filter", struct{}{})), "BadRequest")
	expect(t, "a bind without a pod", outcome(extend[struct{}](s, s.Admin, "bind", struct{}{})), "BadRequest")
	bulky := extenderv1.ExtenderBindingArgs{PodName: strings.Repeat("x", 100<<10)}
	expect(t, "a bind that is too large", outcome(extend[struct{}](s, s.Admin, "bind", bulky)), "RequestEntityTooLarge")

	own := must(s.berth.Pods(s.ns).Create(s.ctx, &api.Pod{ObjectMeta: metav1.ObjectMeta{Name: "own"}},
		metav1.CreateOptions{}))(t)
	contains(t, s.extenderBind(s.Admin, own, roomy), "PodNotFound")
}

func TestExtenderBindSucceedsOnlyOnceDelivered(t *testing.T) {
	s := parallelSite(t)
	node, spare, pod, denied := s.addNode("n", "4"), s.addNode("spare", "4"), s.addPod("web", "1"), s.addPod("denied", "1")
	outage := s.proxy.answer(t, http.MethodPost, s.podPath("web"), http.StatusServiceUnavailable)
	replied := make(chan error, 1)
	var result extenderv1.ExtenderBindingResult
	go func() {
		var err error
		result, err = extend[extenderv1.ExtenderBindingResult](s, s.Admin, "bind",
			extenderv1.ExtenderBindingArgs{PodNamespace: s.ns, PodName: "web", PodUID: pod.UID, Node: node})
		replied <- err
	}()
	outage.awaitFired(t, 3)
	// A scheduler that has given up waiting must be led back to the node that the pod holds.
	expect(t, "the nodes that pass", *s.extenderFilter(s.Admin, pod, spare, node).NodeNames, []string{node})
	expect(t, "replies before the delivery", len(replied), 0)
	outage.end()
	expect(t, "the reply", outcome(0, <-replied)+result.Error, "ok")
	expect(t, "the node", s.pod("web").Spec.NodeName, node)
	expect(t, "a repeat", s.extenderBind(s.Admin, pod, node), "")

	s.denyBindings()
	contains(t, s.extenderBind(s.Admin, denied, node), denial)
}
