package guard

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/server/cluster/rights"
)

// write is what a review asks about. It has a binding, a new pod, or both versions of a pod or a claim.
type write struct {
	binding         *corev1.Binding
	pod, oldPod     *corev1.Pod
	claim, oldClaim *resourcev1.ResourceClaim
	// encodedPod also has the fields that berth does not know.
	encodedPod []byte

	namespace, user string
	// right is what the write takes.
	right         rights.Right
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
		errs = append(errs, decode(object, r.Object, &w.binding, false)...)
		w.right = rights.ToBind(r.Namespace, w.binding.Name)
	case "CREATE pods":
		errs = append(errs, decode(object, r.Object, &w.pod, true)...)
		w.encodedPod = r.Object.Raw
		w.right = rights.Right{Verb: "create", Resource: "pods", Namespace: r.Namespace}
	case "UPDATE pods/resize":
		errs = slices.Concat(errs, decode(object, r.Object, &w.pod, true),
			decode(field.NewPath("request", "oldObject"), r.OldObject, &w.oldPod, true))
		w.right = rights.OnPod("update", "resize", r.Namespace, w.pod.Name)
	case "UPDATE resource.k8s.io/resourceclaims/status":
		errs = slices.Concat(errs, decode(object, r.Object, &w.claim, true),
			decode(field.NewPath("request", "oldObject"), r.OldObject, &w.oldClaim, true))
		w.right = rights.Right{
			Verb: "update", Group: resourcev1.GroupName, Resource: "resourceclaims", Subresource: "status",
			Namespace: r.Namespace, Name: w.claim.Name,
		}
	default:
		return nil, fmt.Errorf("request.operation and request.resource: %.80q is not guarded", what)
	}
	return w, errs.ToAggregate()
}

// decode always gives an object. It checks the names that go into keys.
func decode[T any, P interface {
	*T
	metav1.Object
}](at *field.Path, raw runtime.RawExtension, into *P, hasUID bool) field.ErrorList {
	if *into = new(T); len(raw.Raw) == 0 {
		return field.ErrorList{field.Required(at, "")}
	}
	if err := json.Unmarshal(raw.Raw, *into); err != nil {
		return field.ErrorList{field.Invalid(at, field.OmitValueType{}, "cannot be decoded: "+err.Error())}
	}
	errs := checkName(at.Child("metadata", "name"), (*into).GetName(), apivalidation.NameIsDNSSubdomain)
	if hasUID {
		errs = append(errs, checkName(at.Child("metadata", "uid"), string((*into).GetUID()), apivalidation.NameIsDNSLabel)...)
	}
	return errs
}

func checkName(at *field.Path, name string, rule apivalidation.ValidateNameFunc) field.ErrorList {
	if problems := rule(name, false); problems != nil {
		return field.ErrorList{field.Invalid(at, fmt.Sprintf("%.80s", name), problems[0])}
	}
	return nil
}
