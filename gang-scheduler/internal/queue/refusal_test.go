package queue

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/client/podgroup"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/pkg/client/scheduling"
)

// refusal is what berth's client makes of a conflict with one cause.
func (w *world) refusal(c *Commit, cause metav1.CauseType, field string) error {
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("Content-Type", "application/json")
		reply.WriteHeader(http.StatusConflict)
		fmt.Fprintf(reply, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":409,"reason":"Conflict",`+
			`"details":{"causes":[{"reason":%q,"field":%q}]}}`, cause, field)
	}))
	defer server.Close()
	set := &api.BindingSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns"}}
	for _, at := range c.Plan {
		set.Bindings = append(set.Bindings, api.BindingSetEntry{
			ObjectMeta: metav1.ObjectMeta{Name: at.Pod.Pod.Name}, Target: corev1.ObjectReference{Name: at.Node},
		})
	}
	_, err := scheduling.New(clientset.NewForConfigOrDie(&rest.Config{Host: server.URL})).BindSet(w.t.Context(), set,
		metav1.CreateOptions{})
	return err
}

func TestARefusalOfANodeLeadsToAnother(t *testing.T) {
	w := nodesOf(t, "2", "2").add(aGang("g", "1", 0, "", ""))
	w.answer = func(c *Commit) error {
		if c.Plan[1].Node == "a" {
			return w.refusal(c, api.CauseInsufficientResource, "bindings[1]")
		}
		return nil
	}
	expect(t, w.pass(), outcomes{"g": "refused"})
	expect(t, w.pass(), outcomes{"g": placed})
	expect(t, w.nodes("g"), "ab")
}

func TestOnlyAFailureThatPassesKeepsRoom(t *testing.T) {
	for name, c := range map[string]struct {
		cause metav1.CauseType
		err   error
		want  outcomes
	}{
		"berth has not seen the room come free": {
			cause: api.CauseInsufficientResource, want: outcomes{"g": unschedulable, "small": queued},
		},
		"a policy denies it": {cause: api.CauseDeliveryRefused, want: outcomes{"g": podgroup.ReasonRefused, "small": placed}},
		"berth does not answer": {
			err: scheduling.ErrOutcomeUnknown, want: outcomes{"g": corev1.PodReasonSchedulerError, "small": queued},
		},
		"berth cannot read it": {err: errors.New("no"), want: outcomes{"g": corev1.PodReasonSchedulerError, "small": placed}},
	} {
		t.Run(name, func(t *testing.T) {
			w := nodesOf(t, "2", "2").add(aGang("g", "2", 0, "", ""), aGang("small", "1", 0, ""))
			w.answer = func(commit *Commit) error {
				if commit.Gang.Name != "g" {
					return nil
				}
				return cmp.Or(c.err, w.refusal(commit, c.cause, "bindings[0]"))
			}
			w.pass()
			expect(t, w.pass(), c.want)
			w.answer, w.now = nil, w.now.Add(maxBackoff)
			w.remove("small0")
			expect(t, w.pass(), outcomes{"g": placed})
		})
	}
}

func TestAGangGetsPastMoreProtectedVictimsThanItHasTries(t *testing.T) {
	w := nodesOf(t, "2").add(aGang("middle", "2", 2, "a"), aGang("g", "2", 3, ""))
	for i := range maxTries + 6 {
		name := fmt.Sprint("kept", i, "-")
		w.node(name, "2")
		w.add(aGang(name, "2", 1, name))
	}
	w.answer = func(c *Commit) error {
		if strings.HasPrefix(c.Victims[0].Name, "kept") {
			return w.refusal(c, api.CauseDeliveryRefused, "victims[0]")
		}
		return nil
	}
	for range maxTries {
		expect(t, w.pass()["g"], "refused")
	}
	expect(t, w.pass()["g"], unschedulable)
	w.now = w.now.Add(firstBackoff)
	for range 6 {
		expect(t, w.pass()["g"], "refused")
	}
	expect(t, w.pass()["g"], "placed middle0")
}

// setRecords gives the pods of the gang g records on the nodes a and b, and takes their own nodes away.
func (w *world) setRecords(reason string, deliveries ...api.DeliveryState) {
	for i, delivery := range deliveries {
		uid := types.UID(fmt.Sprint("g", i))
		record := &api.Pod{Spec: api.PodSpec{Host: string(rune('a' + i))}}
		record.Status.ClusterPod = &api.ClusterPodStatus{UID: uid, Delivery: delivery}
		if delivery == api.DeliveryReleased {
			record.Status.Phase, record.Status.Reason = api.PodFailed, reason
		}
		w.edit(uid, func(pod *corev1.Pod) { pod.Spec.NodeName = "" })
		w.view.SetBerthPod(w.view.Pod(uid).Record, record)
	}
}

func TestAGangThatWasGivenUpStartsAgainWholeAndAfterAPause(t *testing.T) {
	w := nodesOf(t, "2", "2").add(aGang("g", "2", 0, "", ""))
	for _, backoff := range []time.Duration{firstBackoff, 2 * firstBackoff} {
		expect(t, w.pass(), outcomes{"g": placed})
		expect(t, len(w.commits[0].Plan), 2)
		w.setRecords("", api.DeliveryPending, api.DeliveryPending)
		w.setRecords(api.ReasonDeliveryRefused, api.DeliveryReleased, api.DeliveryReleasing)
		w.pass()
		w.now = w.now.Add(backoff - 1)
		expect(t, w.pass(), outcomes{"g": podgroup.ReasonRefused})
		w.now = w.now.Add(1)
		expect(t, w.pass(), outcomes{"g": incomplete})
		w.setRecords(api.ReasonDeliveryRefused, api.DeliveryReleased, api.DeliveryReleased)
	}
}

func TestAGangThatLostANodeKeepsItsRoomWhileItIsWithdrawn(t *testing.T) {
	w := nodesOf(t, "2", "2").add(aGang("g", "2", 0, "", ""))
	w.pass()
	w.setRecords("", api.DeliveryPending, api.DeliveryPending)
	w.setRecords(api.ReasonHostChanged, api.DeliveryReleased, api.DeliveryReleasing)
	expect(t, w.add(aGang("small", "2", 0, "")).pass()["small"], queued)
}

func TestAGangsOwnersAreNotToldOfOthersPods(t *testing.T) {
	for _, c := range []scheduling.Cause{
		{Type: api.CauseVictimTaken, Message: "pod other/x is the victim of another binding"},
		{Type: api.CausePodAntiAffinityConflict, Pod: "g-0", Host: "a", Message: "a pod is in the way, other/x"},
	} {
		if told := describe(c); strings.Contains(told, "other/x") || !strings.Contains(told, string(c.Type)) {
			t.Errorf("they are told %q", told)
		}
	}
}

func TestANomineeKeepsRoomOnlyFromItsEqualsAndBelow(t *testing.T) {
	for priority, want := range []string{unschedulable, placed} {
		nominee := aGang("other", "2", 0, "").with(func(pod *corev1.Pod) {
			pod.Spec.SchedulerName, pod.Status.NominatedNodeName = "another", "a"
		})
		expect(t, nodesOf(t, "2").add(nominee, aGang("g", "2", int32(priority), "")).pass(), outcomes{"g": want})
	}
}
