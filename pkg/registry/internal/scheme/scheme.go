// Package scheme registers the kinds that berth serves, with their defaults and encodings.
package scheme

import (
	"net/url"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var (
	// Published has each kind in the version that clients see, and no other. OpenAPI is built from it.
	Published = newPublished()
	// Scheme also has each kind as the generic server's internal version, in the same Go type.
	Scheme = newScheme()
	// Codecs has every encoding.
	Codecs = serializer.NewCodecFactory(Scheme, serializer.WithStreamingCollectionEncodingToJSON(),
		serializer.WithStreamingCollectionEncodingToProtobuf())
)

func newPublished() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(v1alpha1.AddToScheme(s))
	s.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Event{}, &corev1.EventList{}, &corev1.Namespace{})
	metav1.AddToGroupVersion(s, corev1.SchemeGroupVersion)
	return s
}

func newScheme() *runtime.Scheme {
	s := newPublished()
	addInternal(s, v1alpha1.GroupName,
		&v1alpha1.Host{}, &v1alpha1.HostList{}, &v1alpha1.Pod{}, &v1alpha1.PodList{},
		&v1alpha1.Pool{}, &v1alpha1.PoolList{}, &v1alpha1.Member{}, &v1alpha1.MemberList{},
		&v1alpha1.Claim{}, &v1alpha1.ClaimList{}, &v1alpha1.Binding{}, &v1alpha1.BindingSet{}, &v1alpha1.ClaimRenewal{},
		&v1alpha1.ClaimSet{}, &v1alpha1.Explanation{}, &v1alpha1.ClaimReport{}, &v1alpha1.MemberSecrets{},
		&v1alpha1.ClaimRecord{}, &v1alpha1.ClaimRecordList{}, &v1alpha1.PoolView{}, &v1alpha1.PoolViewList{})
	addInternal(s, corev1.GroupName, &corev1.Event{}, &corev1.EventList{}, &corev1.Namespace{})
	utilruntime.Must(s.SetVersionPriority(v1alpha1.SchemeGroupVersion))
	utilruntime.Must(s.SetVersionPriority(corev1.SchemeGroupVersion))

	addDefaults(s)
	utilruntime.Must(s.AddConversionFunc((*url.Values)(nil), (*v1alpha1.ExplanationOptions)(nil), explanationOptions))
	addSelectable(s, v1alpha1.SchemeGroupVersion.WithKind("Pod"), PodFields(&v1alpha1.Pod{}))
	addSelectable(s, v1alpha1.SchemeGroupVersion.WithKind("Member"), MemberFields(&v1alpha1.Member{}))
	addSelectable(s, v1alpha1.SchemeGroupVersion.WithKind("Claim"), ClaimFields(&v1alpha1.Claim{}))
	addSelectable(s, v1alpha1.SchemeGroupVersion.WithKind("ClaimRecord"), RecordFields(&v1alpha1.ClaimRecord{}, ""))
	addSelectable(s, corev1.SchemeGroupVersion.WithKind("Event"), EventFields(&corev1.Event{}))
	return s
}

func explanationOptions(in, out any, scope conversion.Scope) error {
	query, options := *in.(*url.Values), out.(*v1alpha1.ExplanationOptions)
	options.HostSelector, options.UID = query.Get("hostSelector"), query.Get("uid")
	return runtime.Convert_Slice_string_To_bool(new(query["all"]), &options.All, scope)
}

func addInternal(s *runtime.Scheme, group string, objects ...runtime.Object) {
	s.AddKnownTypes(schema.GroupVersion{Group: group, Version: runtime.APIVersionInternal}, objects...)
	for _, object := range objects {
		// Admission converts between the two versions, and a scheme knows no conversion of a type to itself.
		utilruntime.Must(s.AddConversionFunc(object, object, func(in, out any, _ conversion.Scope) error {
			reflect.ValueOf(out).Elem().Set(reflect.ValueOf(in).Elem())
			return nil
		}))
	}
}

func addSelectable(s *runtime.Scheme, kind schema.GroupVersionKind, selectable fields.Set) {
	utilruntime.Must(s.AddFieldLabelConversionFunc(kind, func(label, value string) (string, string, error) {
		if selectable.Has(label) {
			return label, value, nil
		}
		return runtime.DefaultMetaV1FieldSelectorConversion(label, value)
	}))
}
