// Package certs lets berth run in a cluster without an outside issuer. It keeps certificate
// authorities in Secrets, and issues from them berth's serving certificate and the certificates
// that berth and its etcd show each other.
package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// clockSkew is how far behind a verifier's clock may be.
const clockSkew = time.Hour

// keyPair is a certificate and its key, in PEM.
type keyPair struct {
	cert, key []byte
}

type authority struct {
	keyPair
	parsed *x509.Certificate
	signer crypto.PrivateKey
}

func newAuthority(name string, now time.Time, lifetime time.Duration) (*authority, error) {
	pair, err := create(&x509.Certificate{
		Subject:               pkix.Name{CommonName: fmt.Sprintf("%s@%d", name, now.Unix())},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(lifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}, nil)
	if err != nil {
		return nil, err
	}
	return parseAuthority(pair)
}

func parseAuthority(pair keyPair) (*authority, error) {
	parsed, err := tls.X509KeyPair(pair.cert, pair.key)
	if err != nil {
		return nil, err
	}
	if !parsed.Leaf.IsCA {
		return nil, fmt.Errorf("%q is not a certificate authority", parsed.Leaf.Subject)
	}
	return &authority{keyPair: pair, parsed: parsed.Leaf, signer: parsed.PrivateKey}, nil
}

func (a *authority) remaining(now time.Time) time.Duration { return a.parsed.NotAfter.Sub(now) }

// issue makes a certificate that lasts as long as the authority. A shorter life would protect
// nothing: whoever holds the certificate's key can also read the authority's.
func (a *authority) issue(name string, hosts []string, usages ...x509.ExtKeyUsage) (keyPair, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotBefore:   a.parsed.NotBefore,
		NotAfter:    a.parsed.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: usages,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return create(template, a)
}

// create makes a key and its certificate, which is self-signed if issuer is nil.
func create(template *x509.Certificate, issuer *authority) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	if issuer == nil {
		issuer = &authority{parsed: template, signer: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.parsed, key.Public(), issuer.signer)
	if err != nil {
		return keyPair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return keyPair{cert: pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der}), key: keyPEM}, err
}

// authorities are those in one Secret, oldest first.
type authorities []*authority

func parseAuthorities(all keyPair) (authorities, error) {
	certs, err := splitPEM(all.cert)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", certsField, err)
	}
	keys, err := splitPEM(all.key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keysField, err)
	}
	if len(certs) != len(keys) {
		return nil, fmt.Errorf("%s has %d certificates, but %s has %d keys", certsField, len(certs), keysField, len(keys))
	}
	set := make(authorities, len(certs))
	for i := range set {
		if set[i], err = parseAuthority(keyPair{cert: certs[i], key: keys[i]}); err != nil {
			return nil, fmt.Errorf("certificate %d of %s: %w", i+1, certsField, err)
		}
	}
	return set, nil
}

func splitPEM(data []byte) ([][]byte, error) {
	var blocks [][]byte
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, pem.EncodeToMemory(block))
	}
	if len(blocks) == 0 && len(data) > 0 {
		return nil, errors.New("not PEM")
	}
	return blocks, nil
}

func (set authorities) encode() keyPair {
	var all keyPair
	for _, a := range set {
		all.cert = append(all.cert, a.cert...)
		all.key = append(all.key, a.key...)
	}
	return all
}

// renewed drops the authorities that have expired, and adds one unless another has more than half
// a lifetime left.
func (set authorities) renewed(name string, now time.Time, lifetime time.Duration) (authorities, error) {
	var kept authorities
	young := false
	for _, a := range set {
		if a.remaining(now) > 0 {
			kept = append(kept, a)
		}
		young = young || a.remaining(now) > lifetime/2
	}
	if young {
		return kept, nil
	}
	successor, err := newAuthority(name, now, lifetime)
	return append(kept, successor), err
}

// active picks the authority to sign with from a renewed set. A successor is thus trusted for a
// quarter of a lifetime before it signs, and its predecessor for a quarter after.
func (set authorities) active(now time.Time, lifetime time.Duration) *authority {
	for _, a := range set {
		if a.remaining(now) > lifetime/4 {
			return a
		}
	}
	return set[len(set)-1]
}
