// Package adoption reads how far a cluster has adopted the guard: its mode, what overrides that, and what it has found.
package adoption

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"berth.dev/berth/internal/reports"
)

// Label is a namespace's own choice of mode.
const Label = "berth.dev/guard"

// Mode is one of the guard's.
type Mode string

// The modes. Off is only for a cluster, and Exempt only for a namespace.
const (
	Off     Mode = "off"
	Exempt  Mode = "exempt"
	Audit   Mode = "audit"
	Enforce Mode = "enforce"
	Strict  Mode = "strict"
)

// Enforcing reports whether a mode refuses writes.
func (m Mode) Enforcing() bool { return m == Enforce || m == Strict }

// IsLabelValue reports whether the guard knows a value of the Label. It ignores any other.
func (m Mode) IsLabelValue() bool { return m == Exempt || m == Audit || m == Enforce }

// State is what the caller may read of the guard.
type State struct {
	reports.Audit `json:",inline"`
	// Mode is empty if the caller may not read the webhooks.
	Mode Mode `json:"mode,omitempty"`
	// Namespaces has the value of the Label, for those that have it. It is nil if the caller may not list them.
	Namespaces map[string]Mode `json:"namespaces,omitempty"`
}

// Webhooks reads the guard's. There are none while it is off.
func Webhooks(ctx context.Context, core kubernetes.Interface) ([]admissionv1.ValidatingWebhook, error) {
	config, err := core.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, "berth-guard",
		metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return config.Webhooks, err
}

// ModeOf gives the mode for a namespace without the Label.
func ModeOf(webhooks []admissionv1.ValidatingWebhook) Mode {
	if len(webhooks) == 0 {
		return Off
	}
	switch service := webhooks[0].ClientConfig.Service; {
	case service != nil && service.Path != nil && path.Base(*service.Path) == string(Audit):
		return Audit
	case *webhooks[0].FailurePolicy == admissionv1.Fail:
		return Strict
	}
	return Enforce
}

// Read needs the right to the report, and leaves out whatever else the caller may not read.
func Read(ctx context.Context, core kubernetes.Interface) (s State, err error) {
	s.Audit, err = reports.Decode[reports.Audit](core.CoreV1().RESTClient().Get().AbsPath(reports.AuditPath).Do(ctx))
	if err != nil {
		return s, err
	}
	switch webhooks, err := Webhooks(ctx, core); {
	case err == nil:
		s.Mode = ModeOf(webhooks)
	case !apierrors.IsForbidden(err):
		return s, err
	}
	labelled, err := core.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: Label})
	if apierrors.IsForbidden(err) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	s.Namespaces = map[string]Mode{}
	for i := range labelled.Items {
		s.Namespaces[labelled.Items[i].Name] = Mode(labelled.Items[i].Labels[Label])
	}
	return s, nil
}

// Recent is for how long a disagreement stands, unless the user says otherwise.
const Recent = 24 * time.Hour

// Disagreements splits those since some time into the ones that enforcing blocks, and the ones that are exempted.
func (s State) Disagreements(since time.Time) (open, exempted []reports.Disagreement) {
	for _, d := range s.Objections.Disagreements {
		switch label := s.Namespaces[d.Namespace]; {
		case d.Last.Before(since):
		case label == Audit || label == Exempt || slices.Contains(s.AuditSchedulers, d.Scheduler):
			exempted = append(exempted, d)
		default:
			open = append(open, d)
		}
	}
	return open, exempted
}

// Overrides lists all that departs from the mode, and apart from that the labels that the guard does not know.
func (s State) Overrides() (known, unknown []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Namespaces)) {
		if mode := s.Namespaces[name]; mode.IsLabelValue() {
			known = append(known, fmt.Sprintf("namespace %s: %s", name, mode))
		} else {
			unknown = append(unknown, fmt.Sprintf("namespace %s has %s=%s", name, Label, mode))
		}
	}
	for _, name := range s.AuditSchedulers {
		known = append(known, fmt.Sprintf("scheduler %s: %s", name, Audit))
	}
	return known, unknown
}
