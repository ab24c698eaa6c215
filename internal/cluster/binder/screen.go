package binder

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/ledger"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Screen says, for each question, why a binding of the pod would be refused. The caller must be allowed to bind it.
func (b *Binder) Screen(ctx context.Context, pod *core.Pod, questions []fit.Question) ([]fit.Screening, error) {
	if err := b.Ready(); err != nil {
		return nil, err
	}
	if err := b.MayBind(ctx, pod.Namespace, pod.Name); err != nil {
		return nil, err
	}
	described, err := b.Cluster.Describe(ctx, core.FromCache, pod)
	if err != nil {
		return nil, err
	}
	// kube-scheduler allocates devices only once it has chosen the node.
	described.Skipped = append(slices.Clip(described.Skipped), api.CauseDeviceNotAllocated)
	r := fit.Request{Namespace: pod.Namespace, Pod: pod.Name, Cluster: described, Assuming: true}
	r.Preconditions.UID = &pod.UID
	answers, err := b.Ledger.Screen(ctx, r, questions)
	doubted := doubtedHosts(questions, answers)
	if err != nil || doubted == nil {
		return answers, err
	}
	var group errgroup.Group
	for _, host := range doubted {
		group.Go(func() error { return b.Mirror.Refresh(ctx, host) })
	}
	if err := group.Wait(); err != nil {
		return nil, unreadable(err)
	}
	return b.Ledger.Screen(ctx, r, questions)
}

// doubtedHosts lists a few hosts to read afresh if none passes. A scheduler offers no node that excludes the pod by
// itself, so where berth finds one, the scheduler's watch is probably ahead.
func doubtedHosts(questions []fit.Question, answers []fit.Screening) (hosts []string) {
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

func isOfTheNodeAlone(c world.Cause) bool {
	return c.Type == api.CauseHostNotFound || c.Type == api.CauseHostUnschedulable ||
		c.Type == api.CauseUntoleratedTaint || c.Type == api.CauseHostSelectorMismatch
}

// ExplainPod is as the ledger's, and also takes a pod of the cluster that the caller may get.
func (b *Binder) ExplainPod(ctx context.Context, namespace, name string) (*api.Explanation, error) {
	if err := b.Ready(); err != nil {
		return nil, &ledger.UnavailableError{Err: err}
	}
	it := &item{Request: fit.Request{Namespace: namespace, Pod: name}}
	// A caller who may not get the cluster's pod does not learn whether there is one.
	hidden := b.May(ctx, podRight("get", "", namespace, name))
	if apierrors.IsForbidden(hidden) {
		hidden = apierrors.NewForbidden(corev1.Resource("pods"), name,
			errors.New("berth has no pod of its own by that name, and you may not get the cluster's"))
	}
	if hidden == nil {
		if err := b.lookUp(ctx, core.FromCluster, it); err != nil {
			return nil, err
		}
	}
	explanation, err := b.Ledger.Explain(ctx, it.Request, func(causes []world.Cause) []world.Cause {
		return b.naming(ctx, causes)
	})
	if explanation == nil {
		return nil, cmp.Or(err, hidden)
	}
	return explanation, nil
}
