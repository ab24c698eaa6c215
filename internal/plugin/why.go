package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// hostsShown and reasonsShown keep the answer on one screen, without --all.
const hostsShown, reasonsShown = 20, 5

var errNoHosts = errors.New("there are no hosts")

type whyCommand struct {
	*plugin
	output        *output
	selector, uid string
	all           bool
}

func (p *plugin) whyCommand() *cobra.Command {
	w := &whyCommand{plugin: p}
	cmd := &cobra.Command{
		Use:   "why POD | claim/CLAIM",
		Short: "Show which hosts would take a pod and why the rest would not, or why a claim waits",
		Long: `Show which hosts would take a pod, berth's own or the cluster's, and the rest grouped by cause.
For a claim, show its place in the queue and what it waits for. Nothing is changed.

-o name prints the hosts that would take the pod. The other formats print a Binding for each host,
with the answer in its status. Those formats, -l, --uid and --all take a dry run of a binding to
each host, and so need the right to bind the pod.`,
		Example: `  kubectl berth why web
  kubectl berth why claim/job-7
  kubectl berth why web -l zone=a --all
  kubectl berth bind web "$(kubectl berth why web -o name | head -1)"`,
		Args:              expect("POD or claim/CLAIM"),
		ValidArgsFunction: inTurn(p.names(pendingPods, unplacedPods)),
		RunE: func(cmd *cobra.Command, args []string) error {
			claim, pod := bareName(args[0], "claim"), bareName(args[0], "pod")
			if strings.Contains(claim, "/") && strings.Contains(pod, "/") {
				return misuse(cmd, fmt.Errorf("%q is neither a pod nor a claim; kubectl berth top shows hosts and pools", args[0]))
			}
			if claim != args[0] && (w.selector != "" || w.uid != "") {
				return misuse(cmd, errors.New("--selector and --uid are for a pod, not a claim"))
			}
			c, err := w.connect(cmd.Context())
			if err != nil {
				return err
			}
			if claim != args[0] {
				return w.claim(cmd.Context(), c, claim)
			}
			return w.pod(cmd.Context(), c, pod)
		},
	}
	w.output = p.addOutput(cmd)
	cmd.Flags().StringVarP(&w.selector, "selector", "l", "", "Ask only about the hosts with these labels")
	cmd.Flags().StringVar(&w.uid, "uid", "", uidUsage)
	cmd.Flags().BoolVar(&w.all, "all", false, "List every host, not only the first few of each group")
	return cmd
}

func (w *whyCommand) claim(ctx context.Context, c *connection, name string) error {
	why, err := c.Claims(c.namespace).Why(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if w.output.wanted() {
		return w.output.print(why)
	}
	w.out.line(why.Summary)
	for _, cause := range why.Causes {
		cause.Examples = nil // The summary has them.
		w.describeCause(cause, "")
	}
	if why.Holders != nil {
		w.out.line("Held by: " + strings.Join(why.Holders, " "))
	}
	if why.Ahead != nil {
		w.out.line("Ahead of it: " + strings.Join(why.Ahead, " "))
	}
	return nil
}

func (w *whyCommand) pod(ctx context.Context, c *connection, pod string) error {
	if w.uid != "" {
		return w.byHost(ctx, c, pod, nil)
	}
	why := &v1alpha1.Explanation{}
	err := c.RESTClient().Get().Namespace(c.namespace).Resource("pods").Name(pod).SubResource("why").Do(ctx).Into(why)
	if apierrors.IsForbidden(err) {
		// The right to bind the pod is enough too.
		if second := w.byHost(ctx, c, pod, nil); !apierrors.IsForbidden(second) {
			return second
		}
	}
	if err != nil {
		return fmt.Errorf("in namespace %q: %w", c.namespace, err)
	}
	switch takers, hosts, waits := takersOf(why); {
	case indexOfCause(why.Causes, v1alpha1.CauseAmbiguousPod) >= 0:
		return ambiguous(pod)
	case w.output.wanted() || waits && (w.selector != "" || w.all && why.Causes != nil):
		return w.byHost(ctx, c, pod, why)
	case !waits:
		w.out.line(strings.Replace(why.Summary, "the pod", fmt.Sprintf("pod %q", pod), 1))
	case hosts == 0:
		return errNoHosts
	default:
		w.describeTakers(pod, why.Hosts, takers, hosts)
		w.describeCauses(why.Causes, false)
		w.quoteScheduler(ctx, c, pod)
	}
	return nil
}

// quoteScheduler adds what no host's answer shows, such as a gang that is short of pods. Only a real pod has one.
func (w *whyCommand) quoteScheduler(ctx context.Context, c *connection, name string) {
	core, err := coreclient.NewForConfig(c.config)
	if err != nil {
		return
	}
	pod, err := core.Pods(c.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return
	}
	said := "has said nothing of it"
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			said = fmt.Sprintf("says %s: %s", condition.Reason, condition.Message)
		}
	}
	w.out.write("\n", false)
	w.out.line(fmt.Sprintf("Its scheduler, %q, %s", pod.Spec.SchedulerName, said))
}

// takersOf reads the counts that start the summary for a pod that waits for a host. No field has them.
func takersOf(why *v1alpha1.Explanation) (takers, hosts int, waits bool) {
	if why == nil {
		return 0, 0, false
	}
	_, err := fmt.Sscanf(why.Summary, "%d of %d host", &takers, &hosts)
	return takers, hosts, err == nil
}

func indexOfCause(causes []v1alpha1.ExplainedCause, cause metav1.CauseType) int {
	return slices.IndexFunc(causes, func(c v1alpha1.ExplainedCause) bool { return c.Reason == string(cause) })
}

func ambiguous(pod string) error {
	return fmt.Errorf("both berth and the cluster have a pod %q: pick one with --uid", pod)
}

// describeTakers has no names for a caller who may not list hosts.
func (w *whyCommand) describeTakers(pod string, names []string, takers, hosts int) {
	c := green
	if takers == 0 {
		c = red
	}
	w.out.write(w.out.paint(c, fmt.Sprintf("%d of %s would take pod %q", takers, count(hosts, "host"), pod))+"\n", false)
	if shown, more := w.firstFew(names, hostsShown); len(shown) > 0 {
		w.out.line("  " + strings.TrimSpace(strings.Join(shown, " ")+" "+more))
	}
}

// describeCauses takes causes whose examples are all their messages, or else the server's few.
func (w *whyCommand) describeCauses(causes []v1alpha1.ExplainedCause, complete bool) {
	for _, cause := range causes {
		if rest := int(cause.Count) - len(cause.Examples); !complete && rest > 0 && len(cause.Examples) >= reasonsShown {
			cause.Examples = append(cause.Examples, andMore(rest))
		}
		w.describeCause(cause, ": "+count(int(cause.Count), "host"))
	}
}

func (w *whyCommand) describeCause(cause v1alpha1.ExplainedCause, extent string) {
	c, outlook := yellow, "may pass later"
	if !cause.MayPass {
		c, outlook = red, "waiting will not help"
	}
	w.out.write(fmt.Sprintf("\n%s%s (%s)\n", w.out.paint(c, cause.Reason), extent, outlook), false)
	shown, more := w.firstFew(cause.Examples, reasonsShown)
	for _, message := range shown {
		w.out.line("  " + message)
	}
	if more != "" {
		w.out.line("  " + more)
	}
}

func (w *whyCommand) firstFew(items []string, limit int) (shown []string, more string) {
	if w.all || len(items) <= limit+1 {
		return items, ""
	}
	return items[:limit], andMore(len(items) - limit)
}

func andMore(n int) string { return fmt.Sprintf("and %d more (--all lists them)", n) }
