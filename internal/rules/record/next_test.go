package record_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/record"
	. "berth.dev/berth/internal/rules/scene"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestNext(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	type edit = func(*api.Pod)
	in := func(state api.DeliveryState) edit { return func(r *api.Pod) { r.Status.ClusterPod.Delivery = state } }
	deleted := func(p *api.Pod) { p.DeletionTimestamp = &metav1.Time{Time: now} }
	overdue := func(r *api.Pod) { r.Status.ClusterPod.Deadline = &metav1.MicroTime{Time: now} }
	failed := func(p *api.Pod) { p.Status.Phase = api.PodFailed }
	broken := func(r *api.Pod) {
		r.Status.ClusterPod.WhenBroken = api.WhenBrokenDelete
		r.Status.Conditions = []metav1.Condition{{Type: api.ConditionGangBroken, Status: metav1.ConditionTrue}}
	}
	for name, c := range map[string]struct {
		record []edit
		pod    *api.Pod
		verb   record.Verb
		reason string
	}{
		"new":                     {nil, APod("a", ""), record.Deliver, ""},
		"landed":                  {nil, APod("a", "", On("n")), record.Confirm, ""},
		"landed, though overdue":  {[]edit{overdue}, APod("a", "", On("n")), record.Confirm, ""},
		"landed, though given up": {[]edit{in(api.DeliveryReleasing)}, APod("a", "", On("n")), record.Confirm, ""},
		"elsewhere":               {nil, APod("a", "", On("m")), record.Free, api.ReasonHostMismatch},
		"terminating":             {nil, APod("a", "", deleted), record.Free, api.ReasonPodEnded},
		"failed":                  {nil, APod("a", "", failed), record.Free, api.ReasonPodEnded},
		"overdue":                 {[]edit{overdue}, APod("a", ""), record.GiveUp, api.ReasonDeliveryTimeout},
		"cancelled":               {[]edit{deleted}, APod("a", ""), record.GiveUp, api.ReasonDeliveryCancelled},
		"given up":                {[]edit{in(api.DeliveryReleasing)}, APod("a", ""), record.Fence, ""},
		"released":                {[]edit{in(api.DeliveryReleased)}, APod("a", ""), record.Rest, ""},
		"released and deleted":    {[]edit{in(api.DeliveryReleased), deleted}, APod("a", ""), record.Remove, ""},
		"delivered":               {[]edit{in(api.DeliveryDelivered)}, APod("a", "", On("n")), record.Rest, ""},
		"delivered, and failed":   {[]edit{in(api.DeliveryDelivered)}, APod("a", "", On("n"), failed), record.CopyPhase, ""},
		"of a broken gang":        {[]edit{in(api.DeliveryDelivered), broken}, APod("a", "", On("n")), record.DeletePod, ""},
		"gone":                    {nil, nil, record.Drop, ""},
	} {
		stored := record.Draft(AClusterPod("a", ""))
		stored.Spec.Host = "n"
		if got := record.Next(With(stored, c.record), record.Observed{Pod: c.pod, Now: now}); got.Verb != c.verb ||
			got.Reason != c.reason {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
