// Package core serves the little of Kubernetes' core group that kubectl needs from a standalone berth.
package core

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/client-go/tools/record"

	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/registry/internal/stored"
	"berth.dev/berth/pkg/registry/internal/table"
)

// Events serves core v1 events.
type Events struct {
	*genericregistry.Store
	reserve stored.Reserve
}

var _ interface {
	rest.StandardStorage
	rest.ShortNamesProvider
} = Events{}

// NewEvents returns storage that forgets an event once it has not been written for ttl.
func NewEvents(options generic.RESTOptionsGetter, ttl time.Duration, reserve stored.Reserve) (Events, error) {
	rules := eventStrategy{scheme.Scheme, names.SimpleNameGenerator}
	store := &genericregistry.Store{
		NewFunc:                   func() runtime.Object { return &corev1.Event{} },
		NewListFunc:               func() runtime.Object { return &corev1.EventList{} },
		DefaultQualifiedResource:  corev1.Resource("events"),
		SingularQualifiedResource: corev1.Resource("event"),
		TTLFunc: func(runtime.Object, uint64, bool) (uint64, error) {
			return uint64(ttl / time.Second), nil
		},
		CreateStrategy: rules,
		UpdateStrategy: rules,
		DeleteStrategy: rules,
		TableConvertor: eventColumns,
	}
	err := store.CompleteWithOptions(&generic.StoreOptions{RESTOptions: options, AttrFunc: eventAttributes})
	return Events{store, reserve}, err
}

// Create implements rest.Creater.
func (e Events) Create(
	ctx context.Context, event runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	release, err := e.reserve.For(event)
	if err != nil {
		return nil, err
	}
	defer release()
	return stored.CreateIn(ctx, e.Store, event, admit, options)
}

// ShortNames implements rest.ShortNamesProvider.
func (Events) ShortNames() []string { return []string{"ev"} }

func eventAttributes(object runtime.Object) (labels.Set, fields.Set, error) {
	event := object.(*corev1.Event)
	return event.Labels, generic.AddObjectMetaFieldsSet(scheme.EventFields(event), &event.ObjectMeta, true), nil
}

// eventStrategy leaves an event to the checks that the generic registry makes of all metadata.
type eventStrategy struct {
	runtime.ObjectTyper
	names.NameGenerator
}

func (eventStrategy) NamespaceScoped() bool                                     { return true }
func (eventStrategy) AllowCreateOnUpdate(context.Context) bool                  { return true }
func (eventStrategy) AllowUnconditionalUpdate(context.Context) bool             { return true }
func (eventStrategy) Canonicalize(runtime.Object)                               {}
func (eventStrategy) PrepareForCreate(context.Context, runtime.Object)          {}
func (eventStrategy) PrepareForUpdate(_ context.Context, _, _ runtime.Object)   {}
func (eventStrategy) Validate(context.Context, runtime.Object) field.ErrorList  { return nil }
func (eventStrategy) WarningsOnCreate(context.Context, runtime.Object) []string { return nil }
func (eventStrategy) WarningsOnUpdate(_ context.Context, _, _ runtime.Object) []string {
	return nil
}

func (eventStrategy) ValidateUpdate(_ context.Context, _, _ runtime.Object) field.ErrorList {
	return nil
}

var eventColumns = table.Columns[*corev1.Event]{
	{Name: "Last Seen", Description: "The time since the event last occurred.", Cell: func(e *corev1.Event) string {
		return table.Since(cmp.Or(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time))
	}},
	{Name: "Type", Description: "Normal or Warning.", Cell: func(e *corev1.Event) string { return e.Type }},
	{Name: "Reason", Description: "What happened, in one word.", Cell: func(e *corev1.Event) string { return e.Reason }},
	{Name: "Object", Description: "What it happened to.", Cell: func(e *corev1.Event) string {
		return strings.ToLower(e.InvolvedObject.Kind) + "/" + e.InvolvedObject.Name
	}},
	{Name: "Message", Description: "What happened.", Cell: func(e *corev1.Event) string { return e.Message }},
	{Name: "Count", Description: "How often it happened.", Wide: true, Cell: func(e *corev1.Event) string {
		return strconv.Itoa(int(max(e.Count, 1)))
	}},
	{Name: "Name", Description: "The event's name.", Wide: true, Cell: (*corev1.Event).GetName},
}

// Sink writes a recorder's events straight to the storage, until ctx ends.
func (e Events) Sink(ctx context.Context) record.EventSink { return sink{ctx, e} }

const writeTimeout = 10 * time.Second

type sink struct {
	ctx   context.Context
	store Events
}

func (s sink) Create(event *corev1.Event) (*corev1.Event, error) { return s.Update(event) }

// Patch has no use for the patch: a recorder passes the whole event along with it.
func (s sink) Patch(event *corev1.Event, _ []byte) (*corev1.Event, error) { return s.Update(event) }

func (s sink) Update(event *corev1.Event) (*corev1.Event, error) {
	ctx, cancel := context.WithTimeout(request.WithNamespace(s.ctx, event.Namespace), writeTimeout)
	defer cancel()
	release, err := s.store.reserve.For(event)
	if err != nil {
		return event, nil // Events are the first thing to do without.
	}
	defer release()
	event = event.DeepCopy()
	event.ResourceVersion = ""
	written, _, err := s.store.Update(ctx, event.Name, rest.DefaultUpdatedObjectInfo(event), nil, nil, true,
		&metav1.UpdateOptions{})
	if err != nil {
		return nil, err
	}
	return written.(*corev1.Event), nil
}
