package server

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
	cliflag "k8s.io/component-base/cli/flag"
)

// CommonSection is the first section of the help.
const CommonSection = "common"

// commonFlags leave their own sections for the first.
var commonFlags = []string{
	"data-dir", "standalone", "kubeconfig", "etcd-servers", "bind-address", "secure-port", "tls-cert-file",
	"tls-private-key-file", "serving-cert-hosts", "client-ca-file", "encryption-provider-config",
}

// Flags returns the flags in sections.
func (o *Options) Flags() cliflag.NamedFlagSets {
	var sections cliflag.NamedFlagSets
	common := sections.FlagSet(CommonSection)
	section := func(name string, adders ...func(*pflag.FlagSet)) {
		added := pflag.NewFlagSet(name, pflag.ContinueOnError)
		for _, add := range adders {
			add(added)
		}
		o.flags.AddFlagSet(added)
		added.VisitAll(func(flag *pflag.Flag) {
			if slices.Contains(commonFlags, flag.Name) {
				common.AddFlag(flag)
			} else {
				sections.FlagSet(name).AddFlag(flag)
			}
		})
	}
	section("standalone", o.addOwnFlags)
	section("storage", o.addStorageFlags)
	section("serving", o.generic.SecureServing.AddFlags, o.certs.AddFlags)
	section("cluster", o.generic.CoreAPI.AddFlags, o.cluster.AddFlags)
	section("cluster access", o.generic.Authentication.AddFlags, o.generic.Authorization.AddFlags)
	section("cluster admission", o.generic.Admission.AddFlags)
	section("audit", o.generic.Audit.AddFlags)
	section("diagnostic", o.generic.Traces.AddFlags, o.generic.EgressSelector.AddFlags)
	section("generic", o.run.AddUniversalFlags, o.generic.Features.AddFlags)
	for name, section := range sections.FlagSets {
		if strings.HasPrefix(name, "cluster") {
			section.VisitAll(func(flag *pflag.Flag) { o.clusterFlags = append(o.clusterFlags, flag.Name) })
		}
	}
	for name, usage := range usages {
		o.flags.Lookup(name).Usage = usage
	}
	return sections
}

// usages replace the generic server's words.
var usages = map[string]string{
	"bind-address": "The IP address to listen on. In a pod the default is 0.0.0.0.",
	"secure-port":  "The port to serve HTTPS on.",
	"kubeconfig":   "Serve as an aggregated API of this cluster. In a pod, the pod's own cluster is used without it.",
	"etcd-servers": "The URLs of an etcd cluster to use instead of the embedded etcd.",

	"tls-cert-file":              "The serving certificate, followed by its chain. Without it berth makes its own.",
	"tls-private-key-file":       "The key of --tls-cert-file.",
	"encryption-provider-config": "An EncryptionConfiguration for the data in etcd. berth's resources are *.berth.dev.",
	"client-ca-file": "Accept client certificates from these authorities. Standalone, the common name is a user of " +
		"\"berth user add\", and the organization system:masters makes an administrator.",
}

func (o *Options) addOwnFlags(flags *pflag.FlagSet) {
	AddDataDirFlag(flags, &o.dataDir)
	flags.BoolVar(&o.standalone, "standalone", false, "Serve without a cluster even when running in a pod.")
	flags.DurationVar(&o.eventTTL, "event-ttl", o.eventTTL, "How long a standalone server keeps an event.")
}

// addStorageFlags offers those of the generic server's storage flags that berth honours.
func (o *Options) addStorageFlags(flags *pflag.FlagSet) {
	all := pflag.NewFlagSet("etcd", pflag.ContinueOnError)
	o.generic.Etcd.AddFlags(all)
	for _, name := range []string{
		"etcd-servers", "etcd-cafile", "etcd-certfile", "etcd-keyfile", "etcd-prefix", "etcd-compaction-interval",
		"encryption-provider-config", "delete-collection-workers", "enable-garbage-collector",
	} {
		flags.AddFlag(all.Lookup(name))
	}
	flags.BoolVar(&o.maintainEtcd, "etcd-maintenance", false, "Defragment the members in --etcd-servers whenever that "+
		"is worth it, and not only once they are full. For an etcd that is berth's alone.")
	flags.Int64Var(&o.quota, "quota-backend-bytes", o.quota, "The size that the embedded etcd may reach. New objects "+
		"are refused once 60% of it is in use.")
}
