package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

const (
	// askAtOnce leaves most of the server's queue to the schedulers.
	askAtOnce = 16
	// hostsShown and reasonsShown keep the answer on one screen, without --all.
	hostsShown   = 20
	reasonsShown = 5
)

// aboutThePod are the causes that no other host would change.
var aboutThePod = []metav1.CauseType{
	v1alpha1.CausePodFinished, v1alpha1.CausePodTerminating, v1alpha1.CauseSchedulingGated,
	v1alpha1.CauseHostMismatch, v1alpha1.CauseReleasePending,
}

type whyCommand struct {
	*plugin
	output        *output
	selector, uid string
	all           bool
}

func (p *plugin) whyCommand() *cobra.Command {
	w := &whyCommand{plugin: p}
	cmd := &cobra.Command{
		Use:   "why POD",
		Short: "Show which hosts would take a pod, and why the rest would not",
		Long: `Show which hosts would take a pod, berth's own or the cluster's, and the rest grouped by cause.

It asks the server with a dry run of a binding to each host, so it changes nothing, but it needs
the right to bind the pod. -o name prints the hosts that would take it. The other formats print a
Binding for each host, with the answer in its status.`,
		Example: `  kubectl berth why web
  kubectl berth why web -l zone=a --all
  kubectl berth bind web "$(kubectl berth why web -o name | head -1)"`,
		Args:              expect("POD"),
		ValidArgsFunction: inTurn(p.names(pendingPods, unplacedPods)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return w.run(cmd.Context(), bareName(args[0], "pod"))
		},
	}
	w.output = p.addOutput(cmd)
	cmd.Flags().StringVarP(&w.selector, "selector", "l", "", "Ask only about the hosts with these labels")
	cmd.Flags().StringVar(&w.uid, "uid", "", uidUsage)
	cmd.Flags().BoolVar(&w.all, "all", false, "List every host, not only the first few of each group")
	return cmd
}

func (w *whyCommand) run(ctx context.Context, pod string) error {
	c, err := w.connect(ctx)
	if err != nil {
		return err
	}
	hosts, err := c.Hosts().List(ctx, metav1.ListOptions{LabelSelector: w.selector})
	if err != nil {
		return err
	}
	if len(hosts.Items) == 0 && w.selector != "" {
		return fmt.Errorf("no host matches %q", w.selector)
	}
	if len(hosts.Items) == 0 {
		return errors.New("there are no hosts")
	}
	answers, err := w.askAll(ctx, c, pod, hosts.Items)
	if err != nil {
		return err
	}
	if !w.output.wanted() {
		w.describe(pod, answers)
		return nil
	}
	var objects []runtime.Object
	for i, answer := range answers {
		if !w.output.namesOnly() {
			objects = append(objects, answer)
		} else if answer.Status.Result != v1alpha1.ResultRefused {
			objects = append(objects, &hosts.Items[i])
		}
	}
	return w.output.printList(objects)
}

func (w *whyCommand) askAll(
	ctx context.Context, c *connection, pod string, hosts []v1alpha1.Host,
) ([]*v1alpha1.Binding, error) {
	subject := "asking about " + count(len(hosts), "host")
	progress := w.err.startProgress(subject)
	defer progress.stop()
	answers := make([]*v1alpha1.Binding, len(hosts))
	var answered atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(askAtOnce)
	for i := range hosts {
		group.Go(func() (err error) {
			answers[i], err = ask(ctx, c, newBinding(c.namespace, pod, hosts[i].Name, w.uid))
			progress.update(subject, fmt.Sprintf(": %d done", answered.Add(1)))
			return err
		})
	}
	return answers, group.Wait()
}

// ask returns a binding with the server's answer in its status, also if that is a refusal.
func ask(ctx context.Context, c *connection, binding *v1alpha1.Binding) (*v1alpha1.Binding, error) {
	binding.FailurePolicy = v1alpha1.FailNever
	reply, err := c.scheduling.Bind(ctx, binding, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	refusal, ok := errors.AsType[*scheduling.Refusal](err)
	switch {
	case !ok:
		return reply, err
	case refusal.Has(v1alpha1.CauseAmbiguousPod):
		return nil, fmt.Errorf("both berth and the cluster have a pod %q: pick one with --uid", binding.Name)
	case refusal.Has(v1alpha1.CausePodNotFound) || refusal.Has(v1alpha1.CausePreconditionFailed):
		return nil, fmt.Errorf("in namespace %q: %s", binding.Namespace, refusal.Causes[0].Message)
	}
	binding.Status = &v1alpha1.BindingStatus{
		Result: v1alpha1.ResultRefused, StaticBindings: []v1alpha1.ClaimBinding{},
		DynamicProvisions: []v1alpha1.ClaimBinding{},
	}
	for _, cause := range refusal.Causes {
		binding.Status.Causes = append(binding.Status.Causes, metav1.StatusCause{Type: cause.Type, Message: cause.Message})
	}
	return binding, nil
}

// causeGroup is the hosts that refuse for one type of cause.
type causeGroup struct {
	cause    metav1.CauseType
	hosts    int
	messages []string
}

func (w *whyCommand) describe(pod string, answers []*v1alpha1.Binding) {
	var takers []string
	for _, answer := range answers {
		switch status := answer.Status; {
		case status.Result == v1alpha1.ResultAlreadyBound:
			w.out.linef("pod %q is already bound to host %q", pod, answer.Target.Name)
			return
		case status.Result == v1alpha1.ResultBound:
			takers = append(takers, answer.Target.Name)
		case slices.Contains(aboutThePod, status.Causes[0].Type):
			for _, cause := range status.Causes {
				w.out.line(cause.Message)
			}
			return
		}
	}
	w.describeTakers(pod, takers, len(answers))
	for _, group := range groupByCause(answers) {
		c, outlook := yellow, "may pass later"
		if v1alpha1.IsUnfit(group.cause) {
			c, outlook = red, "waiting will not help"
		}
		w.out.write(fmt.Sprintf("\n%s: %s (%s)\n", w.out.paint(c, string(group.cause)), count(group.hosts, "host"), outlook),
			false)
		shown, more := w.firstFew(group.messages, reasonsShown)
		for _, message := range shown {
			w.out.line("  " + message)
		}
		if more != "" {
			w.out.line("  " + more)
		}
	}
}

func (w *whyCommand) describeTakers(pod string, takers []string, hosts int) {
	c := green
	if len(takers) == 0 {
		c = red
	}
	w.out.write(w.out.paint(c, fmt.Sprintf("%d of %s would take pod %q", len(takers), count(hosts, "host"), pod))+"\n",
		false)
	if shown, more := w.firstFew(takers, hostsShown); len(shown) > 0 {
		w.out.line("  " + strings.TrimSpace(strings.Join(shown, " ")+" "+more))
	}
}

func (w *whyCommand) firstFew(items []string, limit int) (shown []string, more string) {
	if w.all || len(items) <= limit+1 {
		return items, ""
	}
	return items[:limit], fmt.Sprintf("and %d more (--all lists them)", len(items)-limit)
}

// groupByCause puts the commonest cause first. A host with several causes is in several groups.
func groupByCause(answers []*v1alpha1.Binding) []*causeGroup {
	groups := map[metav1.CauseType]*causeGroup{}
	seen := map[metav1.StatusCause]bool{}
	for _, answer := range answers {
		counted := map[metav1.CauseType]bool{}
		for _, cause := range answer.Status.Causes {
			group := cmp.Or(groups[cause.Type], &causeGroup{cause: cause.Type})
			groups[cause.Type] = group
			if !counted[cause.Type] {
				group.hosts++
			}
			// A cause that is about a claim reads the same on every host.
			if !seen[cause] {
				group.messages = append(group.messages, cause.Message)
			}
			counted[cause.Type], seen[cause] = true, true
		}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b *causeGroup) int {
		return cmp.Or(cmp.Compare(b.hosts, a.hosts), cmp.Compare(a.cause, b.cause))
	})
}
