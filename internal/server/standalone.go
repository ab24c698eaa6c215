package server

import (
	"context"
	"crypto/subtle"
	"fmt"
	"slices"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/union"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"berth.dev/berth/internal/server/users"
)

// configureStandalone admits the administrator and the users, by tokens: checking a client certificate on each request
// costs far more.
func (s *server) configureStandalone() error {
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
	if err := s.admitCertificates(access); err != nil {
		return fmt.Errorf("--client-ca-file: %w", err)
	}
	return s.options.generic.Features.ApplyTo(&s.config.Config, nil, nil)
}

// admitCertificates knows the clients that --client-ca-file vouches for.
func (s *server) admitCertificates(access *users.Access) error {
	authority, err := s.options.generic.Authentication.ClientCert.GetClientCAContentProvider()
	if err != nil || authority == nil {
		return err
	}
	authentication := &s.config.Authentication
	authentication.Authenticator = union.New(authentication.Authenticator,
		x509request.NewDynamic(authority.VerifyOptions, x509request.UserConversionFunc(access.AuthenticateCertificate)))
	return authentication.ApplyClientCert(authority, s.config.SecureServing)
}
