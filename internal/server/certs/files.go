package certs

import (
	"context"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"
)

// etcd reads its trusted authorities only when it starts, so this one must never need rotating.
const etcdAuthorityLifetime = 100 * 365 * 24 * time.Hour

// Files describes the TLS files of one etcd member, or of one client of etcd.
type Files struct {
	kubeconfig, secret, dir, name string
	hosts                         []string
}

// AddFlags adds the flags of "berth certs".
func (f *Files) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.kubeconfig, "kubeconfig", "",
		"The cluster that has the Secret. In a pod, the pod's own cluster is used without it.")
	flags.StringVar(&f.secret, "ca-secret", "",
		"The Secret that holds the authority, as NAMESPACE/NAME. It must exist; an empty one is filled in.")
	flags.StringVar(&f.dir, "dir", "", "The directory in which to write ca.crt, tls.crt and tls.key.")
	flags.StringVar(&f.name, "name", "berth", "The certificate's common name.")
	flags.StringSliceVar(&f.hosts, "hosts", nil,
		"The DNS names and IP addresses of a server. Without any, the certificate is for a client only.")
}

// Validate reports a flag that is missing or malformed.
func (f *Files) Validate() error {
	if _, err := parseSecretName("ca-secret", f.secret); err != nil {
		return err
	}
	if f.dir == "" {
		return errors.New("--dir is required")
	}
	return validateHosts("hosts", f.hosts)
}

// Write issues a new certificate and writes the files.
func (f *Files) Write(ctx context.Context) error {
	if err := f.Validate(); err != nil {
		return err
	}
	client, err := Connect(f.kubeconfig)
	if err != nil {
		return err
	}
	secret, err := parseSecretName("ca-secret", f.secret)
	if err != nil {
		return err
	}
	now := time.Now()
	set, err := renewSecret(ctx, client, secret, now, etcdAuthorityLifetime)
	if err != nil {
		return err
	}
	usages := []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} // A member is its peers' client too.
	if len(f.hosts) > 0 {
		usages = append(usages, x509.ExtKeyUsageServerAuth)
	}
	pair, err := set.active(now, etcdAuthorityLifetime).issue(f.name, f.hosts, usages...)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	for name, content := range map[string][]byte{"ca.crt": set.encode().cert, "tls.crt": pair.cert, "tls.key": pair.key} {
		if err := os.WriteFile(filepath.Join(f.dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
