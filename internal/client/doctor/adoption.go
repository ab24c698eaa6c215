package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"

	"berth.dev/berth/internal/client/adoption"
	"berth.dev/berth/internal/reports"
)

func (d *Doctor) overrides(ctx context.Context) (Finding, error) {
	state, err := adoption.Read(ctx, d.core)
	if err != nil {
		return Finding{}, err
	}
	if state.Namespaces == nil {
		return Finding{Verdict: Skipped, Summary: "you may not list namespaces"}, nil
	}
	known, unknown := state.Overrides()
	finding := ok("namespaces and schedulers with a mode of their own: %d", len(known))
	if unknown != nil {
		finding = problem("the guard does not know a label's value, and ignores it",
			"Set it to enforce, audit or exempt, or remove the label.", unknown...)
	}
	finding.Details = append(finding.Details, known...)
	return finding, nil
}

func (d *Doctor) refusals(ctx context.Context) (Finding, error) {
	state, err := adoption.Read(ctx, d.core)
	if err != nil {
		return Finding{}, err
	}
	var stuck []string
	for _, s := range state.Streaks {
		stuck = append(stuck, fmt.Sprintf("%s/%s, for %s: %s", s.Namespace, s.Pod,
			duration.HumanDuration(s.Last.Sub(s.First)), s.Message))
	}
	if stuck != nil {
		return problem("the guard keeps refusing some pods",
			"Run kubectl berth audit. It says whether their schedulers disagree with berth, and what to exempt.", stuck...), nil
	}
	var races int64
	for _, tally := range state.Schedulers {
		races += tally.Races
	}
	open, _ := state.Disagreements(time.Now().Add(-adoption.Recent))
	switch counts := fmt.Sprintf("races so far: %d, disagreements: %d", races, len(open)); {
	case open != nil:
		return ok("%s; kubectl berth audit says what to exempt", counts), nil
	case races > 0 && state.Mode == adoption.Audit:
		return ok("%s; enforcing would cure the races, as kubectl berth audit shows", counts), nil
	default:
		return ok("%s", counts), nil
	}
}

// unchecked names the pods that passed the guard by and broke a constraint, for as long as they and their events last.
func (d *Doctor) unchecked(ctx context.Context) (Finding, error) {
	events, err := d.core.CoreV1().Events(metav1.NamespaceAll).List(ctx,
		metav1.ListOptions{FieldSelector: "involvedObject.apiVersion=v1,reason=" + reports.ReasonUnchecked})
	if err != nil {
		return Finding{}, err
	}
	found := map[types.UID]string{}
	for i := range events.Items {
		about := events.Items[i].InvolvedObject
		switch pod, err := d.core.CoreV1().Pods(about.Namespace).Get(ctx, about.Name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return Finding{}, err
		case pod.UID == about.UID && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded:
			found[pod.UID] = about.Namespace + "/" + about.Name + ": " + events.Items[i].Message
		}
	}
	if len(found) > 0 {
		return problem("pods passed the guard by while berth was away, and break a constraint",
			"Delete them, so that they are scheduled again. The mode strict prevents it.",
			slices.Sorted(maps.Values(found))...), nil
	}
	return ok("no pod is known to have passed the guard by and broken a constraint"), nil
}
