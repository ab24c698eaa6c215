package decide

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/cluster/rights"
	"berth.dev/berth/internal/server/ledger"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Screen says, for each question, why a binding of the pod would be refused. The caller must be allowed to bind it.
func (d *Decider) Screen(ctx context.Context, pod *core.Pod, questions []fit.Question) ([]fit.Screening, error) {
	if err := d.Ready(); err != nil {
		return nil, err
	}
	if err := d.Rights.MayBind(ctx, pod.Namespace, pod.Name); err != nil {
		return nil, err
	}
	described, err := d.Cluster.Describe(ctx, core.FromCache, pod)
	if err != nil {
		return nil, err
	}
	// kube-scheduler allocates devices only once it has chosen the node.
	described.Skipped = append(slices.Clip(described.Skipped), api.CauseDeviceNotAllocated)
	r := fit.Request{Namespace: pod.Namespace, Pod: pod.Name, Cluster: described, Assuming: true}
	r.Preconditions.UID = &pod.UID
	answers, err := d.Ledger.Screen(ctx, r, questions)
	reread := hostsToReread(questions, answers)
	if err != nil || reread == nil {
		return answers, err
	}
	var group errgroup.Group
	for _, host := range reread {
		group.Go(func() error { return d.Mirror.Refresh(ctx, host) })
	}
	if err := group.Wait(); err != nil {
		return nil, unreadable(err)
	}
	return d.Ledger.Screen(ctx, r, questions)
}

// hostsToReread lists a few hosts to read afresh if none passes. A scheduler offers no node that excludes the pod by
// itself, so where berth finds one, the scheduler's watch is probably ahead.
func hostsToReread(questions []fit.Question, answers []fit.Screening) (hosts []string) {
	for i, answer := range answers {
		if answer.Causes == nil {
			return nil
		}
		if len(hosts) < callsAtOnce && slices.ContainsFunc(answer.Causes, isOfTheNodeAlone) {
			hosts = append(hosts, questions[i].Host)
		}
	}
	return hosts
}

func isOfTheNodeAlone(c world.Cause) bool { return api.TraitsOf(c.Type).Source == api.InHost }

// ExplainPod is as the ledger's, and also takes a pod of the cluster that the caller may get.
func (d *Decider) ExplainPod(ctx context.Context, q fit.Inquiry) (*api.Explanation, error) {
	if err := d.Ready(); err != nil {
		return nil, &ledger.UnavailableError{Err: err}
	}
	it := &item{Request: q.Request}
	// A caller who may not get the cluster's pod does not learn whether there is one.
	hidden := d.Rights.May(ctx, rights.OnPod("get", "", q.Namespace, q.Pod))
	if apierrors.IsForbidden(hidden) {
		hidden = apierrors.NewForbidden(corev1.Resource("pods"), q.Pod,
			errors.New("berth has no pod of its own by that name, and you may not get the cluster's"))
	}
	if hidden == nil {
		if err := d.lookUp(ctx, core.FromCluster, it); err != nil {
			return nil, err
		}
	}
	q.Request = it.Request
	explanation, err := d.Ledger.Explain(ctx, q, func(causes []world.Cause) []world.Cause {
		return d.Rights.Naming(ctx, causes)
	})
	if explanation == nil {
		return nil, cmp.Or(err, hidden)
	}
	return explanation, nil
}
