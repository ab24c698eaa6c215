package plugin

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

const uidUsage = "Require the pod to have this UID; it also picks between a berth pod and a cluster pod of one name"

type bindCommand struct {
	*plugin
	output                               *output
	annotations, labels, victims         []string
	deliveryTimeout                      time.Duration
	policy, dryRun, uid, resourceVersion string
}

func (p *plugin) bindCommand() *cobra.Command {
	b := &bindCommand{plugin: p}
	cmd := &cobra.Command{
		Use:   "bind POD HOST",
		Short: "Assign a pod to a host",
		Long: `Assign a pod, berth's own or the cluster's, to a host. Running it again is safe.

A refusal lists every cause and exits with 1. If the host does not match a berth pod at all, as
with an untolerated taint, the refusal also fails the pod, unless --failure-policy is Never.`,
		Example: `  kubectl berth bind web h1
  kubectl berth bind web h1 --annotation example.com/task=t-17 --failure-policy Never
  kubectl berth bind trainer h1 --victim batch/filler-7
  kubectl berth bind web h1 --dry-run`,
		Args:              expect("POD", "HOST"),
		ValidArgsFunction: inTurn(p.names(pendingPods, unplacedPods), p.names(hostNames)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return b.run(cmd.Context(), bareName(args[0], "pod"), bareName(args[1], "host"))
		},
	}
	b.output = p.addOutput(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&b.annotations, "annotation", nil,
		"Merge an annotation, as `KEY=VALUE`, into the pod's; may be repeated")
	flags.StringArrayVar(&b.labels, "label", nil, "Merge a label, as `KEY=VALUE`, into the pod's; may be repeated")
	flags.StringVar(&b.policy, "failure-policy", "",
		"Which refusals also fail the pod: OnUnfit (default), Always, or Never (default for a cluster pod)")
	flags.StringArrayVar(&b.victims, "victim", nil,
		"Evict this pod of lower priority, as `[NAMESPACE/]NAME`, if that lets the binding pass; may be repeated")
	flags.DurationVar(&b.deliveryTimeout, "delivery-timeout", 0,
		"Give up the binding of a cluster pod that has not reached the cluster after this long")
	flags.StringVar(&b.uid, "uid", "", uidUsage)
	flags.StringVar(&b.resourceVersion, "resource-version", "", "Require the pod to be at this version")
	flags.StringVar(&b.dryRun, "dry-run", "none", "Get the server's answer and store nothing")
	flags.Lookup("dry-run").NoOptDefVal = "server"
	completeFlag(cmd, "failure-policy",
		oneOf(string(v1alpha1.FailOnUnfit), string(v1alpha1.FailAlways), string(v1alpha1.FailNever)))
	completeFlag(cmd, "dry-run", oneOf("none", "server"))
	return cmd
}

func (b *bindCommand) run(ctx context.Context, pod, host string) error {
	var options metav1.CreateOptions
	var suffix string
	switch b.dryRun {
	case "none":
	case "server":
		options.DryRun, suffix = []string{metav1.DryRunAll}, " (server dry run)"
	default:
		return fmt.Errorf("--dry-run is %q, but must be none or server: only the server can judge a binding", b.dryRun)
	}
	annotations, annotationsErr := pairs("--annotation", b.annotations)
	labels, labelsErr := pairs("--label", b.labels)
	timeout, timeoutErr := optionalDuration("--delivery-timeout", b.deliveryTimeout)
	if err := errors.Join(annotationsErr, labelsErr, timeoutErr); err != nil {
		return err
	}
	c, err := b.connect(ctx)
	if err != nil {
		return err
	}
	binding := newBinding(c.namespace, pod, host, b.uid)
	binding.Annotations, binding.Labels, binding.ResourceVersion = annotations, labels, b.resourceVersion
	binding.FailurePolicy, binding.DeliveryTimeout = v1alpha1.FailurePolicy(b.policy), timeout
	for _, victim := range b.victims {
		namespace, name := path.Split(victim)
		binding.Victims = append(binding.Victims, v1alpha1.Victim{Namespace: strings.TrimSuffix(namespace, "/"), Name: name})
	}

	progress := b.err.startProgress("waiting for the server's answer")
	reply, err := c.scheduling.Bind(ctx, binding, options)
	progress.stop()
	if err != nil {
		return b.refused(err, options.DryRun != nil)
	}
	if status := reply.Status; b.output.wanted() {
		// They are never null, but protobuf has no empty list.
		status.StaticBindings = append([]v1alpha1.ClaimBinding{}, status.StaticBindings...)
		status.DynamicProvisions = append([]v1alpha1.ClaimBinding{}, status.DynamicProvisions...)
		return b.output.print(reply)
	}
	b.describe(reply, suffix)
	return nil
}

func (b *bindCommand) describe(reply *v1alpha1.Binding, suffix string) {
	verb := "bound"
	if reply.Status.Result == v1alpha1.ResultAlreadyBound {
		verb = "already bound"
	}
	b.out.linef("pod %q %s to host %q%s", reply.Name, verb, reply.Target.Name, suffix)
	for _, bound := range reply.Status.StaticBindings {
		b.out.linef("  claim %q bound to %q", bound.Claim, bound.Member)
	}
	for _, ordered := range reply.Status.DynamicProvisions {
		b.out.linef("  claim %q is being provisioned", ordered.Claim)
	}
}

func (b *bindCommand) refused(err error, dryRun bool) error {
	refusal, ok := errors.AsType[*scheduling.Refusal](err)
	switch {
	case !ok:
		return err
	case refusal.PodFailed && dryRun:
		return b.reportRefusal("the binding would be refused, and the pod would be failed", refusal)
	case refusal.PodFailed:
		return b.reportRefusal("the binding was refused, and the pod was failed", refusal)
	case dryRun:
		return b.reportRefusal("the binding would be refused", refusal)
	default:
		return b.reportRefusal("the binding was refused", refusal)
	}
}

func (b *bindCommand) reportRefusal(headline string, refusal *scheduling.Refusal) error {
	b.err.line("error: " + headline)
	for _, cause := range refusal.Causes {
		b.err.linef("  %s: %s", cause.Type, cause.Message)
	}
	return &exitError{code: 1}
}

func newBinding(namespace, pod, host, uid string) *v1alpha1.Binding {
	return &v1alpha1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod, UID: types.UID(uid)},
		Target:     corev1.ObjectReference{Name: host},
	}
}

// pairs reads the values of a repeated KEY=VALUE flag. A value may hold commas and equals signs.
func pairs(flag string, args []string) (map[string]string, error) {
	all := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("%s %q is not KEY=VALUE", flag, arg)
		}
		if _, repeated := all[key]; repeated {
			return nil, fmt.Errorf("%s gives %q twice", flag, key)
		}
		all[key] = value
	}
	return all, nil
}
