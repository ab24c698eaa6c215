package cluster_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/race"
)

func TestSchedulersOverfillNodesWithoutBerth(t *testing.T) {
	s := newSite(t)
	if result := race.Run(t, s.Cluster, race.Options{Name: s.global("race")}); result.Bound <= race.Room ||
		result.Overfilled == nil {
		t.Fatalf("the schedulers did not collide, so the races through berth show nothing: %+v", result)
	}
}

func TestSchedulersFillNodesExactlyThroughBerth(t *testing.T) {
	p := sharedPlane()
	for name, options := range map[string]race.Options{
		"through kube-apiserver":           {Berth: [2]string{p.URL, p.URL}},
		"a replica each, with whole nodes": {Berth: [2]string{p.replicas[0].URL, p.replicas[1].URL}, WholeNodes: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			options.Name = s.global("race")
			expect(t, "the race", race.Run(t, s.Cluster, options), race.Result{Bound: race.Room})
			eventually(t, "the records", func() map[api.DeliveryState]int {
				states := map[api.DeliveryState]int{}
				for _, record := range must(s.berth.Pods(options.Name).List(s.ctx, metav1.ListOptions{}))(t).Items {
					states[record.Status.ClusterPod.Delivery]++
				}
				return states
			}, map[api.DeliveryState]int{api.DeliveryDelivered: race.Room})
		})
	}
}
