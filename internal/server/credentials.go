package server

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/util/keyutil"
)

var loopback = net.IPv4(127, 0, 0, 1)

const defaultPort = 8443

// loadCredentials reads or makes a standalone server's token and certificate. They stay in the data directory,
// so that a copy of the kubeconfig outlives a restart. Deleting their files replaces them.
func (s *server) loadCredentials() error {
	token, err := readOrMake(filepath.Join(s.dataDir, "token"), func() ([]byte, error) { return []byte(rand.Text()), nil })
	if err != nil {
		return err
	}
	s.token = bytes.TrimSpace(token)

	certificate := &s.options.generic.SecureServing.ServerCert
	if certificate.CertKey.CertFile != "" || certificate.CertKey.KeyFile != "" {
		return nil
	}
	chain, private, err := storedPair(s.dataDir)
	if err != nil {
		return err
	}
	hosts, file := s.givenHosts(), filepath.Join(s.dataDir, servingFile)
	if address := s.options.generic.SecureServing.BindAddress; !address.IsUnspecified() && !address.Equal(loopback) {
		hosts = append(hosts, address.String())
	}
	if len(hosts) > 0 {
		if chain, private, err = issueFor(hosts, chain, private); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	certificate.GeneratedCert, err = dynamiccertificates.NewStaticCertKeyContent(file, chain, private)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// givenHosts leaves out the default of --serving-cert-hosts, which is for a cluster.
func (s *server) givenHosts() []string {
	if !s.options.flags.Changed("serving-cert-hosts") {
		return nil
	}
	return slices.Clone(s.options.certs.Hosts())
}

const servingFile = "serving.pem"

func storedPair(dataDir string) (certificate, private []byte, err error) {
	file := filepath.Join(dataDir, servingFile)
	pair, err := readOrMake(file, newServingPair)
	if err != nil {
		return nil, nil, err
	}
	public, private := pem.Decode(pair)
	if public == nil {
		return nil, nil, fmt.Errorf("%s holds no certificate: delete it to get a new one", file)
	}
	return pem.EncodeToMemory(public), private, nil
}

// newServingPair returns a self-signed certificate for loopback, followed by its key.
func newServingPair() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "berth"},
		DNSNames:              []string{"localhost"},
		IPAddresses:           []net.IP{loopback, net.IPv6loopback},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(100, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), private...), err
}

// issueFor returns a chain and a key for loopback and these hosts. The stored certificate signs it, so that a
// kubeconfig stays good when the hosts change.
func issueFor(hosts []string, storedCertificate, storedKey []byte) (chain, private []byte, err error) {
	issuer, err := tls.X509KeyPair(storedCertificate, storedKey)
	if err != nil {
		return nil, nil, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "berth-serving"},
		DNSNames:    issuer.Leaf.DNSNames,
		IPAddresses: issuer.Leaf.IPAddresses,
		NotBefore:   issuer.Leaf.NotBefore,
		NotAfter:    issuer.Leaf.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: issuer.Leaf.ExtKeyUsage,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	private, err = keyutil.MarshalPrivateKeyToPEM(key)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		storedCertificate...), private, err
}

func readOrMake(file string, generate func() ([]byte, error)) ([]byte, error) {
	content, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(bytes.TrimSpace(content)) > 0 {
		return content, nil
	}
	if content, err = generate(); err != nil {
		return nil, err
	}
	return content, writePrivate(file, content)
}

// writePrivate makes a file that only its owner can read, and that appears whole or not at all.
func writePrivate(file string, content []byte) error {
	temporary, err := os.CreateTemp(filepath.Dir(file), "."+filepath.Base(file))
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary.Name()) }()
	_, err = temporary.Write(content)
	if err := errors.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), file)
}
