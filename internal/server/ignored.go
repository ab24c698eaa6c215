package server

import (
	"fmt"
	"path"
	"slices"

	"github.com/spf13/pflag"
)

// ignoredFlags says of each flag that was given, and has no effect, why not. The mode must be settled.
func (o *Options) ignoredFlags() (warnings []string) {
	audit, serving := o.generic.Audit, o.generic.SecureServing
	ownCertificate := serving.ServerCert.CertKey.CertFile != ""
	rules := []struct {
		applies  bool
		when     string
		patterns []string
	}{
		{true, "in berth", []string{"*emulation-forward-compatible"}},
		{o.standalone, "in a standalone server", slices.Concat(o.clusterFlags,
			[]string{"enable-garbage-collector", "enable-priority-and-fairness", "cert-dir", "serving-ca-lifetime"})},
		{!o.standalone, "in a cluster", []string{"event-ttl"}},
		{!o.standalone && !o.embedded(), "in a cluster with --etcd-servers", []string{"data-dir"}},
		{o.embedded(), "without --etcd-servers", []string{"etcd-*file", "etcd-maintenance"}},
		{!o.embedded(), "with --etcd-servers", []string{"quota-backend-bytes"}},
		{ownCertificate, "with --tls-cert-file", []string{"cert-dir"}},
		// On every address, a standalone server also takes the first host for its users' kubeconfigs.
		{
			ownCertificate && (!o.standalone || !serving.BindAddress.IsUnspecified()), "with --tls-cert-file",
			[]string{"serving-cert-hosts"},
		},
		{o.certs.Enabled(), "with --serving-ca-secret", []string{"cert-dir"}},
		{
			!o.standalone && !o.certs.Enabled(), "in a cluster without --serving-ca-secret",
			[]string{"serving-cert-hosts", "serving-ca-lifetime"},
		},
		{serving.DisableHTTP2Serving, "with --disable-http2-serving", []string{"http2-*", "goaway-chance"}},
		{!o.generic.Features.EnableProfiling, "with --profiling=false", []string{"contention-profiling"}},
		{audit.PolicyFile == "", "without --audit-policy-file", []string{"audit-*"}},
		{audit.LogOptions.Path == "", "without --audit-log-path", []string{"audit-log-*"}},
		{audit.WebhookOptions.ConfigFile == "", "without --audit-webhook-config-file", []string{"audit-webhook-*"}},
		{
			audit.LogOptions.Path == "" && audit.WebhookOptions.ConfigFile == "",
			"without --audit-log-path or --audit-webhook-config-file", []string{"audit-policy-file"},
		},
		{
			o.generic.Traces.ConfigFile == "" && audit.WebhookOptions.ConfigFile == "",
			"without --tracing-config-file or --audit-webhook-config-file", []string{"egress-selector-config-file"},
		},
	}
	o.flags.VisitAll(func(flag *pflag.Flag) {
		names := func(pattern string) bool {
			matched, _ := path.Match(pattern, flag.Name)
			return matched
		}
		for _, rule := range rules {
			if flag.Changed && rule.applies && slices.ContainsFunc(rule.patterns, names) {
				warnings = append(warnings, fmt.Sprintf("--%s has no effect %s", flag.Name, rule.when))
				return
			}
		}
	})
	return warnings
}
