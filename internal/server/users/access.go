package users

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/component-helpers/auth/rbac/validation"
	"k8s.io/klog/v2"

	"berth.dev/berth/artifacts/base/rbac"
)

// Access admits the users of a Dir, as it was at most a second ago.
type Access struct {
	dir     Dir
	current atomic.Pointer[accounts]
	// complaint is the last one logged.
	complaint string
}

type accounts struct{ byName, byHash map[string]*account }

// account is a user until it is removed or changed.
type account struct {
	User
	revoked context.Context
	revoke  func()
}

func (a *account) GetName() string               { return a.Name }
func (a *account) GetUID() string                { return "" }
func (a *account) GetGroups() []string           { return []string{user.AllAuthenticated} }
func (a *account) GetExtra() map[string][]string { return nil }

// NewAccess reads the users once.
func NewAccess(dir Dir) *Access {
	a := &Access{dir: dir}
	a.current.Store(&accounts{})
	a.reload()
	return a
}

// Run follows the directory until ctx ends.
func (a *Access) Run(ctx context.Context) { wait.Until(a.reload, time.Second, ctx.Done()) }

func (a *Access) reload() {
	list, err := a.dir.List()
	if complaint := fmt.Sprint(err); complaint != a.complaint {
		if a.complaint = complaint; err != nil {
			klog.ErrorS(err, "Some users cannot be read, and are not admitted")
		}
	}
	old, next := a.current.Load(), &accounts{byName: map[string]*account{}, byHash: map[string]*account{}}
	for _, u := range list {
		known := old.byName[u.Name]
		if known == nil || known.TokenSHA256 != u.TokenSHA256 || !slices.Equal(known.Grants, u.Grants) {
			known = &account{User: u}
			known.revoked, known.revoke = context.WithCancel(context.Background())
		}
		next.byName[u.Name], next.byHash[u.TokenSHA256] = known, known
	}
	a.current.Store(next)
	for name, known := range old.byName {
		if next.byName[name] != known {
			known.revoke()
		}
	}
}

// AuthenticateToken knows the users' tokens, and not the administrator's.
func (a *Access) AuthenticateToken(_ context.Context, token string) (*authenticator.Response, bool, error) {
	known := a.current.Load().byHash[hash(token)]
	if known == nil {
		return nil, false, nil
	}
	return &authenticator.Response{User: known}, true, nil
}

// AuthenticateCertificate takes a verified chain. Its common name is the user, who may have no role. Of its
// organizations only system:masters counts, so no authority can hand out berth's own group by accident.
func (a *Access) AuthenticateCertificate(chain []*x509.Certificate) (*authenticator.Response, bool, error) {
	subject := chain[0].Subject
	client := &user.DefaultInfo{Name: subject.CommonName, Groups: []string{user.AllAuthenticated}}
	switch known := a.current.Load().byName[subject.CommonName]; {
	case subject.CommonName == "":
		return nil, false, nil
	case slices.Contains(subject.Organization, user.SystemPrivilegedGroup):
		client.Groups = append(client.Groups, AdminGroup)
	case known != nil:
		return &authenticator.Response{User: known}, true, nil
	}
	return &authenticator.Response{User: client}, true, nil
}

// public is what a cluster lets every user do.
var public = []rbacv1.PolicyRule{{Verbs: []string{"get"}, NonResourceURLs: []string{
	"/api", "/api/*", "/apis", "/apis/*", "/openapi", "/openapi/*", "/version", "/version/", "/healthz",
	"/livez", "/readyz",
}}}

// Authorize goes by the name, so that the administrator can try a user's rights with "kubectl --as".
func (a *Access) Authorize(_ context.Context, asked authorizer.Attributes) (authorizer.Decision, string, error) {
	needed := rbacv1.PolicyRule{Verbs: []string{asked.GetVerb()}, NonResourceURLs: []string{asked.GetPath()}}
	if asked.IsResourceRequest() {
		needed.NonResourceURLs, needed.APIGroups = nil, []string{asked.GetAPIGroup()}
		needed.Resources = []string{strings.TrimSuffix(asked.GetResource()+"/"+asked.GetSubresource(), "/")}
		if asked.GetName() != "" {
			needed.ResourceNames = []string{asked.GetName()}
		}
	}
	var grants []Grant
	if known := a.current.Load().byName[asked.GetUser().GetName()]; known != nil {
		grants = known.Grants
	}
	rules := slices.Clip(public)
	for _, g := range grants {
		if g.Namespace == "" || g.Namespace == asked.GetNamespace() {
			rules = append(rules, g.rules()...)
		}
	}
	if covered, _ := validation.Covers(rules, []rbacv1.PolicyRule{needed}); !covered {
		return authorizer.DecisionNoOpinion, describe(grants), nil
	}
	return authorizer.DecisionAllow, "", nil
}

// rules let an owner read events too, since a standalone server has only berth's own.
func (g Grant) rules() []rbacv1.PolicyRule {
	if g.Role == "pool-owner" {
		return slices.Concat(rbac.Rules("berth:pool-owner"), rbac.Rules("berth:event-reader"))
	}
	return rbac.Rules("berth:" + g.Role)
}

func describe(grants []Grant) string {
	if len(grants) == 0 {
		return "the user has no role"
	}
	roles := make([]string, len(grants))
	for i, g := range grants {
		if roles[i] = "the role " + g.Role; g.Namespace != "" {
			roles[i] += ", confined to the namespace " + g.Namespace
		}
	}
	return "the user has " + strings.Join(roles, "; and ")
}

// EndOnRemoval ends the requests, watches above all, of a user who is removed.
func EndOnRemoval(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, _ := request.UserFrom(r.Context())
		if known, ok := caller.(*account); ok {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(known.revoked, cancel)()
			r = r.WithContext(ctx)
		}
		routes.ServeHTTP(w, r)
	})
}
