package plugins

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/client/podgroup"
)

// Config reads a KubeSchedulerConfiguration, which may be empty. Each of the aliases is one more scheduler name for its
// first profile.
func Config(file []byte, aliases ...string) (*config.KubeSchedulerConfiguration, error) {
	given := &configv1.KubeSchedulerConfiguration{}
	if len(file) > 0 {
		decoded, kind, err := scheme.Codecs.UniversalDeserializer().Decode(file, nil, given)
		if err != nil {
			return nil, err
		}
		if decoded != given {
			return nil, fmt.Errorf("kind: it is %s, and must be KubeSchedulerConfiguration", kind.Kind)
		}
		if err := given.DecodeNestedObjects(scheme.Codecs.UniversalDeserializer()); err != nil {
			return nil, err
		}
	}
	if len(given.Extenders) > 0 {
		return nil, errors.New("extenders: the gang scheduler calls none")
	}
	if len(given.Profiles) == 0 {
		given.Profiles = []configv1.KubeSchedulerProfile{{}}
	}
	for i := range given.Profiles {
		setDefaults(&given.Profiles[i])
	}
	for _, alias := range aliases {
		if !slices.ContainsFunc(given.Profiles, func(p configv1.KubeSchedulerProfile) bool {
			return *p.SchedulerName == alias
		}) {
			profile := given.Profiles[0].DeepCopy()
			profile.SchedulerName = &alias
			given.Profiles = append(given.Profiles, *profile)
		}
	}
	scheme.Scheme.Default(given)
	c := &config.KubeSchedulerConfiguration{}
	if err := scheme.Scheme.Convert(given, c, nil); err != nil {
		return nil, err
	}
	c.APIVersion = configv1.SchemeGroupVersion.String()
	if errs := validation.ValidateKubeSchedulerConfiguration(c); errs != nil {
		return nil, errs
	}
	return c, nil
}

// setDefaults makes a profile pack, to keep whole nodes free, in all that it does not set itself.
func setDefaults(p *configv1.KubeSchedulerProfile) {
	if p.SchedulerName == nil {
		p.SchedulerName = new(podgroup.SchedulerName)
	}
	if p.Plugins == nil {
		p.Plugins = &configv1.Plugins{}
	}
	p.Plugins.MultiPoint.Disabled = append(p.Plugins.MultiPoint.Disabled, configv1.Plugin{Name: names.DefaultPreemption})

	argsOf(p, names.PodTopologySpread, &configv1.PodTopologySpreadArgs{DefaultingType: configv1.ListDefaulting})
	fit := argsOf(p, names.NodeResourcesFit, &configv1.NodeResourcesFitArgs{})
	if fit.ScoringStrategy != nil {
		return
	}
	fit.ScoringStrategy = &configv1.ScoringStrategy{Type: configv1.MostAllocated, Resources: []configv1.ResourceSpec{
		{Name: "cpu", Weight: 1},
		{Name: "memory", Weight: 1},
		{Name: "nvidia.com/gpu", Weight: 10},
		{Name: "amd.com/gpu", Weight: 10},
		{Name: "google.com/tpu", Weight: 10},
	}}
	// It would often outweigh the packing, and send a pod to an empty node.
	p.Plugins.MultiPoint.Disabled = append(p.Plugins.MultiPoint.Disabled,
		configv1.Plugin{Name: names.NodeResourcesBalancedAllocation})
}

// argsOf gives the arguments of a plugin, which it sets if the profile has none.
func argsOf[Args runtime.Object](p *configv1.KubeSchedulerProfile, plugin string, otherwise Args) Args {
	for _, c := range p.PluginConfig {
		if args, ok := c.Args.Object.(Args); ok && c.Name == plugin {
			return args
		}
	}
	p.PluginConfig = append(p.PluginConfig,
		configv1.PluginConfig{Name: plugin, Args: runtime.RawExtension{Object: otherwise}})
	return otherwise
}
