package events

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/client-go/tools/reference"
	"k8s.io/klog/v2"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset/scheme"
)

const (
	component = "berth"
	// urgentBound holds the breaking of eight of the largest gangs, at two events for each pod.
	urgentBound   = 16 * 1024
	ordinaryBound = 1024
	// maxMessageBytes bounds the queues in bytes too. A refusal may have a thousand causes.
	maxMessageBytes = 4 << 10
)

// urgentReasons say that a binding which was reported as made has come undone. No reply tells of that.
var urgentReasons = []string{
	api.ReasonDeliveryRefused, api.ReasonGangBroken, api.ReasonHostMismatch, api.ReasonPodEnded,
	api.ReasonDeliveryTimeout, api.ReasonDeliveryCancelled, api.ReasonHostChanged,
	api.ReasonPodResized, api.ReasonVolumeBindingFailed, api.ReasonVolumeBindingTimeout,
}

// Recorder has a queue for urgent events, which go first, and one for all others.
// So no storm of refusals can push out the former.
type Recorder struct {
	urgent, ordinary chan *corev1.Event
}

// NewRecorder returns a recorder that writes nothing until Run.
func NewRecorder() *Recorder {
	return &Recorder{urgent: make(chan *corev1.Event, urgentBound), ordinary: make(chan *corev1.Event, ordinaryBound)}
}

// Event never blocks. It drops the event if its queue is full.
func (r *Recorder) Event(object runtime.Object, eventType, reason, message string) {
	about, err := reference.GetReference(scheme.Scheme, object)
	if err != nil {
		klog.ErrorS(err, "Cannot name the object of an event", "reason", reason)
		return
	}
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes-len("...")], "") + "..."
	}
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Name:      util.GenerateEventName(about.Name, now.UnixNano()),
			Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault),
		},
		InvolvedObject: *about, Type: eventType, Reason: reason, Message: message, Count: 1, FirstTimestamp: now,
		LastTimestamp: now,
		Source:        corev1.EventSource{Component: component}, ReportingController: component,
	}
	queue := r.ordinary
	if slices.Contains(urgentReasons, reason) {
		queue = r.urgent
	}
	select {
	case queue <- event:
	default:
		klog.V(2).InfoS("Dropped an event, because too many wait", "object", klog.KRef(about.Namespace, about.Name),
			"reason", reason)
	}
}
