package server

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/union"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// adminGroup is not system:masters, whose requests the generic server exempts from its limits on load.
const adminGroup = "berth:admins"

// configureStandalone admits one administrator, by a token: checking a client certificate on each request costs far
// more.
func (s *server) configureStandalone() error {
	// Scripts take the kubeconfig as the sign that the server is ready.
	if err := os.Remove(s.kubeconfigPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	admin := &user.DefaultInfo{Name: "berth-admin", Groups: []string{adminGroup, user.AllAuthenticated}}
	s.config.Authentication.Authenticator = bearertoken.New(
		authenticator.TokenFunc(func(_ context.Context, token string) (*authenticator.Response, bool, error) {
			if subtle.ConstantTimeCompare([]byte(token), s.token) != 1 {
				return nil, false, nil
			}
			return &authenticator.Response{User: admin}, true, nil
		}))
	s.config.Authorization.Authorizer = authorizerfactory.NewPrivilegedGroups(adminGroup)
	if err := s.admitCertificates(); err != nil {
		return fmt.Errorf("--client-ca-file: %w", err)
	}
	return s.options.generic.Features.ApplyTo(&s.config.Config, nil, nil)
}

// admitCertificates makes an administrator of each client that --client-ca-file vouches for: there is no other role.
func (s *server) admitCertificates() error {
	authority, err := s.options.generic.Authentication.ClientCert.GetClientCAContentProvider()
	if err != nil || authority == nil {
		return err
	}
	authentication := &s.config.Authentication
	byCertificate := x509request.NewDynamic(authority.VerifyOptions, x509request.CommonNameUserConversion)
	authentication.Authenticator = union.New(authentication.Authenticator,
		group.NewGroupAdder(byCertificate, []string{adminGroup, user.AllAuthenticated}))
	return authentication.ApplyClientCert(authority, s.config.SecureServing)
}

func (s *server) kubeconfigPath() string { return filepath.Join(s.dataDir, "kubeconfig") }

// url is where a client on this machine reaches the server.
func (s *server) url() string {
	serving := s.options.generic.SecureServing
	host := serving.BindAddress.String()
	if serving.BindAddress.IsUnspecified() {
		host = "127.0.0.1"
	}
	return "https://" + net.JoinHostPort(host, strconv.Itoa(serving.BindPort))
}

func (s *server) writeKubeconfig(url string) (string, error) {
	const name = "berth"
	serving := s.options.generic.SecureServing
	certificate, _ := s.config.SecureServing.Cert.CurrentCertKeyContent()
	cluster := &clientcmdapi.Cluster{Server: url, CertificateAuthorityData: certificate}
	if serving.ServerCert.GeneratedCert != nil && !serving.BindAddress.IsUnspecified() &&
		!serving.BindAddress.Equal(loopback) {
		cluster.TLSServerName = "localhost"
	}
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: string(s.token)}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: "default"}},
		CurrentContext: name,
	})
	if err != nil {
		return "", err
	}
	return s.kubeconfigPath(), writePrivate(s.kubeconfigPath(), content)
}
