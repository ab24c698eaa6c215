package server

import (
	"context"
	"slices"
	"testing"

	"k8s.io/apiserver/pkg/authorization/authorizer"
)

func TestAskingUnnamedFirst(t *testing.T) {
	for _, c := range []struct {
		allowed string
		want    authorizer.Decision
		asked   []string
	}{
		{"", authorizer.DecisionAllow, []string{""}},
		{"web", authorizer.DecisionAllow, []string{"", "web"}},
		{"db", authorizer.DecisionNoOpinion, []string{"", "web"}},
	} {
		var asked []string
		cluster := authorizer.AuthorizerFunc(
			func(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
				if asked = append(asked, a.GetName()); a.GetName() == c.allowed {
					return authorizer.DecisionAllow, "", nil
				}
				return authorizer.DecisionNoOpinion, "", nil
			})
		got, _, err := askingUnnamedFirst(cluster)(t.Context(),
			authorizer.AttributesRecord{ResourceRequest: true, Name: "web"})
		if err != nil || got != c.want || !slices.Equal(asked, c.asked) {
			t.Errorf("with %q allowed: got %v, %v after asking about %q", c.allowed, got, err, asked)
		}
	}
}
