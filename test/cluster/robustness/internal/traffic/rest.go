package traffic

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/cluster/robustness/internal/history"
	"berth.dev/berth/test/cluster/robustness/internal/witness"
	"berth.dev/berth/test/internal/harness"
)

// Settle waits, after Stop, until berth is at rest and every replica counts what the cluster has. It goes on as the
// kubelets. To be quick it can delete the pods and claims whose writes failed, so that their reservations end.
func (all *Traffic) Settle(t harness.T, quick bool) {
	t.Helper()
	ctx := context.Background()
	all.witness.Await(t, "berth to come to rest", func() error {
		// A host's usage is stored only for a reader.
		if _, err := all.doors[0].Hosts().List(ctx, metav1.ListOptions{}); err != nil {
			return err
		}
		all.witness.CatchUp(t)
		state := all.witness.State()
		for _, pod := range state.Pods {
			reserved := history.Where(state.Reservations, func(r *history.Reservation) bool { return r.Subject == pod.UID })
			if pod.Terminating || quick && pod.Node == "" && reserved != nil {
				all.deletePod(ctx, pod, 0)
			}
		}
		for name, claim := range state.Claims {
			if quick && claim.Devices == nil {
				_ = all.admin.ResourceV1().ResourceClaims(witness.Namespace).Delete(ctx, name, metav1.DeleteOptions{})
			}
		}
		if history.Where(state.Pods, func(p *history.Pod) bool { return p.Terminating }) != nil {
			return fmt.Errorf("pods are still terminating at revision %d", state.Revision)
		}
		return state.AtRest()
	})
	state := all.witness.State()
	for name, node := range state.Nodes {
		all.cordon(ctx, name, false)
		free := max(0, node.CPU-history.UsageOf(state.LiveOn(name)).CPU)
		all.probe(t, name, takingTheRest(aPod("", free), state.LiveOn(name)), true)
		all.probe(t, name, aPod("", free+1), false)
	}
}

// takingTheRest gives a pod every port and attachment that the pods of a node leave.
func takingTheRest(pod *corev1.Pod, others []*history.Pod) *corev1.Pod {
	ports, volumes := sets.New(hostPorts...), sets.New[string]()
	for _, other := range others {
		ports.Delete(other.Ports...)
		volumes.Insert(other.Volumes...)
	}
	for port := range ports {
		addPort(pod, port)
	}
	for i := 0; volumes.Len() < attachLimit; i++ {
		if name := volumeName(i); !volumes.Has(name) {
			volumes.Insert(name)
			addVolume(pod, name)
		}
	}
	return pod
}

// probe asks at each door whether a pod would fit. A host's status shows the usage of only the replica that wrote it.
func (all *Traffic) probe(t harness.T, node string, pod *corev1.Pod, fits bool) {
	t.Helper()
	ctx, name := context.Background(), fmt.Sprint("probe-", all.serial.Add(1))
	pod.Name = name
	_, err := all.admin.CoreV1().Pods(witness.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	harness.Must(t, err)
	binding := &api.Binding{ObjectMeta: metav1.ObjectMeta{Name: name}, Target: corev1.ObjectReference{Name: node}}
	for i, door := range all.doors {
		all.witness.Await(t, "a dry run at rest", func() error {
			_, err := door.Bindings(witness.Namespace).Create(ctx, binding,
				metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if fits && err == nil || !fits && apierrors.HasStatusCause(err, api.CauseInsufficientResource) {
				return nil
			}
			return fmt.Errorf("%w: at door %d, %s on %s gives: %s", history.ErrUsage, i, name, node, fmt.Sprint(err))
		})
	}
}
