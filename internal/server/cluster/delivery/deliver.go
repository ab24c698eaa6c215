package delivery

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"

	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// rereads bounds the deliveries that one task makes to a pod that keeps changing.
const rereads = 5

func (t *task) deliver(ctx context.Context, pod *core.Pod) (err error) {
	version := t.record.Status.ClusterPod.ResourceVersion
	for range rereads {
		if suits, err := t.beginAttempt(ctx, pod); !suits {
			return err
		}
		if err = t.send(ctx, version); err == nil {
			// Not every release of Kubernetes merges a binding's labels.
			return t.landed(ctx, nil, t.record.Labels)
		}
		if core.Classify(err) == core.Transient {
			return err
		}
		// An error may mean that an earlier attempt got through, or that the pod has moved on.
		var readErr error
		if pod, readErr = t.readPod(ctx); readErr != nil {
			return readErr
		}
		if next := t.next(pod); next.Verb != record.Deliver {
			return t.do(ctx, next, pod)
		}
		if pod.ResourceVersion == version || core.Classify(err) == core.Permanent {
			return t.refused(ctx, stepBinding, api.ReasonDeliveryRefused, err)
		}
		if excess := record.Outgrown(t.record, &pod.Pod); excess != "" {
			return t.withdraw(ctx, api.ReasonPodResized, "the pod was resized: it requests "+excess)
		}
		if pending, err := t.stillPending(ctx); !pending {
			return err
		}
		version = pod.ResourceVersion
	}
	return fmt.Errorf("the pod keeps changing: %w", err)
}

// send hangs up at the record's deadline, which makes the cluster drop a call that its admission still holds.
func (t *task) send(ctx context.Context, version string) error {
	if deadline := t.record.Status.ClusterPod.Deadline; deadline != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.cluster.Clock.Until(deadline.Time))
		defer cancel()
	}
	return t.cluster.Bind(ctx, t.binding(version), false)
}

func (t *task) binding(version string) *corev1.Binding {
	return &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: t.record.Namespace, Name: t.record.Status.ClusterPod.Name, UID: t.uid, ResourceVersion: version,
			Annotations: t.record.Annotations, Labels: t.record.Labels,
		},
		Target: corev1.ObjectReference{Kind: "Node", Name: t.record.Spec.Host},
	}
}

// found finishes a delivery whose pod turns out to be on its node. A later binding may have
// brought it there, and then this one's metadata must stay off it.
func (t *task) found(ctx context.Context, pod *core.Pod) error {
	annotations, labels := lacking(pod.Annotations, t.record.Annotations), lacking(pod.Labels, t.record.Labels)
	if len(annotations)+len(labels) > 0 {
		if open, err := decide(ctx, t.Controller, func(tx *world.Tx) bool {
			return record.StillUndelivered(tx, t.record)
		}); !open {
			return err
		}
	}
	return t.landed(ctx, annotations, labels)
}

// landed finishes a delivery once the pod is on its node.
// The record stays undelivered until the pod has its metadata too.
func (t *task) landed(ctx context.Context, annotations, labels map[string]string) error {
	var shortfall string
	if err := t.merge(ctx, annotations, labels); err != nil {
		if !t.isFinal(stepMetadata, err) {
			return err
		}
		shortfall = "the pod is on its node, without all of the binding's labels and annotations: " + err.Error()
	}
	news, err := decide(ctx, t.Controller, func(tx *world.Tx) bool {
		return record.MarkDelivered(tx, t.record, shortfall)
	})
	if news {
		deliveries.WithLabelValues(resultDelivered).Inc()
		// The record's own time has only whole seconds, but it survives a restart.
		lag.Observe(max(time.Since(t.arrived), t.age()-time.Second).Seconds())
	}
	return err
}

func (t *task) merge(ctx context.Context, annotations, labels map[string]string) error {
	if len(annotations)+len(labels) == 0 {
		return nil
	}
	name := t.record.Status.ClusterPod.Name
	change := applyv1.Pod(name, t.record.Namespace).WithUID(t.uid).WithAnnotations(annotations).WithLabels(labels)
	_, err := core.Patch(ctx, t.cluster.Client.CoreV1().Pods(t.record.Namespace).Patch, name, change)
	return err
}

// lacking is the part of want that have does not hold.
func lacking(have, want map[string]string) map[string]string {
	missing := maps.Clone(want)
	maps.DeleteFunc(missing, func(key, value string) bool {
		got, ok := have[key]
		return ok && got == value
	})
	return missing
}
