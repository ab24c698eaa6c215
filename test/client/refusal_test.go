package client_test

import (
	"strings"
	"testing"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Refusal.PodFailed rests on the server's wording, in released clients too.
func TestARefusalsMessageEndsInThePodWasFailedExactlyIfItWas(t *testing.T) {
	w := newWorld(t)
	host := w.host("h", "1", tainted)
	for name, policy := range map[string]v1alpha1.FailurePolicy{
		"failed": v1alpha1.FailAlways, "kept": v1alpha1.FailNever,
	} {
		w.pod(name, "1")
		binding := w.binding(name, host)
		binding.FailurePolicy = policy
		_, err := w.client.Bind(w.ctx, binding, create)
		refusal, failed := refusalOf(t, err), w.storedPod(name).Status.Phase == v1alpha1.PodFailed
		equal(t, name+": stored as failed", failed, name == "failed")
		equal(t, name+": PodFailed", refusal.PodFailed, failed)
		equal(t, name+": the ending", strings.HasSuffix(err.Error(), "; the pod was failed"), failed)
		equal(t, name+": causes", len(refusal.Causes), 1)
	}
}
