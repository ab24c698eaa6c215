package plugin

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const completionTimeout = 10 * time.Second

// source is where the names for an argument come from.
type source struct {
	resource   schema.GroupVersionResource
	namespaced bool
	fields     string
}

var (
	hostNames   = source{resource: v1alpha1.SchemeGroupVersion.WithResource("hosts")}
	poolNames   = source{resource: v1alpha1.SchemeGroupVersion.WithResource("pools")}
	memberNames = source{resource: v1alpha1.SchemeGroupVersion.WithResource("members")}
	claimNames  = source{resource: v1alpha1.SchemeGroupVersion.WithResource("claims"), namespaced: true}
	pendingPods = source{
		resource: v1alpha1.SchemeGroupVersion.WithResource("pods"), namespaced: true, fields: "status.phase=Pending",
	}
	unplacedPods = source{
		resource: schema.GroupVersionResource{Version: "v1", Resource: "pods"}, namespaced: true, fields: "spec.nodeName=",
	}
	namespaceNames = source{resource: schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}}
)

// names completes an argument from the server. A source that fails offers nothing.
func (p *plugin) names(sources ...source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		var all []string
		for _, from := range sources {
			names, err := p.list(ctx, from)
			if err != nil {
				cobra.CompDebugln(plain(err.Error(), ""), false)
			}
			all = append(all, names...)
		}
		return oneOf(all...)(cmd, args, typed)
	}
}

func (p *plugin) list(ctx context.Context, from source) ([]string, error) {
	config, err := p.config.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	var namespace string
	if from.namespaced {
		if namespace, _, err = p.config.ToRawKubeConfigLoader().Namespace(); err != nil {
			return nil, err
		}
	}
	list, err := client.Resource(from.resource).Namespace(namespace).List(ctx,
		metav1.ListOptions{FieldSelector: from.fields})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names, nil
}

func oneOf(words ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		offered := slices.DeleteFunc(slices.Sorted(slices.Values(words)), func(word string) bool {
			return !strings.HasPrefix(word, typed) || plain(word, "") != word
		})
		return slices.Compact(offered), cobra.ShellCompDirectiveNoFileComp
	}
}

// inTurn completes each argument with the function at its position.
func inTurn(positions ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= len(positions) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return positions[len(args)](cmd, args, typed)
	}
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

func (p *plugin) completeGlobalFlags(root *cobra.Command) {
	completeFlag(root, "namespace", p.names(namespaceNames))
	completeFlag(root, "context",
		func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			config, _ := p.config.ToRawKubeConfigLoader().RawConfig()
			return oneOf(slices.Collect(maps.Keys(config.Contexts))...)(cmd, args, typed)
		})
	for _, file := range []string{"kubeconfig", "certificate-authority", "client-certificate", "client-key"} {
		completeFlag(root, file, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	}
}
