package cluster_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

var burst = flag.Int("burst", 1200, "how many bindings to send at once")

// The caller is exempt from priority and fairness, and the manifests are as shipped. It is not parallel, because it
// needs the machine: kube-apiserver must get each call to berth within the webhook's timeout.
func TestNothingPassesUncheckedInABurstOrAStall(t *testing.T) {
	const places, rivals = 4, 4
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	installed := cluster.InstallBerth(t, harness.InstallOptions{})
	replica := installed.Replicas[0]
	cluster.InstallGuard(t, "enforce")
	stall := func(p *harness.Process) func() {
		return func() {
			p.Pause()
			time.AfterFunc(10*time.Second, p.Resume)
		}
	}
	for _, c := range []struct {
		name  string
		nodes int
		begin func()
	}{
		{"a burst", *burst / (places * rivals), func() {}},
		{"a stall of etcd", 10, stall(installed.Etcd.Members[0].Process)},
		{"a stall of berth", 10, stall(replica.Process)},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSiteOn(t, &plane{Cluster: cluster, replicas: []*harness.Berth{replica, replica}})
			bindings := make([]*corev1.Binding, c.nodes*places*rivals)
			for i := range c.nodes {
				s.addNode(fmt.Sprint(i), fmt.Sprint(places), func(n *corev1.Node) {
					n.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
				})
			}
			each(t, len(bindings), 16, func(i int) error {
				pod, err := s.core.Pods(s.ns).Create(s.ctx, aCorePod(fmt.Sprint("p", i), "1"), metav1.CreateOptions{})
				bindings[i] = &corev1.Binding{
					ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
					Target:     corev1.ObjectReference{Name: s.global(fmt.Sprint(i % c.nodes))},
				}
				return err
			})
			s.awaitHeld(s.global(fmt.Sprint(c.nodes-1)), "0")

			c.begin()
			each(t, len(bindings), len(bindings), func(i int) (err error) {
				for range 10 {
					if err = s.core.Pods(s.ns).Bind(s.ctx, bindings[i], metav1.CreateOptions{}); apierrors.IsConflict(err) {
						return nil
					} else if !apierrors.IsTooManyRequests(err) && !apierrors.IsTimeout(err) {
						break
					}
				}
				return err
			})
			landed, nodesWith := map[string]int{}, map[int]int{}
			bound := must(s.core.Pods(s.ns).List(s.ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="}))(t)
			for _, pod := range bound.Items {
				landed[pod.Spec.NodeName]++
			}
			for _, pods := range landed {
				nodesWith[pods]++
			}
			expect(t, "the nodes by their number of pods", nodesWith, map[int]int{places: c.nodes})
		})
	}
}

func each(t *testing.T, count, atOnce int, call func(int) error) {
	t.Helper()
	var calls errgroup.Group
	calls.SetLimit(atOnce)
	for i := range count {
		calls.Go(func() error { return call(i) })
	}
	harness.Must(t, calls.Wait())
}
