package gang

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	. "berth.dev/berth/internal/scene"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// refusingLarge is a scheduler whose berth takes every set, except that of the gang "large" if there is a cause.
func refusingLarge(t *testing.T, cause metav1.CauseType) *scheduler {
	return refusing(t, metav1.StatusCause{Type: cause, Field: "bindings[0]"},
		func(set *api.BindingSet) bool { return set.Name == "large" && cause != "" })
}

func refusing(t *testing.T, cause metav1.StatusCause, refuses func(*api.BindingSet) bool) *scheduler {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var set api.BindingSet
		switch {
		case json.NewDecoder(r.Body).Decode(&set) != nil:
			http.NotFound(w, r)
		case refuses(&set):
			responsewriters.WriteRawJSON(http.StatusConflict, metav1.Status{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
				Status:   metav1.StatusFailure, Code: http.StatusConflict, Reason: metav1.StatusReasonConflict,
				Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{cause}},
			}, w)
		default:
			responsewriters.WriteRawJSON(http.StatusCreated, set, w)
		}
	}))
	t.Cleanup(server.Close)
	s, err := newScheduler(&rest.Config{Host: server.URL, QPS: -1}, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.broadcaster.Shutdown)
	s.events = &record.FakeRecorder{}
	return s
}

func TestWhenAGangKeepsALaterOneWaiting(t *testing.T) {
	const placed, unschedulable = "placed", corev1.PodReasonUnschedulable
	asDaemon := func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
	}
	for name, c := range map[string]struct {
		others []*corev1.Pod
		needs  string
		cause  metav1.CauseType
		want   []string
	}{
		"it fits": {want: []string{placed, unschedulable}},
		"it waits for a pod to end": {
			others: running("other", "1", 0, "a"), want: []string{unschedulable, reasonQueued},
		},
		"not for a daemon to end": {
			others: edited(running("other", "1", 0, "a"), asDaemon), want: []string{unschedulable, placed},
		},
		"nor for a static pod": {
			others: edited(running("other", "1", 0, "a"), asMirror), want: []string{unschedulable, placed},
		},
		"nor for a resource that no node has yet": {needs: "example.com/gpu=1", want: []string{unschedulable, placed}},
		"berth has not seen the room come free": {
			cause: api.CauseInsufficientResource, want: []string{unschedulable, reasonQueued},
		},
		"a policy denies it": {cause: api.CauseDeliveryRefused, want: []string{reasonRefused, placed}},
	} {
		t.Run(name, func(t *testing.T) {
			s, large := refusingLarge(t, c.cause), running("large", "2", 0, "", "")
			if c.needs != "" {
				large[0].Spec.Containers[0].Resources.Requests = Amounts(c.needs)
			}
			memories := map[string]*memory{"large": {}, "small": {}}
			for range 2 {
				snap := onTwoNodes(c.others, large, running("small", "1", 0, ""))
				var got []string
				for _, name := range []string{"large", "small"} {
					reason := placed
					if w := s.turn(t.Context(), snap, snap.gangs[id{NS, name, gangLabel}], memories[name]); w != nil {
						reason = w.reason
					}
					got = append(got, reason)
				}
				Expect(t, got, c.want)
				// The second pass falls within the pause after a refusal.
				if m := memories["large"]; m.backoff > 0 {
					m.retryAt = time.Now().Add(time.Hour)
				}
			}
		})
	}
}

func TestAGangThatWasGivenUpStartsAgainWholeAndAfterAPause(t *testing.T) {
	s, pods, m := refusingLarge(t, ""), running("g", "1", 0, "", ""), &memory{}
	turn := func(deliveries ...api.DeliveryState) *wait {
		o := observation{pods: pods}
		for i, delivery := range deliveries {
			stored := APod(pods[i].Name, "", On("a"))
			stored.Status.ClusterPod = &api.ClusterPodStatus{UID: pods[i].UID, Delivery: delivery}
			if delivery == api.DeliveryReleased {
				stored.Status.Phase, stored.Status.Reason = api.PodFailed, api.ReasonDeliveryRefused
			}
			o.berth = append(o.berth, stored)
		}
		snap := withTwoNodes(o)
		return s.turn(t.Context(), snap, snap.gangs[id{NS, "g", gangLabel}], m)
	}
	for _, backoff := range []time.Duration{firstBackoff, 2 * firstBackoff} {
		Expect(t, turn(), nil)
		w := turn(api.DeliveryReleased, api.DeliveryReleasing)
		Expect(t, w.reason == reasonRefused && strings.Contains(w.message, api.ReasonDeliveryRefused), true)
		Expect(t, m.backoff, backoff)
		m.retryAt = time.Time{}
		Expect(t, turn(api.DeliveryReleased, api.DeliveryReleasing) != nil, true)
	}
	Expect(t, turn(api.DeliveryReleased, api.DeliveryReleased), nil)
}

func TestAGangThatLostANodeKeepsItsRoomWhileItIsWithdrawn(t *testing.T) {
	s, o := refusingLarge(t, ""), observation{pods: append(running("g", "2", 0, "", ""), running("small", "2", 0, "")...)}
	for i, delivery := range []api.DeliveryState{api.DeliveryReleased, api.DeliveryReleasing} {
		stored := APod(o.pods[i].Name, "", On("a"))
		stored.Status.ClusterPod = &api.ClusterPodStatus{UID: o.pods[i].UID, Delivery: delivery}
		o.berth = append(o.berth, stored)
	}
	o.berth[0].Status.Phase, o.berth[0].Status.Reason = api.PodFailed, api.ReasonHostChanged
	snap := withTwoNodes(o)
	s.turn(t.Context(), snap, snap.gangs[id{NS, "g", gangLabel}], &memory{committed: true})
	w := s.turn(t.Context(), snap, snap.gangs[id{NS, "small", gangLabel}], &memory{})
	Expect(t, w != nil && w.reason == reasonQueued, true)
}

func TestAGangGetsPastMoreProtectedVictimsThanItHasTries(t *testing.T) {
	s := refusing(t, metav1.StatusCause{Type: api.CauseDeliveryRefused, Field: "victims[0]"},
		func(set *api.BindingSet) bool { return strings.HasPrefix(set.Victims[0].Name, "kept") })
	s.preempts, s.preemptsAt = true, time.Now().Add(time.Hour)
	o := observation{pods: append(running("middle", "2", 2, "a", "b"), running("g", "2", 3, "")...)}
	for i := range maxTries + 6 {
		name := fmt.Sprint("kept", i, "-")
		o.pods = append(o.pods, running(name, "2", 1, name)...)
		o.nodes = append(o.nodes, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Allocatable: Amounts("cpu=2")},
		})
	}
	m := &memory{}
	for _, placed := range []bool{false, true} {
		snap := withTwoNodes(o)
		Expect(t, s.turn(t.Context(), snap, snap.gangs[id{NS, "g", gangLabel}], m) == nil, placed)
		m.retryAt = time.Time{}
	}
}

// turns gives the gangs their turns in this order. It returns why each waits, and the victims of each commit.
func turns(t *testing.T, snap *snapshot, preempts bool, gangs ...string) (outcomes []string) {
	var victims []string
	s := refusing(t, metav1.StatusCause{}, func(set *api.BindingSet) bool {
		for _, victim := range set.Victims {
			victims = append(victims, victim.Name)
		}
		return false
	})
	s.preempts, s.preemptsAt = preempts, time.Now().Add(time.Hour)
	for _, name := range gangs {
		victims = nil
		if w := s.turn(t.Context(), snap, snap.gangs[id{NS, name, gangLabel}], &memory{since: time.Now()}); w != nil {
			outcomes = append(outcomes, w.reason)
		} else {
			outcomes = append(outcomes, fmt.Sprint("placed ", victims))
		}
	}
	return outcomes
}

func TestAGangKeepsOnlyRoomThatItCanComeToUse(t *testing.T) {
	onOneNode := func(pod *corev1.Pod) { pod.Annotations[topologyAnnotation] = corev1.LabelHostname }
	for name, ahead := range map[string][]*corev1.Pod{
		"it runs in another domain": slices.Concat(edited(running("g", "1", 0, "a", ""), onOneNode),
			running("x", "1", 0, "a"), running("y", "1", 0, "b")),
		"the other domain is too small": slices.Concat(edited(running("g", "1", 0, "", ""), onOneNode),
			running("x", "1", 0, "a"), edited(running("static", "1", 0, "b"), asMirror)),
		"it has outgrown the cluster": running("g", "1", 0, "a", "a", "", "", ""),
	} {
		t.Run(name, func(t *testing.T) {
			Expect(t, turns(t, onTwoNodes(ahead, running("small", "1", 0, "")), false, "g", "small"),
				[]string{corev1.PodReasonUnschedulable, "placed []"})
		})
	}
}

func TestKeptRoomNeitherStopsAPreemptionNorWidensIt(t *testing.T) {
	const unschedulable = corev1.PodReasonUnschedulable
	never := func(pod *corev1.Pod) { pod.Spec.PreemptionPolicy = new(corev1.PreemptNever) }
	onA := func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "a"} }
	short := edited(running("g", "2", 0, "a"), func(pod *corev1.Pod) { pod.Annotations[sizeAnnotation] = "2" })
	for name, c := range map[string]struct {
		pods     []*corev1.Pod
		preempts bool
		want     []string
	}{
		"a lower gang's replacement waits": {
			slices.Concat(running("g", "2", 1, "a", ""), running("x", "2", 1, "b")), false,
			[]string{unschedulable, unschedulable},
		},
		"and may be passed": {
			slices.Concat(running("g", "2", 1, "a", ""), running("x", "2", 1, "b")), true,
			[]string{unschedulable, "placed [g0]"},
		},
		"room is kept for one to come":           {short, false, []string{"", reasonQueued}},
		"and is taken before anybody is evicted": {short, true, []string{"", "placed []"}},
		"a higher gang waits": {
			slices.Concat(edited(edited(running("g", "1", 9, ""), never), onA), running("x", "1", 0, "a"),
				running("y", "1", 1, "a"), running("z", "2", 1, "b")), true,
			[]string{unschedulable, "placed [x0]"},
		},
		"and needs the whole node": {
			slices.Concat(edited(edited(running("g", "2", 9, ""), never), onA), running("x", "2", 0, "a"),
				running("z", "2", 1, "b")), true,
			[]string{unschedulable, "placed [z0]"},
		},
		"and keeps what is free": {
			slices.Concat(edited(running("g", "1", 9, "", ""), never), running("x", "1", 0, "a"), running("z", "2", 9, "b")),
			true, []string{unschedulable, reasonQueued},
		},
	} {
		t.Run(name, func(t *testing.T) {
			Expect(t, turns(t, onTwoNodes(c.pods, running("high", "1", 5, "")), c.preempts, "g", "high"), c.want)
		})
	}
}

func TestPodsOfSeveralSizesShareWhatIsNotKept(t *testing.T) {
	onA := func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "a"} }
	for name, c := range map[string]struct {
		cpus []string
		want string
	}{
		"they fit":    {[]string{"200m", "800m"}, "placed [x0]"},
		"they do not": {[]string{"800m", "200m", "200m"}, corev1.PodReasonUnschedulable},
	} {
		t.Run(name, func(t *testing.T) {
			ahead := edited(running("g", "1", 9, ""), onA)
			ahead[0].Spec.PreemptionPolicy = new(corev1.PreemptNever)
			high := running("high", "1", 5, make([]string, len(c.cpus))...)
			for i, cpu := range c.cpus {
				high[i].Spec.Containers[0].Resources.Requests = Amounts("cpu=" + cpu)
			}
			onA(high[0])
			snap := onTwoNodes(ahead, high, running("x", "2", 0, "a"), running("z", "2", 9, "b"))
			Expect(t, turns(t, snap, true, "g", "high"), []string{corev1.PodReasonUnschedulable, c.want})
		})
	}
}

func TestSpreadIsNoReasonToEvictBesideRoomThatMayBeTaken(t *testing.T) {
	short := edited(running("g", "2", 0, "a"), func(pod *corev1.Pod) { pod.Annotations[sizeAnnotation] = "2" })
	high := edited(running("high", "1", 5, "", ""), func(pod *corev1.Pod) {
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 2, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: Selecting(gangLabel + "=high"),
		}}
	})
	Expect(t, turns(t, onTwoNodes(short, high), true, "g", "high"), []string{"", "placed []"})
}

func TestASlipInAGangsDescriptionIsNamed(t *testing.T) {
	for want, slip := range map[string]func(*corev1.Pod){
		"berth.dev/gang-size is missing": func(pod *corev1.Pod) { delete(pod.Annotations, sizeAnnotation) },
		"must be a label":                func(pod *corev1.Pod) { pod.Labels, pod.Annotations[gangLabel] = nil, "g" },
		"but no label berth.dev/gang":    func(pod *corev1.Pod) { pod.Labels, pod.Annotations[sizeAnnotation] = nil, "3" },
		"the key of a node label":        func(pod *corev1.Pod) { pod.Annotations[topologyAnnotation] = "zone=a" },
		"even if the nodes": func(pod *corev1.Pod) {
			pod.Annotations[topologyAnnotation] = corev1.LabelHostname
			pod.Spec.Containers[0].Resources.Requests = Amounts("cpu=3")
		},
		"has the label zoen": func(pod *corev1.Pod) { pod.Annotations[topologyAnnotation] = "zoen" },
	} {
		pods := edited(running("g", "1", 0, ""), slip)
		snap := onTwoNodes(pods)
		if w := refusingLarge(t, "").turn(t.Context(), snap, snap.gangs[idOf(pods[0])], &memory{}); w == nil ||
			!strings.Contains(w.message, want) {
			t.Errorf("got %+v, want %q", w, want)
		}
	}
}

func TestAQuietSpellDoesNotStartTheWaitForAReplacementAnew(t *testing.T) {
	s, pods := refusingLarge(t, ""), cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	s.pods = corelisters.NewPodLister(pods)
	short, later := running("g", "1", 0, "a", "a")[0], running("later", "1", 0, "")[0]
	var since []time.Time
	for range 2 {
		Expect(t, pods.Replace([]any{short, later}, ""), nil)
		s.pass(t.Context())
		since = append(since, s.memories[idOf(short)].since)
		Expect(t, pods.Delete(later), nil)
		Expect(t, s.pass(t.Context()), false)
	}
	Expect(t, since[1], since[0])
}
