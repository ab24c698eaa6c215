package cluster_test

import (
	"cmp"
	"flag"
	"fmt"
	"net"
	"regexp"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

var (
	burst          = flag.Int("burst", 1200, "how many bindings a caller sends at once whom nothing throttles")
	throttledBurst = flag.Int("throttled-burst", 10000, "how many kube-scheduler's user sends at once")
)

var failedOpen = regexp.MustCompile(`.*failing open.*`)

// The manifests are as shipped. It is not parallel, because it needs the machine:
// kube-apiserver must get each call to berth within the webhook's timeout. The file's name puts it late, when
// the other packages of cluster tests have ended.
func TestNothingPassesUncheckedInABurstOrAStall(t *testing.T) {
	const places, rivals = 4, 4
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	// As many as artifacts/ha has.
	installed := cluster.InstallBerth(t, harness.InstallOptions{
		Replicas: 3, Etcd: harness.StartEtcd(t, harness.EtcdOptions{Members: 3}),
	})
	replicas, members := installed.Replicas, installed.Etcd.Members
	cluster.InstallGuard(t, "enforce")
	stall := func(processes ...*harness.Process) func(*testing.T) {
		return func(*testing.T) {
			for _, p := range processes {
				p.Pause()
				time.AfterFunc(10*time.Second, p.Resume)
			}
		}
	}
	defragment := func(t *testing.T) {
		for _, member := range members {
			must(installed.Etcd.Client(t).Defragment(t.Context(), member.URL))(t)
		}
	}
	roll := func(t *testing.T) {
		for i := range replicas {
			replicas[i].Restart(t)
			members[i].Restart(t)
		}
	}
	throttled := cluster.User(t, "system:kube-scheduler")
	for _, c := range []struct {
		name  string
		nodes int
		// before comes before the bindings are sent, and meanwhile lasts while they are, a few at a time.
		before, meanwhile func(*testing.T)
		caller            *harness.User
	}{
		{name: "a burst", nodes: *burst / (places * rivals)},
		{name: "a throttled burst", nodes: *throttledBurst / (places * rivals), caller: throttled},
		{name: "a stall of etcd", nodes: 10, before: stall(members[0].Process, members[1].Process, members[2].Process)},
		{name: "a stall of berth", nodes: 10, before: stall(replicas[0].Process, replicas[1].Process, replicas[2].Process)},
		{name: "a defragmentation", nodes: 10, meanwhile: defragment},
		{name: "a rolling restart", nodes: 30, meanwhile: roll},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSiteOn(t, &plane{Cluster: cluster, replicas: replicas})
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
					Target:     corev1.ObjectReference{Name: s.global(fmt.Sprint(i / (places * rivals)))},
				}
				return err
			})
			s.awaitHeld(s.global(fmt.Sprint(c.nodes-1)), "0")

			callers := connect(t, cmp.Or(c.caller, cluster.Admin), len(bindings))
			if c.before != nil {
				c.before(t)
			}
			calls, troubled := errgroup.Group{}, make(chan bool)
			if c.meanwhile == nil {
				close(troubled)
			}
			deferred := make([]bool, len(bindings))
			for i, binding := range bindings {
				calls.Go(func() (err error) {
					select {
					case <-troubled:
					case <-time.After(time.Duration(i) * 40 * time.Millisecond):
					}
					deferred[i], err = s.sendOnce(callers[i/streams], binding)
					return err
				})
			}
			if c.meanwhile != nil {
				c.meanwhile(t)
				close(troubled)
			}
			harness.Must(t, calls.Wait())
			// A scheduler comes back with those that were put off.
			each(t, len(bindings), 32, func(i int) (err error) {
				for attempt := 0; deferred[i] && err == nil; attempt++ {
					if attempt == 15 {
						return fmt.Errorf("%s is put off again and again", bindings[i].Name)
					}
					time.Sleep(time.Duration(attempt) * time.Second)
					deferred[i], err = s.sendOnce(callers[i/streams], bindings[i])
				}
				return err
			})
			if failed := failedOpen.FindAllString(cluster.APIServer.Log(), -1); failed != nil {
				t.Logf("%d calls have failed open, the first and the last:\n%s\n%s", len(failed), failed[0], failed[len(failed)-1])
			}
			landed, nodesWith := map[string]int{}, map[int]int{}
			bound := must(s.core.Pods(s.ns).List(s.ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="}))(t)
			for _, pod := range bound.Items {
				landed[pod.Spec.NodeName]++
			}
			for _, pods := range landed {
				nodesWith[pods]++
			}
			expect(t, "the nodes by their number of pods", nodesWith, map[int]int{places: c.nodes})
			expect(t, "the pods that landed unchecked", s.guardMetrics()["berth_guard_unchecked_total"], 0)
		})
	}
}

// streams is how many calls kube-apiserver takes at once on a connection.
const streams = 100

// connect opens enough connections for so many calls to arrive at once. Left to itself, Go's client would start a TLS
// handshake for each call.
func connect(t *testing.T, user *harness.User, calls int) (clients []rest.Interface) {
	for range calls/streams + 1 {
		config := rest.CopyConfig(user.Config)
		config.Dial = new(net.Dialer).DialContext // So that it shares no connection.
		client := must(typedcorev1.NewForConfig(config))(t).RESTClient()
		harness.Must(t, client.Get().AbsPath("/version").Do(t.Context()).Error())
		clients = append(clients, client)
	}
	return clients
}

// sendOnce returns no error for a binding that lands, loses or is put off.
func (s *site) sendOnce(client rest.Interface, binding *corev1.Binding) (deferred bool, err error) {
	err = client.Post().Namespace(s.ns).Resource("pods").Name(binding.Name).SubResource("binding").Body(binding).
		MaxRetries(0).Do(s.ctx).Error()
	if deferred = apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err); deferred || apierrors.IsConflict(err) {
		return deferred, nil
	}
	return false, err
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
