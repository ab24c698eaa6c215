package fit_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestWhyNamesTheHostsThatThePodAskedForAndCountsTheRest(t *testing.T) {
	s := NewScene(t)
	for i := range 10 {
		s.Add(ANode(fmt.Sprint("n", i), "cpu=1"))
	}
	pod := AClusterPod("web", "cpu=2", func(p *constraint.ClusterPod) {
		p.Spec = &corev1.PodSpec{NodeSelector: map[string]string{corev1.LabelHostname: "n9"}}
	})
	q := fit.Inquiry{Request: AClusterRequest(pod, ""), Hosts: labels.Everything()}
	why := Decide(s, func(tx *world.Tx) *api.Explanation {
		standing := fit.Stand(tx, q)
		var questions []fit.Question
		for _, name := range standing.Hosts {
			questions = append(questions, fit.Question{Host: name})
		}
		return fit.Explain(q, standing, fit.Screen(tx, q.Request, questions), slices.Clone)
	})
	Expect(t, why.Causes, []api.ExplainedCause{
		{Reason: "InsufficientResource", Count: 1, Examples: []string{`host "n9" has too little cpu: requested 2, free 1`}},
		{Reason: "HostSelectorMismatch", Count: 9},
	})
}
