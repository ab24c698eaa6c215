package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"berth.dev/berth/internal/server/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Options are the flags that say how berth treats the cluster's pods.
type Options struct {
	// AskUnnamed lets a right to all pods stand for the right to each.
	AskUnnamed      bool
	volumeTimeout   time.Duration
	skipChecks      []string
	auditSchedulers []string
	policy          core.Policy
}

// NewOptions returns the defaults.
func NewOptions() Options { return Options{AskUnnamed: true, volumeTimeout: 10 * time.Minute} }

// AddFlags adds the flags, none of which has any effect without a cluster.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.AskUnnamed, "authorization-ask-without-name", o.AskUnnamed,
		"Ask the cluster whether a user may act on all objects before asking about one by name, so that one cached answer "+
			"serves many requests. Turn it off if an authorization webhook denies by name what it allows in general.")
	flags.DurationVar(&o.volumeTimeout, "volume-binding-timeout", o.volumeTimeout,
		"How long a binding waits for the cluster to bind or provision the pod's volumes before it is given up.")
	flags.StringSliceVar(&o.policy.IgnoredResources, "ignored-resources", nil,
		"Resources that do not count for the cluster's pods: names, or prefixes that end in /. An extended resource that "+
			"no node advertises never counts.")
	flags.StringSliceVar(&o.auditSchedulers, "audit-schedulers", nil,
		"Schedulers, as pods name them, whose bindings and allocations the guard only audits, in every mode.")
	flags.StringSliceVar(&o.skipChecks, "skip-checks", nil,
		"Causes, such as InsufficientResource, for which no pod of the cluster is refused on any route. It is for sites "+
			"that overcommit on purpose.")
}

// Validate completes the options, and names each flag whose value is wrong.
func (o *Options) Validate() error {
	var errs []error
	if o.volumeTimeout < time.Second {
		errs = append(errs, errors.New("--volume-binding-timeout must be at least 1s"))
	}
	for i, name := range o.policy.IgnoredResources {
		name = strings.TrimSpace(name)
		if o.policy.IgnoredResources[i] = name; strings.HasSuffix(name, "/") {
			name += "any"
		}
		if validation.IsQualifiedName(name) != nil {
			errs = append(errs,
				fmt.Errorf(
					"--ignored-resources: %q is neither a name such as example.com/license nor a prefix such as example.com/",
					o.policy.IgnoredResources[i]))
		}
	}
	for i, name := range o.auditSchedulers {
		if o.auditSchedulers[i] = strings.TrimSpace(name); o.auditSchedulers[i] == "" {
			errs = append(errs, errors.New("--audit-schedulers: a name is empty"))
		}
	}
	skippable := slices.DeleteFunc(api.Causes(), func(c metav1.CauseType) bool { return !api.TraitsOf(c).Skippable })
	for _, name := range o.skipChecks {
		cause := metav1.CauseType(strings.TrimSpace(name))
		if o.policy.SkippedChecks = append(o.policy.SkippedChecks, cause); !slices.Contains(skippable, cause) {
			errs = append(errs, fmt.Errorf("--skip-checks: %q is none of %v", name, skippable))
		}
	}
	return errors.Join(errs...)
}
