package decide

import (
	"context"
	"slices"
	"testing"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/server/cluster/rights"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAPodIsNamedInAReviewOnlyWhereItMustBe(t *testing.T) {
	labelling := item{Request: fit.Request{Pod: "web", Labels: map[string]string{"tier": "front"}}}
	failing := item{Request: fit.Request{Pod: "web", Policy: api.FailAlways}}
	failingCached := failing
	failingCached.cached = true
	// A question is a subresource and a name.
	for name, c := range map[string]struct {
		request    item
		askUnnamed bool
		allowed    string
		named      []string
		permitted  bool
	}{
		"labels, on all pods":         {labelling, true, "/", nil, true},
		"labels, on this pod":         {labelling, true, "/web", []string{"status/web", "/web"}, true},
		"labels, denied by name":      {labelling, false, "/", []string{"status/web", "/web"}, false},
		"a policy, before a refusal":  {failingCached, true, "status/web", nil, false},
		"a policy, on this pod":       {failing, true, "status/web", []string{"status/web"}, true},
		"a policy, without the right": {failing, true, "/", []string{"status/web"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			var named []string
			cluster := func(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
				question := a.GetSubresource() + "/" + a.GetName()
				if a.GetName() != "" {
					named = append(named, question)
				}
				if question == c.allowed {
					return authorizer.DecisionAllow, "", nil
				}
				return authorizer.DecisionNoOpinion, "", nil
			}
			checker := rights.Checker{Authorizer: authorizer.AuthorizerFunc(cluster), AskUnnamed: c.askUnnamed}
			d, it := &Decider{Rights: checker}, &c.request
			err := d.authorizePatches(request.WithUser(t.Context(), &user.DefaultInfo{Name: "ada"}), it, false)
			r := it.permitted()
			if permitted := r.Labels != nil || r.Policy == api.FailAlways; err != nil || permitted != c.permitted ||
				!slices.Equal(named, c.named) {
				t.Errorf("permitted: %v, with the error %v, after asking about %q", permitted, err, named)
			}
		})
	}
}
