package certs

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
)

const (
	defaultLifetime = 365 * 24 * time.Hour
	minLifetime     = 10 * time.Second
	// maxInterval bounds how long a re-created APIService is without its bundle.
	maxInterval = 10 * time.Second
)

// ServingOptions are the flags with which berth provides its own serving certificate.
type ServingOptions struct {
	secret   string
	hosts    []string
	lifetime time.Duration
}

// AddFlags adds the flags.
func (o *ServingOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.secret, "serving-ca-secret", "",
		"In a cluster, issue the serving certificate from the authority in this Secret (NAMESPACE/NAME), rotate both, "+
			"and keep the caBundle of berth's APIService current. The Secret must exist; an empty one is filled in.")
	flags.StringSliceVar(&o.hosts, "serving-cert-hosts", []string{"berth.berth-system.svc"},
		"The DNS names and IP addresses in the certificate of a standalone server, besides loopback, or in the one from "+
			"--serving-ca-secret. kube-apiserver expects SERVICE.NAMESPACE.svc.")
	flags.DurationVar(&o.lifetime, "serving-ca-lifetime", defaultLifetime,
		"With --serving-ca-secret, how long an authority lasts. Its successor is published after half of that, and signs "+
			"after three quarters.")
}

// Enabled reports whether berth was asked to provide the certificate.
func (o *ServingOptions) Enabled() bool { return o.secret != "" }

// Validate reports a flag that is malformed.
func (o *ServingOptions) Validate() error {
	if !o.Enabled() {
		return nil
	}
	if _, err := parseSecretName("serving-ca-secret", o.secret); err != nil {
		return err
	}
	if o.lifetime < minLifetime {
		return fmt.Errorf("--serving-ca-lifetime must be at least %v, not %v", minLifetime, o.lifetime)
	}
	if len(o.hosts) == 0 {
		return errors.New("--serving-cert-hosts must name at least one host")
	}
	return o.ValidateHosts()
}

// ValidateHosts reports a host that is malformed.
func (o *ServingOptions) ValidateHosts() error { return validateHosts("serving-cert-hosts", o.hosts) }

// Hosts returns the names and addresses that the certificate is for.
func (o *ServingOptions) Hosts() []string { return o.hosts }

// Serving is a serving certificate that stays valid, and trusted by the cluster's aggregator, for as
// long as the server that it is given to runs. Each replica has a key of its own.
type Serving struct {
	client   kubernetes.Interface
	secret   types.NamespacedName
	hosts    []string
	lifetime time.Duration

	mu        sync.Mutex
	issuer    *authority
	pair      keyPair
	listeners []dynamiccertificates.Listener
}

var (
	_ dynamiccertificates.CertKeyContentProvider = (*Serving)(nil)
	_ dynamiccertificates.ControllerRunner       = (*Serving)(nil)
)

// NewServing issues the first certificate.
func NewServing(ctx context.Context, client kubernetes.Interface, options ServingOptions) (*Serving, error) {
	secret, err := parseSecretName("serving-ca-secret", options.secret)
	if err != nil {
		return nil, err
	}
	s := &Serving{client: client, secret: secret, hosts: options.hosts, lifetime: options.lifetime}
	if err := s.RunOnce(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Run repeats RunOnce until ctx ends. The generic server calls it.
func (s *Serving) Run(ctx context.Context, _ int) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := s.RunOnce(ctx); err != nil && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot check the serving certificate; keeping the current one")
		}
	}, min(maxInterval, s.lifetime/20))
}

// RunOnce brings the Secret, the APIService and the certificate up to date, in that order.
func (s *Serving) RunOnce(ctx context.Context) error {
	return retry.OnError(retry.DefaultRetry, apierrors.IsConflict, func() error {
		// Reading the APIService first means that a slow replica cannot put back an older bundle.
		client := s.client.Discovery().RESTClient()
		service, err := getAPIService(ctx, client)
		if err != nil {
			return err
		}
		now := time.Now()
		set, err := renewSecret(ctx, s.client, s.secret, now, s.lifetime)
		if err != nil {
			return err
		}
		if service != nil {
			if err := service.publish(ctx, client, set.encode().cert); err != nil {
				return err
			}
		}
		return s.use(set.active(now, s.lifetime))
	})
}

func (s *Serving) use(issuer *authority) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.issuer != nil && s.issuer.parsed.Equal(issuer.parsed) {
		return nil
	}
	pair, err := issuer.issue("berth", s.hosts, x509.ExtKeyUsageServerAuth)
	if err != nil {
		return err
	}
	s.issuer, s.pair = issuer, pair
	for _, listener := range s.listeners {
		listener.Enqueue()
	}
	klog.InfoS("Issued a serving certificate", "authority", issuer.parsed.Subject.CommonName, "expires",
		issuer.parsed.NotAfter)
	return nil
}

// Name names the certificate in the generic server's log.
func (s *Serving) Name() string { return "serving-cert::" + s.secret.String() }

// CurrentCertKeyContent returns the certificate and its key, in PEM.
func (s *Serving) CurrentCertKeyContent() (cert, key []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pair.cert, s.pair.key
}

// AddListener adds a listener to be told of each new certificate.
func (s *Serving) AddListener(listener dynamiccertificates.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, listener)
}
