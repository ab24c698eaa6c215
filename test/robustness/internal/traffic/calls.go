package traffic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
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
}

// request never retries by itself: each attempt must be in the history.
func (c caller) request(method string, resource model.Resource, n int) *rest.Request {
	r := c.replica.Verb(method).MaxRetries(0).Resource(string(resource))
	if !slices.Contains([]model.Resource{model.HostResource, model.MemberResource, "pools"}, resource) {
		r = r.Namespace(c.name())
	}
	if n != 0 {
		r = r.Name(c.nameOf(n))
	}
	return r
}

func (c caller) create(ctx context.Context, resource model.Resource, object runtime.Object) error {
	return c.request(http.MethodPost, resource, 0).Body(object).Do(ctx).Into(object)
}

func (c caller) patch(ctx context.Context, r model.Request, body string, subresource ...string) error {
	return c.request(http.MethodPatch, r.Resource, r.Number).SubResource(subresource...).
		SetHeader("Content-Type", string(types.MergePatchType)).Body([]byte(body)).Do(ctx).Error()
}

// write sends any request but a list. Its error is errNotSent, or a reply that the API does not allow.
func (c caller) write(ctx context.Context, r model.Request) (model.Answer, error) {
	answer, err := model.Answer{Result: model.Done}, error(nil)
	switch r.Verb {
	case model.CreatePod:
		pod := c.pod(r.Number, r.Host)
		if err = c.create(ctx, r.Resource, pod); pod.Status.Phase == api.PodFailed {
			answer = model.Answer{Result: model.PodFailed, Causes: pod.Status.Reason}
		}
	case model.CreateClaim:
		claim := c.claim(r.Number, r.Refuse)
		err = c.create(ctx, r.Resource, claim)
		if answer.Member = numberOf(claim.Status.Member); answer.Member == 0 {
			answer.Result = model.Waiting
		}
	case model.Bind, model.BindGang:
		answer.Result, err = c.bind(ctx, r)
	case model.DeletePod, model.DeleteClaim:
		err = c.request(http.MethodDelete, r.Resource, r.Number).Do(ctx).Error()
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

func (c caller) bind(ctx context.Context, r model.Request) (model.Result, error) {
	set := &api.BindingSet{ObjectMeta: metav1.ObjectMeta{Name: c.name()}}
	for _, placement := range r.Placements {
		set.Bindings = append(set.Bindings, c.entry(placement, r.Tag))
	}
	var err error
	if r.Verb == model.BindGang {
		err = c.create(ctx, "bindingsets", set)
	} else {
		only := &set.Bindings[0]
		binding := &api.Binding{ObjectMeta: only.ObjectMeta, Target: only.Target, FailurePolicy: api.FailurePolicy(r.Policy)}
		err = c.create(ctx, "bindings", binding)
		only.Status = binding.Status
	}
	if slices.ContainsFunc(set.Bindings, func(e api.BindingSetEntry) bool {
		return e.Status != nil && e.Status.Result == api.ResultBound
	}) {
		return model.Done, err
	}
	return model.AlreadyBound, err
}

// clean reports a Dirty member as clean, unless it has changed since it was read.
func (c caller) clean(ctx context.Context, r model.Request) error {
	var member api.Member
	if err := c.request(http.MethodGet, r.Resource, r.Number).Do(ctx).Into(&member); err != nil {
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

func answerOf(err error) (model.Answer, error) {
	refusal, replied := errors.AsType[*apierrors.StatusError](err)
	if errors.Is(err, errNotSent) || errors.Is(err, syscall.ECONNREFUSED) || apierrors.IsTooManyRequests(err) {
		return model.Answer{}, errNotSent
	}
	if !replied {
		return model.Answer{Result: model.Unknown}, nil
	}
	switch status := refusal.ErrStatus; {
	case status.Code == http.StatusServiceUnavailable || status.Code == http.StatusGatewayTimeout:
		return model.Answer{Result: model.Unknown}, nil
	case status.Code == http.StatusNotFound:
		return model.Answer{Result: model.NotFound}, nil
	case status.Code == http.StatusUnprocessableEntity:
		return model.Answer{Result: model.Invalid}, nil
	case status.Reason == metav1.StatusReasonAlreadyExists:
		return model.Answer{Result: model.AlreadyExists}, nil
	case status.Code == http.StatusConflict && status.Details != nil:
		return refusalOf(status), nil
	}
	return model.Answer{Result: model.Unknown}, fmt.Errorf("status %d: %w", refusal.ErrStatus.Code, err)
}

func refusalOf(status metav1.Status) model.Answer {
	var causes []string
	for _, cause := range status.Details.Causes {
		name, entry := string(cause.Type), 0
		if _, err := fmt.Sscanf(cause.Field, "bindings[%d]", &entry); err == nil {
			name = model.EntryCause(entry, name)
		}
		causes = append(causes, name)
	}
	answer := model.Answer{Result: model.Refused, Causes: model.JoinCauses(causes...)}
	if strings.HasSuffix(status.Message, "the pod was failed") {
		answer.Result = model.PodFailed
	}
	return answer
}

// list reads consistently, or else whatever the replica has cached.
func (c caller) list(ctx context.Context, resource model.Resource, cached bool) (history.List, error) {
	request := c.request(http.MethodGet, resource, 0).Param("labelSelector", worldLabel+"="+c.name())
	if cached {
		request = request.Param("resourceVersion", "0")
	}
	reply, err := request.Do(ctx).Get()
	if err != nil {
		return history.List{}, err
	}
	list := history.List{
		Resource: resource, World: c.number, Version: versionOf(reply.(metav1.ListInterface).GetResourceVersion()),
	}
	err = meta.EachListItem(reply, func(item runtime.Object) error {
		object, _ := summarize(item)
		list.Items = append(list.Items, object)
		return nil
	})
	return list, err
}
