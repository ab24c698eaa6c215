package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Authority is a certificate authority for one test.
type Authority struct {
	// PEM is the authority's certificate, and File a file that holds it.
	PEM  []byte
	File string

	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// KeyPair is a certificate and its key, as PEM and as files.
type KeyPair struct {
	Cert, Key         []byte
	CertFile, KeyFile string
}

// NewAuthority makes an authority that nothing trusts yet.
func NewAuthority(t T, name string) *Authority {
	t.Helper()
	key := newKey(t)
	cert, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: name}, key)
	Must(t, err)
	pem, err := certutil.EncodeCertificates(cert)
	Must(t, err)
	return &Authority{PEM: pem, File: WriteFile(t, "ca.crt", pem), cert: cert, key: key}
}

// Client issues a client certificate for a user in the given groups.
func (a *Authority) Client(t T, name string, groups ...string) KeyPair {
	t.Helper()
	return a.issue(t, &x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

// Server issues a serving certificate for loopback and the given DNS names and addresses.
func (a *Authority) Server(t T, names ...string) KeyPair {
	t.Helper()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range append([]string{"localhost", "127.0.0.1"}, names...) {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return a.issue(t, template)
}

// Named issues a serving certificate for one DNS name, and not for loopback.
func (a *Authority) Named(t T, name string) KeyPair {
	t.Helper()
	return a.issue(t, &x509.Certificate{
		DNSNames: []string{name}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

func (a *Authority) issue(t T, template *x509.Certificate) KeyPair {
	t.Helper()
	template.NotBefore, template.NotAfter = a.cert.NotBefore, a.cert.NotBefore.Add(365*24*time.Hour)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	key := newKey(t)
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	Must(t, err)
	certPEM, err := certutil.EncodeCertificates(&x509.Certificate{Raw: der})
	Must(t, err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	Must(t, err)
	return KeyPair{
		Cert: certPEM, Key: keyPEM, CertFile: WriteFile(t, "tls.crt", certPEM), KeyFile: WriteFile(t, "tls.key", keyPEM),
	}
}

func newKey(t T) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	return key
}

func (k KeyPair) servingFlags() []string {
	return []string{"--tls-cert-file=" + k.CertFile, "--tls-private-key-file=" + k.KeyFile}
}
