package client_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
	"berth.dev/berth/test/internal/harness"
)

// refusalOf also blanks the messages, which are the server's to word.
func refusalOf(t *testing.T, err error) *scheduling.Refusal {
	t.Helper()
	refusal, ok := errors.AsType[*scheduling.Refusal](err)
	if !ok || errors.Is(err, scheduling.ErrOutcomeUnknown) {
		t.Fatalf("got %v, want a refusal", err)
	}
	for i := range refusal.Causes {
		if refusal.Causes[i].Message == "" {
			t.Errorf("cause %d has no message", i)
		}
		refusal.Causes[i].Message = ""
	}
	return refusal
}

func TestRefusalsAreTyped(t *testing.T) {
	w := newWorld(t)
	small, unfit := w.host("small", "1"), w.host("unfit", "1", tainted)
	for _, c := range []struct {
		pod, host string
		policy    v1alpha1.FailurePolicy
		causes    []metav1.CauseType
		failed    bool
	}{
		{"contended", small, "", []metav1.CauseType{v1alpha1.CauseInsufficientResource}, false},
		{"always", small, v1alpha1.FailAlways, []metav1.CauseType{v1alpha1.CauseInsufficientResource}, true},
		{"unfit", unfit, "", []metav1.CauseType{v1alpha1.CauseUntoleratedTaint, v1alpha1.CauseInsufficientResource}, true},
		{"never", unfit, v1alpha1.FailNever, []metav1.CauseType{
			v1alpha1.CauseUntoleratedTaint, v1alpha1.CauseInsufficientResource,
		}, false},
	} {
		w.pod(c.pod, "2")
		binding := w.binding(c.pod, c.host)
		binding.FailurePolicy = c.policy
		_, err := w.client.Bind(w.ctx, binding, create)
		refusal := refusalOf(t, err)
		var want []scheduling.Cause
		for _, cause := range c.causes {
			want = append(want, scheduling.Cause{Type: cause, Pod: c.pod, Host: c.host})
		}
		equal(t, c.pod+": causes", refusal.Causes, want)
		equal(t, c.pod+": PodFailed", refusal.PodFailed, c.failed)
		equal(t, c.pod+": stored as failed", w.storedPod(c.pod).Status.Phase == v1alpha1.PodFailed, c.failed)
		equal(t, c.pod+": IsConflict", apierrors.IsConflict(err), true)
	}

	_, err := w.client.Bind(w.ctx, w.binding("missing", small), create)
	equal(t, "causes", refusalOf(t, err).Causes,
		[]scheduling.Cause{{Type: v1alpha1.CausePodNotFound, Pod: "missing", Host: small}})
	equal(t, "IsNotFound", apierrors.IsNotFound(err), true)
}

func TestBadBindingsAreNeitherRefusedNorUnknown(t *testing.T) {
	w := newWorld(t)
	elsewhere, torn := w.binding("b", "h"), w.binding("a", "h")
	elsewhere.Namespace = "other"
	torn.UID, torn.Preconditions = "one", metav1.NewUIDPreconditions("another")
	one := func(binding *v1alpha1.Binding) error {
		_, err := w.client.Bind(w.ctx, binding, create)
		return err
	}
	gang := func(bindings ...*v1alpha1.Binding) error {
		_, err := w.client.BindGang(w.ctx, "g", bindings, create)
		return err
	}
	for field, err := range map[string]error{
		"target.name":                    one(w.binding("a", "")),
		"metadata.name":                  one(w.binding("a/b", "h")),
		"metadata.namespace":             one(&v1alpha1.Binding{}),
		"bindings:":                      gang(),
		"bindings[1].metadata.namespace": gang(w.binding("a", "h"), elsewhere),
		"bindings[1].metadata.name":      gang(w.binding("a", "h"), w.binding("a", "h")),
		"bindings[0].metadata.uid":       gang(torn),
	} {
		if _, refused := errors.AsType[*scheduling.Refusal](err); err == nil || refused ||
			errors.Is(err, scheduling.ErrOutcomeUnknown) {
			t.Fatalf("%s: got %v, want a plain error", field, err)
		}
		contains(t, err.Error(), field)
	}
}

func TestCoreMetadataIsAPrecondition(t *testing.T) {
	w := newWorld(t)
	host := w.host("h", "8")
	for name, bind := range map[string]func(*v1alpha1.Binding) error{
		"alone": func(binding *v1alpha1.Binding) error {
			_, err := w.client.Bind(w.ctx, binding, create)
			return err
		},
		"gang": func(binding *v1alpha1.Binding) error {
			_, err := w.client.BindGang(w.ctx, "g", []*v1alpha1.Binding{binding}, create)
			return err
		},
	} {
		pod := w.pod(name, "1")
		core := &corev1.Binding{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Binding"},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: w.name, Name: name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
				Annotations: map[string]string{"task": "17"},
			},
			Target: corev1.ObjectReference{Kind: "Node", Name: host},
		}
		otherPod, otherVersion := core.DeepCopy(), core.DeepCopy()
		otherPod.UID, otherVersion.ResourceVersion = "another", "4095"
		for _, stale := range []*corev1.Binding{otherPod, otherVersion} {
			equal(t, name, refusalOf(t, bind(scheduling.FromCore(stale))).Has(v1alpha1.CausePreconditionFailed), true)
		}
		harness.Must(t, bind(scheduling.FromCore(core)))
		pod = w.storedPod(name)
		equal(t, name, []string{pod.Spec.Host, pod.Annotations["task"]}, []string{host, "17"})
	}
}

func TestGangRefusalNamesEachEntry(t *testing.T) {
	w := newWorld(t)
	host, unfit := w.host("h", "1"), w.host("unfit", "1", tainted)
	for _, name := range []string{"a", "b", "c"} {
		w.pod(name, "1")
	}
	_, err := w.client.BindGang(w.ctx, "g",
		[]*v1alpha1.Binding{w.binding("a", host), w.binding("b", host), w.binding("c", unfit), w.binding("d", host)}, create)
	refusal := refusalOf(t, err)
	equal(t, "causes", refusal.Causes, []scheduling.Cause{
		{Type: v1alpha1.CauseInsufficientResource, Pod: "b", Host: host},
		{Type: v1alpha1.CauseUntoleratedTaint, Pod: "c", Host: unfit},
		{Type: v1alpha1.CausePodNotFound, Pod: "d", Host: host},
	})
	equal(t, "PodFailed", refusal.PodFailed, false)
	equal(t, "the pod that fitted", w.storedPod("a").Status.Phase, v1alpha1.PodPending)
}

func TestLostReplyToABinding(t *testing.T) {
	t.Parallel()
	for name, lose := range lostReplies {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			host := w.host("h", "3")
			binding := w.binding("web", host)
			binding.ResourceVersion, binding.FailurePolicy = w.pod("web", "1").ResourceVersion, v1alpha1.FailAlways
			reply, err := w.proxy(http.MethodPost, "/binding", 1, lose).client.Bind(w.ctx, binding, create)
			harness.Must(t, err)
			equal(t, "result", reply.Status.Result, v1alpha1.ResultAlreadyBound)

			w.pod("a", "1")
			w.pod("b", "1")
			set, err := w.proxy(http.MethodPost, "/bindingsets", 1, lose).client.BindGang(w.ctx, "g",
				[]*v1alpha1.Binding{w.binding("a", host), w.binding("b", host)}, create)
			harness.Must(t, err)
			equal(t, "result", set.Bindings[1].Status.Result, v1alpha1.ResultAlreadyBound)
		})
	}
}

func TestTooManyRequestsIsRetriedAfterTheDelay(t *testing.T) {
	w := newWorld(t)
	w.pod("web", "1")
	p := w.proxy(http.MethodPost, "/binding", 2, answer(apierrors.NewTooManyRequests("injected", 1)))
	binding, started := w.binding("web", w.host("h", "1")), time.Now()
	reply, err := p.client.Bind(w.ctx, binding, create)
	harness.Must(t, err)
	equal(t, "result", reply.Status.Result, v1alpha1.ResultBound)
	equal(t, "faults", p.fired.Load(), 2)
	if waited := time.Since(started); waited < 2*time.Second {
		t.Errorf("waited %v in all, though twice told to wait a second", waited)
	}
}

func TestRetriesAreBounded(t *testing.T) {
	w := newWorld(t)
	p := w.proxy(http.MethodPost, "/binding", forever, unavailable)
	_, err := p.client.Bind(w.ctx, w.binding("web", "h"), create)
	if !errors.Is(err, scheduling.ErrOutcomeUnknown) || !apierrors.IsServiceUnavailable(err) {
		t.Errorf("got %v, want an unknown outcome with the last answer", err)
	}
	equal(t, "attempts", p.fired.Load(), 10)
}

func TestWhatCountsAsUnknown(t *testing.T) {
	w := newWorld(t)
	forbidden := answer(apierrors.NewForbidden(v1alpha1.Resource("pods"), "web", errors.New("injected")))
	conflict := apierrors.NewConflict(v1alpha1.Resource("pods"), "web", errors.New("injected"))
	conflict.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: v1alpha1.CauseReleasePending}}
	withdrawn := answer(conflict)
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	for _, c := range []struct {
		name    string
		faults  []fault
		unknown bool
	}{
		{"403", []fault{forbidden}, false},
		{"403 after a lost reply", []fault{hangUp, forbidden}, true},
		{"ReleasePending", []fault{withdrawn}, false},
		{"ReleasePending after a lost reply", []fault{hangUp, withdrawn}, true},
		{"500", []fault{answer(apierrors.NewInternalError(errors.New("injected")))}, true},
		{"cancelled on its way", []fault{func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			cancel()
			<-r.Context().Done()
		}}, true},
	} {
		var p *proxy
		p = w.proxy(http.MethodPost, "/binding", int64(len(c.faults)),
			func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				c.faults[p.fired.Load()-1](w, r, server)
			})
		_, err := p.client.Bind(ctx, w.binding("web", "h"), create)
		equal(t, c.name+": unknown", errors.Is(err, scheduling.ErrOutcomeUnknown), c.unknown)
		equal(t, c.name+": attempts left over", p.left.Load(), 0)
	}
}

// Only a real pod's binding can be withdrawn, so here the earlier attempt is a binding of one pod alone.
func TestARepeatedGangIsRefusedOnlyIfNoneOfItIsBound(t *testing.T) {
	w := newWorld(t)
	host := w.host("h", "1")
	w.pod("a", "1")
	w.pod("b", "1")
	repeat := func() error {
		_, err := w.proxy(http.MethodPost, "/bindingsets", 1, hangUp).client.BindGang(w.ctx, "g",
			[]*v1alpha1.Binding{w.binding("a", host), w.binding("b", host)}, create)
		return err
	}
	equal(t, "none bound", refusalOf(t, repeat()).Has(v1alpha1.CauseInsufficientResource), true)
	_, err := w.api.Pods(w.name).Bind(w.ctx, "a", w.binding("a", host), create)
	harness.Must(t, err)
	wantError(t, repeat(), scheduling.ErrOutcomeUnknown, "too little")
}

func TestLostReplyAndThenThePodGoes(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]fault{
		"repeated by the helper": unavailable,
		"repeated by client-go": func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			w.Header().Set("Retry-After", "1")
			unavailable(w, r, server)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			host := w.host("h", "3")
			for _, pod := range []string{"a", "b", "web"} {
				w.pod(pod, "1")
			}
			deleting := func(pod string) fault {
				return afterCommit(func(rw http.ResponseWriter, r *http.Request, server http.Handler) {
					if err := w.api.Pods(w.name).Delete(w.ctx, pod, metav1.DeleteOptions{}); err != nil {
						t.Error(err)
					}
					lose(rw, r, server)
				})
			}
			_, gangErr := w.proxy(http.MethodPost, "/bindingsets", 1, deleting("a")).client.BindGang(w.ctx, "g",
				[]*v1alpha1.Binding{w.binding("a", host), w.binding("b", host)}, create)
			_, podErr := w.proxy(http.MethodPost, "/binding", 1, deleting("web")).client.Bind(w.ctx,
				w.binding("web", host), create)
			for _, err := range []error{gangErr, podErr} {
				wantError(t, err, scheduling.ErrOutcomeUnknown, "not found")
				if _, refused := errors.AsType[*scheduling.Refusal](err); refused {
					t.Errorf("a commit that landed is reported as a refusal: %v", err)
				}
			}
			equal(t, "the rest of the gang", w.storedPod("b").Spec.Host, host)

			w.pod("large", "9")
			_, err := w.proxy(http.MethodPost, "/binding", 1, lose).client.Bind(w.ctx, w.binding("large", host), create)
			equal(t, "a refusal that rules out a commit", refusalOf(t, err).Has(v1alpha1.CauseInsufficientResource), true)
		})
	}
}
