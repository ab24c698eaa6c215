package cluster_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func within(timeout time.Duration) func(*api.Binding) {
	return func(b *api.Binding) { b.DeliveryTimeout = &metav1.Duration{Duration: timeout} }
}

func TestADeliveryEndsAtItsTimeout(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "3")
	s.addPod("web", "1")
	s.addPod("a", "1")
	s.addPod("b", "1")
	expect(t, "a timeout of zero", outcome(s.tryBind("web", node, within(0))), "Invalid")
	stall, landLate := s.proxy.delay(t, http.MethodPost, s.podPath(""))
	s.bind("web", node, within(3*time.Second))
	stall.awaitFired(t, 1)
	set := aSet(api.ModeIndependent, "a", node, "b", node)
	set.DeliveryTimeout = &metav1.Duration{Duration: time.Second}
	must(s.berth.BindingSets(s.ns).Create(s.ctx, set, metav1.CreateOptions{}))(t)
	for _, pod := range []string{"web", "a", "b"} {
		s.awaitState(pod, "Released Failed DeliveryTimeout")
	}
	s.awaitEvent("web", api.ReasonDeliveryTimeout)
	expect(t, "the attempt that comes late", landLate(), http.StatusConflict)
	stall.end()
	s.awaitFree(node, 3)
}

func TestDeletingARecordCancelsItAndBreaksItsGang(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "2")
	s.addPod("a", "1")
	s.addPod("b", "1")
	held := s.proxy.hold(t, http.MethodPost, s.podPath(""))
	must(s.berth.BindingSets(s.ns).Create(s.ctx, aSet(api.ModeAtomic, "a", node, "b", node), metav1.CreateOptions{}))(t)
	held.awaitFired(t, 2)
	s.Admin.Kubectl(t, "delete", "bpod", "a", "-n", s.ns, "--timeout=30s")
	s.awaitEvent("a", api.ReasonDeliveryCancelled)
	s.awaitState("b", "Released Failed GangBroken")
	held.end()
	s.awaitFree(node, 2)
	expect(t, "the nodes", s.pod("a").Spec.NodeName+s.pod("b").Spec.NodeName, "")
}

func TestDeletingADeliveredRecordWarnsThatItStays(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "1")
	s.bind(s.addPod("web", "1").Name, node)
	s.awaitDelivered("web", node)
	contains(t, s.Admin.TryKubectl(t, "", "delete", "bpod", "web", "-n", s.ns, "--wait=false").Stderr,
		"Warning: web: the record stays until")
}

func TestARepeatedDeliveryLooksAtTheNodeAgain(t *testing.T) {
	for name, change := range map[string]func(s *site, node string){
		"cordoned": func(s *site, node string) { s.patchNode(node, `{"spec":{"unschedulable":true}}`) },
		"tainted": func(s *site, node string) {
			s.patchNode(node, `{"spec":{"taints":[{"key":"repair","effect":"NoSchedule"}]}}`)
		},
		"deleted": func(s *site, node string) { s.Admin.Kubectl(s.t, "delete", "node", node) },
	} {
		t.Run(name, func(t *testing.T) {
			s := parallelSite(t)
			node := s.addNode("n", "1")
			s.addPod("web", "1")
			s.addPod("daemon", "0", func(p *corev1.Pod) {
				p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
			})
			outage := s.proxy.answer(t, http.MethodPost, s.podPath(""), http.StatusServiceUnavailable)
			s.bind("web", node)
			s.bind("daemon", node)
			outage.awaitFired(t, 2)
			change(s, node)
			s.awaitState("web", "Released Failed HostChanged")
			if outage.end(); name != "deleted" {
				s.awaitDelivered("daemon", node)
			}
		})
	}
}

func TestABindThatTheSchedulerGaveUpOnDoesNotLand(t *testing.T) {
	for _, hangsUp := range []bool{true, false} {
		t.Run(fmt.Sprint("hangs up: ", hangsUp), func(t *testing.T) {
			s := parallelSite(t)
			node, pod := s.addNode("n", "1"), s.addPod("web", "1")
			stall, landLate := s.proxy.delay(t, http.MethodPost, s.podPath("web"))
			caller := *s
			ctx, hangUp := context.WithCancel(s.ctx)
			defer hangUp()
			caller.ctx = ctx
			replied := make(chan string, 1)
			go func() {
				result, _ := extend[extenderv1.ExtenderBindingResult](&caller, s.Admin, "bind",
					extenderv1.ExtenderBindingArgs{PodNamespace: s.ns, PodName: "web", PodUID: pod.UID, Node: node})
				replied <- result.Error
			}()
			if stall.awaitFired(t, 1); hangsUp {
				hangUp()
				s.awaitState("web", "Released Failed DeliveryTimeout")
				contains(t, s.record("web").Status.Message, "while its scheduler waited")
			} else {
				contains(t, <-replied, api.ReasonDeliveryTimeout)
			}
			expect(t, "the attempt that comes late", landLate(), http.StatusConflict)
		})
	}
}

func TestAStuckNamespaceDelaysNoOther(t *testing.T) {
	stuck, s := newSite(t), newSite(t)
	node := s.addNode("n", "1")
	var pairs []string
	for i := range 300 {
		pairs = append(pairs, stuck.addPod(fmt.Sprint("p", i), "0").Name, node)
	}
	var inFlight, ended atomic.Int64
	held := s.proxy.inject(t, http.MethodPost, stuck.podPath(""), func(f *fault, w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		inFlight.Add(1)
		select {
		case <-f.ended:
			s.proxy.forward.ServeHTTP(w, r)
		case <-r.Context().Done():
			ended.Add(1)
		}
	})
	must(s.berth.BindingSets(stuck.ns).Create(s.ctx, aSet(api.ModeIndependent, pairs...), metav1.CreateOptions{}))(t)
	// The replica's workers for one namespace, and the few that the other replica adopts.
	const most = 64 + 16
	held.awaitFired(t, most)
	s.addPod("web", "1")
	s.bind("web", node)
	s.awaitDelivered("web", node)
	expect(t, "the stuck calls, and those that had ended first", []int64{inFlight.Load(), ended.Load()}, []int64{most, 0})
	held.end()
	for pair := range slices.Chunk(pairs, 2) {
		stuck.awaitState(pair[0], delivered)
	}
}
