package plugin

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// hostsShown and reasonsShown keep the answer on one screen, without --all.
const hostsShown, reasonsShown = 20, 5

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
"Waiting will not help" means that even an empty host would refuse. For a cluster pod, say first whether
berth has refused it, and last what its scheduler says. For one that is committed, say what its delivery
waits for. For a claim, show its place in the queue and what it waits for. Nothing is changed.

-o name prints the hosts that would take the pod. The other formats print a Binding for each host,
with the answer in its status. -o, -l and --all need the right to list hosts. For a claim, -o prints
its Explanation.`,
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
			c, err := w.configure()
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
	if err := w.checkServer(ctx, c, ""); err != nil {
		return err
	}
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
	if err := w.checkServer(ctx, c, pod); err != nil {
		return err
	}
	why := &v1alpha1.Explanation{}
	err := c.RESTClient().Get().Namespace(c.namespace).Resource("pods").Name(pod).SubResource("why").
		Param("hostSelector", w.selector).Param("uid", w.uid).Param("all", strconv.FormatBool(w.all || w.output.wanted())).
		Do(ctx).Into(why)
	switch {
	case err != nil:
		return fmt.Errorf("in namespace %q: %w", c.namespace, err)
	case len(why.Causes) > 0 && why.Causes[0].Reason == string(v1alpha1.CauseAmbiguousPod):
		return ambiguous(pod)
	case why.HostsAsked != nil && *why.HostsAsked == 0 && w.selector != "":
		return fmt.Errorf("no host matches %q", w.selector)
	case why.HostsAsked != nil && *why.HostsAsked == 0:
		return errors.New("there are no hosts")
	case w.output.wanted():
		return w.output.printList(w.answersAsObjects(why))
	case why.HostsAsked == nil:
		w.out.line(strings.Replace(why.Summary, "the pod", fmt.Sprintf("pod %q", pod), 1))
		return nil
	}
	w.describeTakers(pod, why.Hosts, int(why.HostsWilling), int(*why.HostsAsked))
	w.describeCauses(why.Causes)
	w.quoteScheduler(ctx, c, pod)
	return nil
}

// answersAsObjects gives a Binding for each host or, for -o name, the hosts that would take the pod.
func (w *whyCommand) answersAsObjects(why *v1alpha1.Explanation) (objects []runtime.Object) {
	for _, answer := range why.Answers {
		binding := newBinding(why.Namespace, why.Name, answer.Host, w.uid)
		binding.Status = &v1alpha1.BindingStatus{
			Result: answer.Result, Causes: answer.Causes, StaticBindings: []v1alpha1.ClaimBinding{},
			DynamicProvisions: []v1alpha1.ClaimBinding{},
		}
		switch {
		case !w.output.namesOnly():
			objects = append(objects, binding)
		case answer.Result != v1alpha1.ResultRefused:
			objects = append(objects, &v1alpha1.Host{ObjectMeta: metav1.ObjectMeta{Name: answer.Host}})
		}
	}
	return objects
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

func (w *whyCommand) describeCauses(causes []v1alpha1.ExplainedCause) {
	for _, cause := range causes {
		if rest := int(cause.Count) - len(cause.Examples); !w.all && rest > 0 && len(cause.Examples) >= reasonsShown {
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
