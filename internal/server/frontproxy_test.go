package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
)

// countedAuthority can be replaced, and counts verifications.
type countedAuthority struct {
	dynamiccertificates.CAContentProvider
	verified int
}

func (a *countedAuthority) VerifyOptions() (x509.VerifyOptions, bool) {
	a.verified++
	return a.CAContentProvider.VerifyOptions()
}

// selfSigned returns a client certificate, and an authority that trusts it alone.
func selfSigned(t *testing.T, life time.Duration) (*x509.Certificate, dynamiccertificates.CAContentProvider) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "proxy"}, NotAfter: time.Now().Add(life)}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	certificate, _ := x509.ParseCertificate(der)
	authority, err := dynamiccertificates.NewStaticCAContent("test",
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	if err != nil {
		t.Fatal(err)
	}
	return certificate, authority
}

func TestAFrontProxyIsRememberedOnlyWhileItWouldBeVerified(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		proxy, trusting := selfSigned(t, 3*time.Second)
		stranger, other := selfSigned(t, time.Hour)
		authority, allowed := &countedAuthority{CAContentProvider: trusting}, "proxy"
		none := headerrequest.StaticStringSlice{}
		auth := rememberingFrontProxy(&authenticatorfactory.RequestHeaderConfig{
			UsernameHeaders: headerrequest.StaticStringSlice{"X-User"},
			UIDHeaders:      none, GroupHeaders: none, ExtraHeaderPrefixes: none, CAContentProvider: authority,
			AllowedClientNames: headerrequest.StringSliceProviderFunc(func() []string { return []string{allowed} }),
		}, authenticator.RequestFunc(func(*http.Request) (*authenticator.Response, bool, error) { return nil, false, nil }))
		expect := func(what string, from *x509.Certificate, user string, want bool) {
			t.Helper()
			response, ok, _ := auth.AuthenticateRequest(&http.Request{
				Header: http.Header{"X-User": {user}}, TLS: &tls.ConnectionState{PeerCertificates: []*x509.Certificate{from}},
			})
			if ok != want || ok && response.User.GetName() != user {
				t.Errorf("%s: got %v, %v", what, response, ok)
			}
		}
		expect("the first request", proxy, "ann", true)
		expect("the second", proxy, "bob", true)
		if authority.verified != 1 {
			t.Errorf("two requests took %d verifications", authority.verified)
		}
		expect("no user", proxy, "", false)
		expect("another certificate of the same name", stranger, "ann", false)
		forged := *stranger
		forged.Signature = proxy.Signature
		expect("another certificate with the same signature", &forged, "ann", false)
		expect("the proxy again", proxy, "ann", true)
		allowed = "another"
		expect("a name that is no longer allowed", proxy, "ann", false)
		allowed = "proxy"
		expect("the name allowed again", proxy, "ann", true)
		authority.CAContentProvider = other
		expect("a replaced authority", proxy, "ann", false)
		authority.CAContentProvider = trusting
		expect("the authority put back", proxy, "ann", true)
		time.Sleep(4 * time.Second)
		expect("an expired certificate", proxy, "ann", false)
	})
}

func TestAFrontProxyIsForgottenWhenItsAuthorityExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		ca := &x509.Certificate{
			Subject: pkix.Name{CommonName: "ca"}, NotAfter: time.Now().Add(3 * time.Second),
			IsCA: true, BasicConstraintsValid: true,
		}
		der, _ := x509.CreateCertificate(rand.Reader, ca, ca, key.Public(), key)
		authority, _ := dynamiccertificates.NewStaticCAContent("test",
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
		der, _ = x509.CreateCertificate(rand.Reader,
			&x509.Certificate{Subject: pkix.Name{CommonName: "proxy"}, NotAfter: time.Now().Add(time.Hour)},
			ca, key.Public(), key)
		proxy, _ := x509.ParseCertificate(der)
		none := headerrequest.StaticStringSlice{}
		auth := rememberingFrontProxy(&authenticatorfactory.RequestHeaderConfig{
			UsernameHeaders: headerrequest.StaticStringSlice{"X-User"}, CAContentProvider: authority,
			UIDHeaders: none, GroupHeaders: none, ExtraHeaderPrefixes: none, AllowedClientNames: none,
		}, authenticator.RequestFunc(func(*http.Request) (*authenticator.Response, bool, error) { return nil, false, nil }))
		for _, want := range []bool{true, false} {
			_, trusted, _ := auth.AuthenticateRequest(&http.Request{
				Header: http.Header{"X-User": {"ann"}}, TLS: &tls.ConnectionState{PeerCertificates: []*x509.Certificate{proxy}},
			})
			if trusted != want {
				t.Errorf("trusted: %t, want %t", trusted, want)
			}
			time.Sleep(4 * time.Second)
		}
	})
}
