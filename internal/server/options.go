// Package server has the options of berth serve, and wires the parts of a running server together.
package server

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/pflag"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/features"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/server/certs"
	"berth.dev/berth/internal/server/cluster"
	"berth.dev/berth/pkg/storage"
)

// Options is the command line of berth serve.
type Options struct {
	dataDir      string
	standalone   bool
	eventTTL     time.Duration
	maintainEtcd bool
	quota        int64
	cluster      cluster.Options
	run          *genericoptions.ServerRunOptions
	generic      *genericoptions.RecommendedOptions
	certs        certs.ServingOptions
	flags        *pflag.FlagSet
	// clusterFlags names the flags in the sections that only a cluster has use for.
	clusterFlags []string
}

// minQuota holds a few of the largest objects.
const minQuota = 8 << 20

// NewOptions returns the defaults.
func NewOptions() *Options {
	o := &Options{
		eventTTL: time.Hour,
		quota:    storage.DefaultQuota,
		flags:    pflag.NewFlagSet("serve", pflag.ContinueOnError),
		cluster:  cluster.NewOptions(),
		run:      genericoptions.NewServerRunOptions(),
		generic:  genericoptions.NewRecommendedOptions("/berth", nil),
	}
	// Writes spend their time waiting for a commit, and the more wait, the more share one.
	o.run.MaxMutatingRequestsInFlight = 1200
	// Without these two, an open watch holds up the exit for as long as a request may last.
	o.run.ShutdownSendRetryAfter = true
	o.run.ShutdownWatchTerminationGracePeriod = 2 * time.Second

	serving := o.generic.SecureServing
	serving.BindAddress, serving.BindPort, serving.Required = loopback, defaultPort, true
	serving.ServerCert.CertDirectory = ""
	o.generic.Etcd.DeleteCollectionWorkers = 8
	overrideFeatures()
	return o
}

// overrideFeatures runs once, because the gates belong to the process and are fixed when they become flags.
var overrideFeatures = sync.OnceFunc(func() {
	// The watch cache shares its decoded objects with the ledger, so a goroutine for each event costs more than it saves.
	utilruntime.Must(feature.DefaultMutableFeatureGate.OverrideDefault(features.ConcurrentWatchObjectDecode, false))
})

// AddDataDirFlag adds --data-dir, whose value is for DataDir.
func AddDataDirFlag(flags *pflag.FlagSet, value *string) {
	flags.StringVar(value, "data-dir", "", "The directory for the embedded etcd and a standalone server's credentials. "+
		"The default is $XDG_STATE_HOME/berth, or else ~/.local/state/berth.")
}

// DataDir returns the given directory, or the default if there is none.
func DataDir(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "berth"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no default for --data-dir: %w", err)
	}
	return filepath.Join(home, ".local", "state", "berth"), nil
}

// EtcdDir is the embedded etcd's part of a data directory.
func EtcdDir(dataDir string) string { return filepath.Join(dataDir, "etcd") }

// complete settles the mode, and the defaults that depend on it.
func (o *Options) complete() error {
	kubeconfig := o.generic.CoreAPI.CoreAPIKubeconfigPath
	if o.standalone && kubeconfig != "" {
		return errors.New("--standalone and --kubeconfig exclude each other")
	}
	if !o.standalone && kubeconfig == "" {
		_, err := rest.InClusterConfig()
		o.standalone = err != nil
		if !o.standalone && !o.flags.Changed("bind-address") {
			o.generic.SecureServing.BindAddress = net.IPv4zero
		}
	}
	if o.generic.Authentication.RemoteKubeConfigFile == "" {
		o.generic.Authentication.RemoteKubeConfigFile = kubeconfig
	}
	if o.generic.Authorization.RemoteKubeConfigFile == "" {
		o.generic.Authorization.RemoteKubeConfigFile = kubeconfig
	}
	if o.standalone {
		// Nothing would ever remove the collector's finalizers, and there are no flow schemas to read.
		o.generic.Etcd.EnableGarbageCollection = false
		o.generic.Features.EnablePriorityAndFairness = false
	}
	if err := o.run.ComponentGlobalsRegistry.Set(); err != nil {
		return err
	}
	return o.validate()
}

func (o *Options) validate() error {
	// The generic check of the etcd options demands servers, which the embedded etcd does without.
	generic := *o.generic
	generic.Etcd = nil
	errs := append(generic.Validate(), o.run.Validate()...)
	if o.quota < minQuota {
		errs = append(errs, fmt.Errorf("--quota-backend-bytes must be at least %d", minQuota))
	}
	if o.eventTTL < time.Second {
		errs = append(errs, errors.New("--event-ttl must be at least 1s"))
	}
	return errors.Join(append(errs, o.cluster.Validate(), o.validateCerts())...)
}

func (o *Options) embedded() bool { return len(o.generic.Etcd.StorageConfig.Transport.ServerList) == 0 }
