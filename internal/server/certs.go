package server

import (
	"context"
	"errors"

	"berth.dev/berth/internal/server/certs"
)

// issueCertificate provides the serving certificate from the authority in --serving-ca-secret.
// The generic server then runs the loop that rotates it.
func (s *server) issueCertificate(ctx context.Context) error {
	cluster, err := certs.Connect(s.options.generic.CoreAPI.CoreAPIKubeconfigPath)
	if err != nil {
		return err
	}
	s.options.generic.SecureServing.ServerCert.GeneratedCert, err = certs.NewServing(ctx, cluster, s.options.certs)
	return err
}

func (o *Options) validateCerts() error {
	files := o.generic.SecureServing.ServerCert.CertKey
	switch {
	case !o.certs.Enabled():
		return o.certs.ValidateHosts()
	case o.standalone:
		return errors.New("--serving-ca-secret needs a cluster: give --kubeconfig, or run in a pod")
	case files.CertFile != "" || files.KeyFile != "":
		return errors.New("--serving-ca-secret excludes --tls-cert-file and --tls-private-key-file")
	}
	return o.certs.Validate()
}
