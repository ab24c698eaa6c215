package interpose

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// Write is what the second webhook is asked about. kube-apiserver asks the guard at the same time.
type Write struct {
	Kind Kind
	// UID is that of the pod or the claim. It is empty for a top-level binding.
	UID, Node string
}

// Kind is a kind of write.
type Kind string

// The kinds. A delivery is a binding that berth itself sends.
const (
	Delivery   Kind = "deliveries"
	Binding    Kind = "bindings"
	Creation   Kind = "creations"
	Allocation Kind = "allocations"
)

// Judge decides whether a write is allowed, and may take its time. ctx ends if kube-apiserver gives the write up.
type Judge func(ctx context.Context, write Write) bool

// Webhook is a validating webhook for the writes that the guard checks, and for berth's deliveries.
type Webhook struct{ judge atomic.Pointer[Judge] }

// StartWebhook registers a webhook that allows everything.
func StartWebhook(t harness.T, cluster *harness.Cluster) *Webhook {
	w := &Webhook{}
	rule := func(operation registrationv1.OperationType, resources ...string) registrationv1.RuleWithOperations {
		return registrationv1.RuleWithOperations{
			Operations: []registrationv1.OperationType{operation},
			Rule: registrationv1.Rule{
				APIGroups: []string{"", "resource.k8s.io"}, APIVersions: []string{"v1"}, Resources: resources,
			},
		}
	}
	_, err := cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(context.Background(),
		&registrationv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "second"},
			Webhooks: []registrationv1.ValidatingWebhook{{
				Name:         "second.example.com",
				ClientConfig: registrationv1.WebhookClientConfig{URL: new(serve(t, cluster, w)), CABundle: cluster.CA.PEM},
				SideEffects:  new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
				TimeoutSeconds: new(int32(30)),
				Rules: []registrationv1.RuleWithOperations{
					rule(registrationv1.Create, "pods", "pods/binding", "bindings"),
					rule(registrationv1.Update, "resourceclaims/status"),
				},
			}},
		}, metav1.CreateOptions{})
	harness.Must(t, err)
	return w
}

// Consult gives every write to a judge, until end is called.
func (w *Webhook) Consult(judge Judge) (end func()) {
	w.judge.Store(&judge)
	return func() { w.judge.Store(nil) }
}

func (w *Webhook) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(reply, err.Error(), http.StatusBadRequest)
		return
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	write, err := writeOf(review.Request)
	if judge := w.judge.Load(); judge != nil && err == nil && !(*judge)(r.Context(), write) {
		response.Allowed, response.Result = false, &metav1.Status{Code: http.StatusForbidden, Message: "injected"}
	}
	review.Request, review.Response = nil, response
	_ = json.NewEncoder(reply).Encode(review) // kube-apiserver may have hung up.
}

var errUnguarded = errors.New("the write places nothing")

func writeOf(request *admissionv1.AdmissionRequest) (Write, error) {
	var object struct {
		Metadata metav1.ObjectMeta
		Target   corev1.ObjectReference
		Spec     struct{ NodeName string }
		Status   struct{ Allocation *struct{} }
	}
	err := json.Unmarshal(request.Object.Raw, &object)
	switch uid := string(object.Metadata.UID); {
	case err != nil:
		return Write{}, err
	case *request.DryRun:
	case object.Target.Name != "" && strings.Contains(request.UserInfo.Username, harness.Namespace):
		return Write{Delivery, uid, object.Target.Name}, nil
	case object.Target.Name != "":
		return Write{Binding, uid, object.Target.Name}, nil
	case object.Spec.NodeName != "":
		return Write{Creation, uid, object.Spec.NodeName}, nil
	case object.Status.Allocation != nil:
		return Write{Allocation, uid, ""}, nil
	}
	return Write{}, errUnguarded
}
