package delivery

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/fit"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// rereads bounds the deliveries that one errand makes to a pod that keeps changing.
const rereads = 5

func (e *errand) deliver(ctx context.Context) (err error) {
	version := e.record.Status.ClusterPod.ResourceVersion
	for range rereads {
		if err = e.cluster.Bind(ctx, e.binding(version)); err == nil {
			// Not every release of Kubernetes merges a binding's labels.
			return e.landed(ctx, nil, e.record.Labels)
		}
		if core.Classify(err) == core.Passing {
			return err
		}
		// An error may mean that an earlier attempt got through, or that the pod has moved on.
		pod, readErr := e.readPod(ctx)
		if readErr != nil {
			return readErr
		}
		if ended, err := e.conclude(ctx, pod); ended {
			return err
		}
		if pod.ResourceVersion == version || core.Classify(err) == core.Lasting {
			return e.refused(ctx, stepBinding, api.ReasonDeliveryRefused, err)
		}
		if excess := fit.Outgrown(e.record, &pod.Pod); excess != "" {
			return e.withdraw(ctx, api.ReasonPodResized, "the pod was resized: it requests "+excess)
		}
		if pending, err := e.stillPending(ctx); !pending {
			return err
		}
		version = pod.ResourceVersion
	}
	return fmt.Errorf("the pod keeps changing: %w", err)
}

func (e *errand) binding(version string) *corev1.Binding {
	return &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: e.record.Namespace, Name: e.record.Status.ClusterPod.Name, UID: e.uid, ResourceVersion: version,
			Annotations: e.record.Annotations, Labels: e.record.Labels,
		},
		Target: corev1.ObjectReference{Kind: "Node", Name: e.record.Spec.Host},
	}
}

// found finishes a delivery whose pod turns out to be on its node. A later binding may have
// brought it there, and then this one's metadata must stay off it.
func (e *errand) found(ctx context.Context, pod *core.Pod) error {
	annotations, labels := lacking(pod.Annotations, e.record.Annotations), lacking(pod.Labels, e.record.Labels)
	if len(annotations)+len(labels) > 0 {
		if open, err := decide(ctx, e.Courier, func(tx *fit.Tx) bool { return fit.StillUndelivered(tx, e.record) }); !open {
			return err
		}
	}
	return e.landed(ctx, annotations, labels)
}

// landed finishes a delivery once the pod is on its node.
// The record stays undelivered until the pod has its metadata too.
func (e *errand) landed(ctx context.Context, annotations, labels map[string]string) error {
	var shortfall string
	if err := e.merge(ctx, annotations, labels); err != nil {
		if !e.lasting(stepMetadata, err) {
			return err
		}
		shortfall = "the pod is on its node, without all of the binding's labels and annotations: " + err.Error()
	}
	news, err := decide(ctx, e.Courier, func(tx *fit.Tx) bool { return fit.MarkDelivered(tx, e.record, shortfall) })
	if news {
		deliveries.WithLabelValues(resultDelivered).Inc()
		// The record's own time has only whole seconds, but it survives a restart.
		lag.Observe(max(time.Since(e.arrived), time.Since(e.record.CreationTimestamp.Time)-time.Second).Seconds())
	}
	return err
}

func (e *errand) merge(ctx context.Context, annotations, labels map[string]string) error {
	if len(annotations)+len(labels) == 0 {
		return nil
	}
	name := e.record.Status.ClusterPod.Name
	change := applyv1.Pod(name, e.record.Namespace).WithUID(e.uid).WithAnnotations(annotations).WithLabels(labels)
	_, err := core.Patch(ctx, e.cluster.Client.CoreV1().Pods(e.record.Namespace).Patch, name, change)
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
