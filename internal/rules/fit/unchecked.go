package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// ReportUnchecked says what a pod that landed without a decision breaks, and tells its owner. pod is as it was without
// its node. Only what it takes from other pods counts: the node may have changed since, and so may a pod's company.
func ReportUnchecked(tx *world.Tx, pod *constraint.ClusterPod, host string) []world.Cause {
	causes := newChecker(tx, &constraint.Candidate{Pod: pod.Pod, Cluster: pod}).place(host).causes
	causes = slices.DeleteFunc(causes, func(c world.Cause) bool {
		return c.ByNominee || c.OfCompany() || !api.TraitsOf(c.Type).Curable
	})
	if len(causes) > 0 {
		tx.Tell(podReference(pod.Pod), corev1.EventTypeWarning, reports.ReasonUnchecked,
			fmt.Sprintf("the pod came to node %q without the guard's check, and breaks a constraint there: %s", host,
				world.Summary(world.NamingWithin(causes, pod.Pod.Namespace))))
	}
	return causes
}
