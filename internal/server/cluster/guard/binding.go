package guard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/decide"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func (g *Guard) judgeBinding(ctx context.Context, w *write) (judgement, error) {
	if _, err := g.schedulerOf(ctx, w, w.binding.Name); err != nil {
		return judgement{}, err
	}
	// kube-apiserver copies these from the node. No scheduler has counted them, and it would choose the same node again.
	delete(w.binding.Labels, corev1.LabelTopologyZone)
	delete(w.binding.Labels, corev1.LabelTopologyRegion)
	if len(w.binding.Labels) > 0 {
		lands, err := g.labelsLand(ctx)
		if err != nil {
			return judgement{}, fmt.Errorf("reading the cluster's version: %s", err.Error())
		}
		if !lands {
			w.binding.Labels = nil
		}
	}
	return g.reserve(ctx, w, decide.Write{
		Pod: w.binding.Name, UID: w.binding.UID, Node: w.binding.Target.Name, Labels: w.binding.Labels,
	})
}

// labelsLand reports whether kube-apiserver gives a pod the labels of its binding.
func (g *Guard) labelsLand(ctx context.Context) (bool, error) {
	info, err := g.decider.Cluster.Client.Discovery().ServerVersionWithContext(ctx)
	if err != nil {
		return false, err
	}
	running, err := version.ParseMajorMinor(info.GitVersion)
	return err == nil && running.AtLeast(version.MajorMinor(1, 35)), err
}

// schedulerOf names a pod's scheduler, if it is known. If that one is only to be audited, it marks the write so.
func (g *Guard) schedulerOf(ctx context.Context, w *write, name string) (scheduler string, err error) {
	pods := g.decider.Cluster.Pods
	pod := pods.Cached(w.namespace, name)
	if outdated := pod == nil || w.binding != nil && w.binding.UID != pod.UID; outdated && g.auditSchedulers != nil {
		if pod, err = pods.Live(ctx, w.namespace, name); err != nil {
			return "", fmt.Errorf("reading the pod: %s", err.Error())
		}
	}
	if pod == nil {
		return "", nil
	}
	w.audit = w.audit || slices.Contains(g.auditSchedulers, pod.Scheduler)
	return pod.Scheduler, nil
}

func (g *Guard) reserve(ctx context.Context, w *write, placement decide.Write) (judgement, error) {
	cannot := fmt.Sprintf("cannot go to node %.253q", placement.Node)
	// kube-apiserver checks a binding's target only after admission, and no more than that it is given.
	if apivalidation.NameIsDNSSubdomain(placement.Node, false) != nil {
		causes := world.Because(api.CauseHostNotFound, "no node can have that name")
		return judgement{refusal: conflict(placement.Pod, cannot, causes)}, nil
	}
	placement.Namespace, placement.User, placement.Audit, placement.DryRun = w.namespace, w.user, w.audit, w.dryRun
	outcome, err := g.decider.Reserve(ctx, placement)
	j := judgement{objection: outcome.Objection}
	switch {
	case err != nil:
		return judgement{}, err
	case outcome.Causes == nil:
		j.refusal = outOfTurn(outcome.Turn)
	case outcome.Causes[0].Type == api.CausePodNotFound:
		j.refusal = &apierrors.NewNotFound(corev1.Resource("pods"), placement.Pod).ErrStatus
	default:
		j.refusal = conflict(placement.Pod, cannot, world.NamingWithin(outcome.Causes, w.namespace))
	}
	return j, nil
}

// outOfTurn is nil for a write that fits its writer's window.
func outOfTurn(turn reservation.Turn) *metav1.Status {
	switch turn {
	case reservation.Soon:
		return deferral(errors.New("it waits to see the same writer's earlier pods land"))
	case reservation.Stuck:
		// Without a time to retry, a controller backs off, and does not keep one of its few workers waiting.
		return &apierrors.NewTooManyRequests("berth keeps room for earlier pods of the same writer, which passed "+
			"the guard and have not landed: something else denies them", 0).ErrStatus
	default:
		return nil
	}
}

func conflict(pod, cannot string, causes []world.Cause) *metav1.Status {
	return &metav1.Status{
		Code: http.StatusConflict, Reason: metav1.StatusReasonConflict,
		Message: fmt.Sprintf("pod %q %s: %s", pod, cannot, world.Summary(causes)),
		Details: &metav1.StatusDetails{Kind: "pods", Name: pod, Causes: world.StatusCauses(causes, "")},
	}
}
