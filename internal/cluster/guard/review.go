package guard

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/cluster/binder"
)

// write is what a review asks about. It has one of the objects.
type write struct {
	binding *corev1.Binding
	pod     *corev1.Pod

	namespace, user string
	// right is what the write takes.
	right         binder.Right
	audit, dryRun bool
}

// parse accepts the reviews of the writes that the shipped configuration names, and no others.
func parse(review *admissionv1.AdmissionReview) (*write, error) {
	r := review.Request
	switch {
	case review.GroupVersionKind() != admissionv1.SchemeGroupVersion.WithKind("AdmissionReview"):
		return nil, errors.New("apiVersion and kind must be admission.k8s.io/v1 and AdmissionReview")
	case r == nil || r.UID == "":
		return nil, errors.New("request.uid is required")
	}
	w := &write{namespace: r.Namespace, user: r.UserInfo.Username, dryRun: r.DryRun != nil && *r.DryRun}
	errs := checkName(field.NewPath("request", "namespace"), r.Namespace, apivalidation.ValidateNamespaceName)
	object := field.NewPath("request", "object")
	switch what := string(r.Operation) + " " + path.Join(r.Resource.Group, r.Resource.Resource, r.SubResource); what {
	case "CREATE pods/binding", "CREATE bindings":
		errs = append(errs, decode(object, r.Object, &w.binding)...)
		if w.binding != nil {
			w.right = binder.RightToBind(r.Namespace, w.binding.Name)
			errs = append(errs, checkName(object.Child("metadata", "name"), w.binding.Name, apivalidation.NameIsDNSSubdomain)...)
		}
	case "CREATE pods":
		errs = append(errs, decode(object, r.Object, &w.pod)...)
		if w.pod != nil {
			w.pod.Namespace, w.pod.ResourceVersion = r.Namespace, ""
			w.right = binder.Right{Verb: "create", Resource: "pods", Namespace: r.Namespace}
			errs = append(errs, checkName(object.Child("metadata", "name"), w.pod.Name, apivalidation.NameIsDNSSubdomain)...)
			errs = append(errs, checkName(object.Child("metadata", "uid"), string(w.pod.UID), apivalidation.NameIsDNSLabel)...)
		}
	default:
		return nil, fmt.Errorf("request.operation and request.resource: %.80q is not guarded", what)
	}
	return w, errs.ToAggregate()
}

func decode[T any](at *field.Path, raw runtime.RawExtension, into **T) field.ErrorList {
	if len(raw.Raw) == 0 {
		return field.ErrorList{field.Required(at, "")}
	}
	if err := json.Unmarshal(raw.Raw, into); err != nil || *into == nil {
		*into = nil
		return field.ErrorList{field.Invalid(at, field.OmitValueType{}, fmt.Sprint("cannot be decoded: ", err))}
	}
	return nil
}

func checkName(at *field.Path, name string, rule apivalidation.ValidateNameFunc) field.ErrorList {
	if problems := rule(name, false); problems != nil {
		return field.ErrorList{field.Invalid(at, fmt.Sprintf("%.80s", name), problems[0])}
	}
	return nil
}
