package server

import (
	"bytes"
	"crypto/x509"
	"net/http"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/utils/lru"
)

const (
	// A cluster has one front-proxy certificate for each kube-apiserver, at most.
	rememberedProxies = 64
	// proxyMemory bounds how long a certificate that was not valid yet stays refused.
	proxyMemory = 10 * time.Second
)

// frontProxy spares kube-apiserver's requests the verification of the same certificate each time, which would be a
// large part of their cost. The TLS handshake has shown that the caller has the certificate's key.
type frontProxy struct {
	config *authenticatorfactory.RequestHeaderConfig
	// verifier is the library's check of a front proxy, and headers what it does after that check.
	verifier, headers authenticator.Request
	others            authenticator.Request
	known             *lru.Cache
}

// verdict is what came of verifying a certificate, and all that it rested on.
type verdict struct {
	isProxy   bool
	authority []byte
	names     []string
	chain     []*x509.Certificate
	until     time.Time
}

func rememberingFrontProxy(config *authenticatorfactory.RequestHeaderConfig, others authenticator.Request) *frontProxy {
	accept := authenticator.RequestFunc(func(*http.Request) (*authenticator.Response, bool, error) {
		return &authenticator.Response{}, true, nil
	})
	return &frontProxy{
		config:   config,
		verifier: x509request.NewDynamicCAVerifier(config.CAContentProvider.VerifyOptions, accept, config.AllowedClientNames),
		headers: group.NewAuthenticatedGroupAdder(headerrequest.NewDynamic(
			config.UsernameHeaders, config.UIDHeaders, config.GroupHeaders, config.ExtraHeaderPrefixes)),
		others: others,
		known:  lru.New(rememberedProxies),
	}
}

func (p *frontProxy) AuthenticateRequest(r *http.Request) (*authenticator.Response, bool, error) {
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 && p.isProxy(r) {
		if response, ok, err := p.headers.AuthenticateRequest(r); ok {
			return response, ok, err
		}
	}
	return p.others.AuthenticateRequest(r)
}

func (p *frontProxy) isProxy(r *http.Request) bool {
	chain, now := r.TLS.PeerCertificates, time.Now()
	authority, names := p.config.CAContentProvider.CurrentCABundleContent(), p.config.AllowedClientNames.Value()
	key := string(chain[0].Signature)
	found, _ := p.known.Get(key)
	if v, ok := found.(verdict); ok && now.Before(v.until) && bytes.Equal(v.authority, authority) &&
		slices.Equal(v.names, names) && slices.EqualFunc(v.chain, chain, (*x509.Certificate).Equal) {
		return v.isProxy
	}
	v := verdict{authority: authority, names: names, chain: chain, until: now.Add(proxyMemory)}
	authorities, _ := certutil.ParseCertsPEM(authority) // A bundle that cannot be parsed verifies nobody.
	for _, certificate := range slices.Concat(chain, authorities) {
		if ends := certificate.NotAfter; !ends.Before(now) && ends.Before(v.until) {
			v.until = ends
		}
	}
	_, v.isProxy, _ = p.verifier.AuthenticateRequest(r) // The other authenticators report why not.
	p.known.Add(key, v)
	return v.isProxy
}
