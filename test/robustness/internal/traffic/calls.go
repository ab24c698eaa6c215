package traffic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/robustness/internal/history"
	"berth.dev/berth/test/robustness/internal/model"
)

const callTimeout = 20 * time.Second

// errNotSent means that a call certainly changed nothing, and showed nothing.
var errNotSent = errors.New("the request was not served")

// caller sends one world's requests to one replica.
type caller struct {
	world
	replica rest.Interface
	began   time.Time
}

// request never retries by itself: each attempt must be in the history.
func (c caller) request(method string, resource model.Resource) *rest.Request {
	return c.replica.Verb(method).MaxRetries(0).Resource(string(resource))
}

func (c caller) create(ctx context.Context, resource model.Resource, object runtime.Object) error {
	return c.request(http.MethodPost, resource).Body(object).Do(ctx).Into(object)
}

// requestFor is in the namespace of what r is about, and is a dry run if r is.
func (c caller) requestFor(r model.Request, method string, resource model.Resource) *rest.Request {
	request := c.request(method, resource)
	switch {
	case r.Asks != nil:
		request.Namespace(c.namespaces()[model.Wants[r.Asks[0].Claim].Namespace])
	case r.Resource == model.ClaimResource:
		request.Namespace(c.namespaces()[model.Wants[r.Number].Namespace])
	case r.Resource == model.PodResource:
		request.Namespace(c.name())
	}
	if r.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return request
}

func (c caller) post(ctx context.Context, r model.Request, resource model.Resource, object runtime.Object) error {
	return into(c.requestFor(r, http.MethodPost, resource).Body(object).Do(ctx), object)
}

// into is Result.Into, which parses a reply twice.
func into(result rest.Result, object runtime.Object) error {
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, object)
}

var blankLists = map[model.Resource]runtime.Object{
	model.HostResource: &api.HostList{}, model.PodResource: &api.PodList{}, model.ClaimResource: &api.ClaimList{},
	model.MemberResource: &api.MemberList{},
}

// about is a request for the one object that r names.
func (c caller) about(r model.Request, method string) *rest.Request {
	return c.requestFor(r, method, r.Resource).Name(c.nameOf(r.Number))
}

func (c caller) patch(ctx context.Context, r model.Request, body string, subresource ...string) error {
	return c.about(r, http.MethodPatch).SubResource(subresource...).
		SetHeader("Content-Type", string(types.MergePatchType)).Body([]byte(body)).Do(ctx).Error()
}

// write sends any request but a list. Its error is errNotSent, or a reply that the API does not allow.
func (c caller) write(ctx context.Context, r model.Request) (model.Answer, error) {
	answer, err := model.Answer{Result: model.Done}, error(nil)
	switch r.Verb {
	case model.CreatePod:
		pod := c.pod(r.Number, r.Host)
		if err = c.post(ctx, r, r.Resource, pod); pod.Status.Phase == api.PodFailed {
			answer = model.Answer{Result: model.PodFailed, Causes: pod.Status.Reason}
		}
	case model.CreateClaim, model.CreateSet:
		answer, err = c.createClaims(ctx, r)
	case model.RenewClaim:
		renewal := &api.ClaimRenewal{ObjectMeta: metav1.ObjectMeta{Name: c.nameOf(r.Number)}}
		err = c.about(r, http.MethodPost).SubResource("renew").Body(renewal).Do(ctx).Error()
	case model.Bind, model.BindGang, model.BindEach:
		answer, err = c.bind(ctx, r)
	case model.DeletePod, model.DeleteClaim:
		err = c.about(r, http.MethodDelete).Do(ctx).Error()
	case model.FinishPod:
		err = c.patch(ctx, r, `{"status":{"phase":"Succeeded"}}`, "status")
	case model.SetTaint:
		err = c.patch(ctx, r, taintPatch(r.Taint))
	case model.CleanMember:
		err = c.clean(ctx, r)
	}
	if err != nil {
		return answerOf(err)
	}
	return answer, nil
}

func taintPatch(taint model.Taint) string {
	if taint == "" {
		return `{"spec":{"taints":null}}`
	}
	return fmt.Sprintf(`{"spec":{"taints":[{"key":"trouble","effect":%q}]}}`, taint)
}

func (c caller) bind(ctx context.Context, r model.Request) (model.Answer, error) {
	set := &api.BindingSet{ObjectMeta: metav1.ObjectMeta{Name: c.name()}}
	for _, placement := range r.Placements {
		entry := c.entry(placement, r.Tag)
		entry.FailurePolicy = api.FailurePolicy(r.Policy)
		set.Bindings = append(set.Bindings, entry)
	}
	for _, n := range r.Victims {
		set.Victims = append(set.Victims, api.Victim{Name: c.nameOf(n)})
	}
	if r.Verb == model.BindEach {
		set.Mode = api.ModeIndependent
	}
	var err error
	if only := &set.Bindings[0]; r.Verb == model.Bind {
		binding := &api.Binding{
			ObjectMeta: only.ObjectMeta, Target: only.Target, FailurePolicy: only.FailurePolicy, Victims: set.Victims,
		}
		err = c.post(ctx, r, "bindings", binding)
		only.Status = binding.Status
	} else {
		err = c.post(ctx, r, "bindingsets", set)
	}
	if err != nil {
		return model.Answer{}, err
	}
	return answerOfSet(set), nil
}

func (c caller) createClaims(ctx context.Context, r model.Request) (model.Answer, error) {
	set := &api.ClaimSet{ObjectMeta: metav1.ObjectMeta{Name: c.nameOf(r.Tag)}}
	for _, ask := range r.Asks {
		set.Claims = append(set.Claims, c.claim(ask))
	}
	if r.Refuse {
		set.WhenEmpty = api.WhenEmptyRefuse
	}
	var err error
	if only := &set.Claims[0]; r.Verb == model.CreateClaim {
		claim := &api.Claim{ObjectMeta: only.ObjectMeta, Spec: only.Spec}
		claim.Spec.WhenEmpty = set.WhenEmpty
		err = c.post(ctx, r, r.Resource, claim)
		only.Status = claim.Status
	} else {
		err = c.post(ctx, r, "claimsets", set)
	}
	answer := model.Answer{Result: model.Done}
	for i := range set.Claims {
		if answer.Members[i] = numberOf(set.Claims[i].Status.Member); answer.Members[i] == 0 {
			answer.Result = model.Waiting
		}
	}
	return answer, err
}

// clean reports a Dirty member as clean, unless it has changed since it was read.
func (c caller) clean(ctx context.Context, r model.Request) error {
	var member api.Member
	if err := c.about(r, http.MethodGet).Do(ctx).Into(&member); err != nil {
		return errNotSent
	}
	if member.Status.State != api.MemberDirty {
		return apierrors.NewConflict(api.Resource("members"), member.Name, errors.New("it is not Dirty"))
	}
	err := c.patch(ctx, r,
		fmt.Sprintf(`{"metadata":{"resourceVersion":%q},"status":{"state":"Running","cleanedToken":%d}}`,
			member.ResourceVersion, member.Status.FencingToken), "status")
	if apierrors.IsConflict(err) {
		return errNotSent
	}
	return err
}

// list reads consistently, or else whatever the replica has cached.
func (c caller) list(ctx context.Context, resource model.Resource, cached bool) (history.List, error) {
	request := c.request(http.MethodGet, resource).Param("labelSelector", worldLabel+"="+c.name())
	if resource == model.PodResource {
		request = request.Namespace(c.name())
	}
	if cached {
		request = request.Param("resourceVersion", "0")
	}
	reply := blankLists[resource].DeepCopyObject()
	if err := into(request.Do(ctx), reply); err != nil {
		return history.List{}, err
	}
	list := history.List{
		Resource: resource, World: c.number, Version: versionOf(reply.(metav1.ListInterface).GetResourceVersion()),
	}
	err := meta.EachListItem(reply, func(item runtime.Object) error {
		object, _ := summarize(item, c.began)
		list.Items = append(list.Items, object)
		return nil
	})
	// Across namespaces, the order of a list is that of etcd's keys.
	slices.SortFunc(list.Items, func(a, b history.Object) int { return a.Number - b.Number })
	return list, err
}
