package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

// askAtOnce leaves most of the server's queue to the schedulers.
const askAtOnce = 16

// aboutThePod are the causes that no other host would change.
var aboutThePod = []metav1.CauseType{
	v1alpha1.CausePodFinished, v1alpha1.CausePodTerminating, v1alpha1.CauseSchedulingGated,
	v1alpha1.CauseHostMismatch, v1alpha1.CauseReleasePending,
}

// byHost gives what an explanation cannot: the answer of each host, or that of some hosts only. whole is the
// server's explanation for all hosts, or nil.
func (w *whyCommand) byHost(ctx context.Context, c *connection, pod string, whole *v1alpha1.Explanation) error {
	hosts, err := w.hosts(ctx, c)
	if err != nil {
		return err
	}
	if _, _, waits := takersOf(whole); waits && w.output.namesOnly() {
		return w.printHosts(hosts, whole.Hosts)
	}
	answers, err := w.askAll(ctx, c, pod, hosts)
	if err != nil {
		return err
	}
	var objects []runtime.Object
	var takers []string
	for _, answer := range answers {
		if objects = append(objects, answer); answer.Status.Result != v1alpha1.ResultRefused {
			takers = append(takers, answer.Target.Name)
		}
	}
	switch {
	case w.output.namesOnly():
		return w.printHosts(hosts, takers)
	case w.output.wanted():
		return w.output.printList(objects)
	case !w.describeSettled(pod, answers):
		w.describeTakers(pod, takers, len(takers), len(answers))
		w.describeCauses(groupByCause(answers, whole), true)
	}
	return nil
}

func (w *whyCommand) hosts(ctx context.Context, c *connection) ([]v1alpha1.Host, error) {
	hosts, err := c.Hosts().List(ctx, metav1.ListOptions{LabelSelector: w.selector})
	switch {
	case err != nil:
		return nil, err
	case len(hosts.Items) > 0:
		return hosts.Items, nil
	case w.selector != "":
		return nil, fmt.Errorf("no host matches %q", w.selector)
	}
	return nil, errNoHosts
}

func (w *whyCommand) printHosts(hosts []v1alpha1.Host, names []string) error {
	var objects []runtime.Object
	for i := range hosts {
		if slices.Contains(names, hosts[i].Name) {
			objects = append(objects, &hosts[i])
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
		return nil, ambiguous(binding.Name)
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

// describeSettled reports whether the pod waits for no host, and if so says why.
func (w *whyCommand) describeSettled(pod string, answers []*v1alpha1.Binding) bool {
	for _, answer := range answers {
		switch status := answer.Status; {
		case status.Result == v1alpha1.ResultAlreadyBound:
			w.out.linef("pod %q is already bound to host %q", pod, answer.Target.Name)
			return true
		case status.Result == v1alpha1.ResultRefused && slices.Contains(aboutThePod, status.Causes[0].Type):
			for _, cause := range status.Causes {
				w.out.line(cause.Message)
			}
			return true
		}
	}
	return false
}

// groupByCause puts the commonest cause first. A host with several causes is in several groups.
func groupByCause(answers []*v1alpha1.Binding, whole *v1alpha1.Explanation) []v1alpha1.ExplainedCause {
	var groups []v1alpha1.ExplainedCause
	seen := map[metav1.StatusCause]bool{}
	for _, answer := range answers {
		counted := map[metav1.CauseType]bool{}
		for _, cause := range answer.Status.Causes {
			i := indexOfCause(groups, cause.Type)
			if i < 0 {
				i = len(groups)
				groups = append(groups, v1alpha1.ExplainedCause{Reason: string(cause.Type), MayPass: mayPass(cause.Type, whole)})
			}
			if !counted[cause.Type] {
				groups[i].Count++
			}
			// A cause that is about a claim reads the same on every host.
			if !seen[cause] {
				groups[i].Examples = append(groups[i].Examples, cause.Message)
			}
			counted[cause.Type], seen[cause] = true, true
		}
	}
	slices.SortFunc(groups, func(a, b v1alpha1.ExplainedCause) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
	})
	return groups
}

// mayPass prefers the explanation's word, since a refusal does not tell whether an empty host would refuse too.
func mayPass(cause metav1.CauseType, whole *v1alpha1.Explanation) bool {
	if whole != nil {
		if i := indexOfCause(whole.Causes, cause); i >= 0 {
			return whole.Causes[i].MayPass
		}
	}
	return !v1alpha1.IsUnfit(cause)
}
