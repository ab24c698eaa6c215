package extender

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/call"
	"berth.dev/berth/internal/server/ledger"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// deliveryTimeout leaves time to withdraw the binding, and to say so, before the shipped httpTimeout ends the call.
const deliveryTimeout = 25 * time.Second

var errRefused = errors.New("berth refused")

func (e Extender) bind(
	ctx context.Context, args *extenderv1.ExtenderBindingArgs,
) (*extenderv1.ExtenderBindingResult, error) {
	if args.PodName == "" || args.PodNamespace == "" || args.Node == "" {
		return nil, call.Malformed("the fields PodName, PodNamespace and Node are required")
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	err := e.bindAndDeliver(ctx, args)
	if errors.Is(err, errRefused) {
		count("bind", false, nil)
	} else {
		count("bind", true, err)
	}
	if err != nil {
		return &extenderv1.ExtenderBindingResult{Error: err.Error()}, nil
	}
	return &extenderv1.ExtenderBindingResult{}, nil
}

// bindAndDeliver waits for the delivery, because kube-scheduler never looks again at a pod that it was told is bound.
func (e Extender) bindAndDeliver(ctx context.Context, args *extenderv1.ExtenderBindingArgs) error {
	if err := e.Decider.Ready(); err != nil {
		return err
	}
	if err := e.Decider.Rights.MayBind(ctx, args.PodNamespace, args.PodName); err != nil {
		return err
	}
	uid, err := e.identify(ctx, args)
	if err != nil {
		return err
	}
	r := fit.Request{Namespace: args.PodNamespace, Pod: args.PodName, Host: args.Node, Policy: api.FailNever}
	r.Preconditions.UID = &uid
	deadline, _ := ctx.Deadline()
	verdict, err := e.Decider.BindPatiently(ctx, r, deadline)
	switch _, unknown := errors.AsType[*ledger.UnavailableError](err); {
	case unknown:
		// The commit may yet land, and only past its deadline is it sure never to be sent.
		<-ctx.Done()
		if e.Decider.Delivery.Abandon(ctx, uid, args.Node) == nil {
			return nil
		}
		return err
	case err != nil:
		return err
	case verdict.Invalid != nil:
		return verdict.Invalid.ToAggregate()
	case verdict.Causes != nil:
		return fmt.Errorf("%w node %q: %s", errRefused, args.Node,
			world.Summary(world.NamingWithin(verdict.Causes, args.PodNamespace)))
	case verdict.Pod == nil:
		return nil
	}
	return e.Decider.Delivery.Await(ctx, uid, args.Node)
}

// identify gives a uid that is known to be that of a pod of the cluster, so that this route never binds one of berth's
// own.
func (e Extender) identify(ctx context.Context, args *extenderv1.ExtenderBindingArgs) (types.UID, error) {
	pods := e.Decider.Cluster.Pods
	if pod := pods.Cached(args.PodNamespace, args.PodName); pod != nil && pod.UID == args.PodUID {
		return pod.UID, nil
	}
	pod, err := pods.Live(ctx, args.PodNamespace, args.PodName)
	switch {
	case err != nil:
		return "", err
	case pod == nil:
		return "", fmt.Errorf("%s: the cluster has no pod %q", api.CausePodNotFound, args.PodName)
	case args.PodUID != "" && pod.UID != args.PodUID:
		return "", fmt.Errorf("%s: pod %q has the uid %q, not %q", api.CausePreconditionFailed, args.PodName,
			pod.UID, args.PodUID)
	}
	return pod.UID, nil
}
