package core

import (
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/rules/world"
)

// GuardName is that of the guard's ValidatingWebhookConfiguration.
const GuardName = "berth-guard"

// Webhooks is what berth keeps of a ValidatingWebhookConfiguration.
type Webhooks struct {
	metav1.ObjectMeta
	namespaces []labels.Selector
}

func webhooksOf(config *admissionregistrationv1.ValidatingWebhookConfiguration) *Webhooks {
	w := &Webhooks{ObjectMeta: metav1.ObjectMeta{Name: config.Name, CreationTimestamp: config.CreationTimestamp}}
	for i := range config.Webhooks {
		w.namespaces = append(w.namespaces, world.Selector(config.Webhooks[i].NamespaceSelector))
	}
	return w
}

// Guards reports whether the guard is to be called for a namespace, and was installed before some second began.
func (c *Cluster) Guards(namespace string, since time.Time) bool {
	guard, ns := c.Webhooks.Cached("", GuardName), c.Namespaces.Cached("", namespace)
	return guard != nil && ns != nil && since.After(guard.CreationTimestamp.Time) &&
		slices.ContainsFunc(guard.namespaces, func(s labels.Selector) bool { return s.Matches(labels.Set(ns.Labels)) })
}
