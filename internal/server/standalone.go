package server

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/union"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"berth.dev/berth/internal/users"
)

// configureStandalone admits the administrator and the users, by tokens: checking a client certificate on each request
// costs far more.
func (s *server) configureStandalone() error {
	// Scripts take the kubeconfig as the sign that the server is ready.
	if err := os.Remove(s.kubeconfigPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	access := users.NewAccess(users.In(s.dataDir))
	s.loops, s.mounts = append(s.loops, access.Run), append(s.mounts, users.EndOnRemoval)
	admin := &user.DefaultInfo{Name: users.AdminName, Groups: []string{users.AdminGroup, user.AllAuthenticated}}
	s.config.Authentication.Authenticator = bearertoken.New(
		authenticator.TokenFunc(func(ctx context.Context, token string) (*authenticator.Response, bool, error) {
			if subtle.ConstantTimeCompare([]byte(token), s.token) != 1 {
				return access.AuthenticateToken(ctx, token)
			}
			return &authenticator.Response{User: admin}, true, nil
		}))
	s.config.Authorization.Authorizer = authorizer.AuthorizerFunc(
		func(ctx context.Context, asked authorizer.Attributes) (authorizer.Decision, string, error) {
			if slices.Contains(asked.GetUser().GetGroups(), users.AdminGroup) {
				return authorizer.DecisionAllow, "", nil
			}
			return access.Authorize(ctx, asked)
		})
	if err := s.admitCertificates(); err != nil {
		return fmt.Errorf("--client-ca-file: %w", err)
	}
	return s.options.generic.Features.ApplyTo(&s.config.Config, nil, nil)
}

// admitCertificates makes an administrator of each client that --client-ca-file vouches for.
func (s *server) admitCertificates() error {
	authority, err := s.options.generic.Authentication.ClientCert.GetClientCAContentProvider()
	if err != nil || authority == nil {
		return err
	}
	authentication := &s.config.Authentication
	byCertificate := x509request.NewDynamic(authority.VerifyOptions, x509request.CommonNameUserConversion)
	authentication.Authenticator = union.New(authentication.Authenticator,
		group.NewGroupAdder(byCertificate, []string{users.AdminGroup, user.AllAuthenticated}))
	return authentication.ApplyClientCert(authority, s.config.SecureServing)
}
