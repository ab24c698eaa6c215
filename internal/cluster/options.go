package cluster

import (
	"errors"
	"time"

	"github.com/spf13/pflag"
)

// Options are the flags that say how berth treats the cluster's pods.
type Options struct {
	// AskUnnamed lets a right to all pods stand for the right to each.
	AskUnnamed    bool
	volumeTimeout time.Duration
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
}

// Validate names each flag whose value is wrong.
func (o *Options) Validate() error {
	if o.volumeTimeout < time.Second {
		return errors.New("--volume-binding-timeout must be at least 1s")
	}
	return nil
}
