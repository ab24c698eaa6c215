package server

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFlagsWithoutEffectAreNamed(t *testing.T) {
	for line, want := range map[string][]string{
		"--standalone --client-ca-file=f --serving-cert-hosts=h --event-ttl=1m --data-dir=d": nil,
		"--kubeconfig=k --enable-admission-plugins=p --cert-dir=d --data-dir=d":              nil,
		"--standalone --audit-policy-file=p --audit-log-path=l --audit-log-maxage=1":         nil,
		"--standalone --enable-admission-plugins=p --requestheader-allowed-names=n --volume-binding-timeout=1m": {
			"--enable-admission-plugins has no effect in a standalone server",
			"--requestheader-allowed-names has no effect in a standalone server",
			"--volume-binding-timeout has no effect in a standalone server",
		},
		"--kubeconfig=k --etcd-servers=e --data-dir=d --event-ttl=1m --serving-cert-hosts=h": {
			"--data-dir has no effect in a cluster with --etcd-servers",
			"--event-ttl has no effect in a cluster",
			"--serving-cert-hosts has no effect in a cluster without --serving-ca-secret",
		},
		"--standalone --audit-log-path=l --etcd-cafile=f --tls-cert-file=c --serving-cert-hosts=h": {
			"--audit-log-path has no effect without --audit-policy-file",
			"--etcd-cafile has no effect without --etcd-servers",
			"--serving-cert-hosts has no effect with --tls-cert-file",
		},
	} {
		options := NewOptions()
		options.Flags()
		if err := options.flags.Parse(strings.Fields(line)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, options.ignoredFlags()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", line, diff)
		}
	}
}
