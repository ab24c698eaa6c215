package certs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
)

// The fields of an authority's Secret. They list certificates and their keys in the same order.
const (
	certsField = "ca.crt"
	keysField  = "ca.key"
)

const (
	fieldManager   = "berth"
	requestTimeout = 30 * time.Second
)

// Connect returns a client of the cluster in a kubeconfig file or, without one, of the pod's cluster.
func Connect(kubeconfig string) (kubernetes.Interface, error) {
	load := rest.InClusterConfig
	if kubeconfig != "" {
		load = func() (*rest.Config, error) { return clientcmd.BuildConfigFromFlags("", kubeconfig) }
	}
	config, err := load()
	if errors.Is(err, rest.ErrNotInCluster) {
		return nil, errors.New("--kubeconfig is required outside a pod")
	}
	if err != nil {
		return nil, err
	}
	config.Timeout = requestTimeout
	return kubernetes.NewForConfig(config)
}

// renewSecret returns the authorities in a Secret, having renewed them if that was due. Of several
// callers at once, one writes and the others read what it wrote. The Secret must exist, because RBAC
// cannot limit the right to create to one name.
func renewSecret(
	ctx context.Context, client kubernetes.Interface, name types.NamespacedName, now time.Time, lifetime time.Duration,
) (authorities, error) {
	secrets := client.CoreV1().Secrets(name.Namespace)
	var set authorities
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret, err := secrets.Get(ctx, name.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		stored, err := parseAuthorities(keyPair{cert: secret.Data[certsField], key: secret.Data[keysField]})
		if err != nil {
			return err
		}
		if set, err = stored.renewed(name.Name, now, lifetime); err != nil || slices.Equal(set, stored) {
			return err
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		all := set.encode()
		secret.Data[certsField], secret.Data[keysField] = all.cert, all.key
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the certificate authority in Secret %s: %w", name, err)
	}
	return set, nil
}

func parseSecretName(flag, value string) (types.NamespacedName, error) {
	namespace, name, _ := strings.Cut(value, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return types.NamespacedName{}, fmt.Errorf("--%s must name a Secret as NAMESPACE/NAME, not %q", flag, value)
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, nil
}

func validateHosts(flag string, hosts []string) error {
	for _, host := range hosts {
		if net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(host)) > 0 {
			return fmt.Errorf("--%s: %q is neither a DNS name nor an IP address", flag, host)
		}
	}
	return nil
}
