package guard

import (
	"context"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/decide"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func (g *Guard) judgeBinding(ctx context.Context, w *write) (judgement, error) {
	by := fmt.Sprintf("user %q", w.user)
	if scheduler := g.schedulerOf(w); scheduler != "" {
		by = fmt.Sprintf("%s for scheduler %q", by, scheduler)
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
	refusal, err := g.reserve(ctx, w, decide.Write{
		Pod: w.binding.Name, UID: w.binding.UID, Node: w.binding.Target.Name, Labels: w.binding.Labels, By: by,
	})
	// A pod that was too new for the cache has usually come by now.
	return judgement{refusal: refusal, scheduler: g.schedulerOf(w)}, err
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

func (g *Guard) schedulerOf(w *write) string {
	if pod := g.decider.Cluster.Pods.Cached(w.namespace, w.binding.Name); pod != nil {
		return pod.Scheduler()
	}
	return ""
}

// reserve returns the refusal, if there is one.
func (g *Guard) reserve(ctx context.Context, w *write, placement decide.Write) (*metav1.Status, error) {
	// kube-apiserver checks a binding's target only after admission, and no more than that it is given.
	if apivalidation.NameIsDNSSubdomain(placement.Node, false) != nil {
		return conflict(placement, world.Because(api.CauseHostNotFound, "no node can have that name")), nil
	}
	placement.Namespace, placement.Audit, placement.DryRun = w.namespace, w.audit, w.dryRun
	verdict, err := g.decider.Reserve(ctx, placement)
	switch {
	case err != nil || verdict.Causes == nil:
		return nil, err
	case verdict.Causes[0].Type == api.CausePodNotFound:
		return &apierrors.NewNotFound(corev1.Resource("pods"), placement.Pod).ErrStatus, nil
	}
	return conflict(placement, world.NamingWithin(verdict.Causes, w.namespace)), nil
}

func conflict(placement decide.Write, causes []world.Cause) *metav1.Status {
	return &metav1.Status{
		Code: http.StatusConflict, Reason: metav1.StatusReasonConflict,
		Message: fmt.Sprintf("pod %q cannot go to node %.253q: %s", placement.Pod, placement.Node, world.Summary(causes)),
		Details: &metav1.StatusDetails{Kind: "pods", Name: placement.Pod, Causes: world.StatusCauses(causes, "")},
	}
}
