package doctor

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/rand"

	"berth.dev/berth/internal/client/adoption"
)

// guard sends a dry run that every mode objects to. Unless the mode is strict, nothing else shows a call that fails.
func (d *Doctor) guard(ctx context.Context) (Finding, error) {
	webhooks, err := adoption.Webhooks(ctx, d.core)
	if err != nil {
		return Finding{}, err
	}
	if len(webhooks) == 0 {
		return ok("off: schedulers that bind around berth are not checked"), nil
	}
	webhook, mode := webhooks[0], string(adoption.ModeOf(webhooks))
	selector, err := metav1.LabelSelectorAsSelector(webhook.NamespaceSelector)
	if err != nil {
		return Finding{}, err
	}
	guarded, err := d.core.CoreV1().Namespaces().List(ctx,
		metav1.ListOptions{LabelSelector: selector.String(), FieldSelector: "status.phase=Active"})
	if err != nil {
		return Finding{}, err
	}
	if len(guarded.Items) == 0 {
		return ok("%s, but for no namespace", mode), nil
	}
	result := d.core.CoreV1().RESTClient().Post().Namespace(guarded.Items[0].Name).Resource("bindings").
		Param("dryRun", metav1.DryRunAll).MaxRetries(0).Body(&corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: "berth-doctor-" + rand.String(10)},
		Target:     corev1.ObjectReference{Name: "berth-doctor"},
	}).Do(ctx)
	var answer string
	if err = result.Error(); err != nil {
		answer = err.Error()
	}
	warns := func(warning utilnet.WarningHeader) bool { return strings.HasPrefix(warning.Text, "berth would refuse") }
	if strings.Contains(answer, `"`+webhook.Name+`" denied`) || slices.ContainsFunc(result.Warnings(), warns) {
		return d.schedulers(ctx, mode+", and calls reach it", guarded.Items)
	}
	remedy := "Mend any problem above, and apply the guard again: kubectl apply -k artifacts/guard/" + mode +
		". kube-apiserver's log has each failed call. " +
		"To turn it off: kubectl delete validatingwebhookconfiguration berth-guard"
	switch {
	case strings.Contains(answer, `failed calling webhook "`+webhook.Name+`"`):
		return problem(mode+", and calls do not reach it: no pod can be bound", remedy, answer), nil
	case err == nil, apierrors.IsNotFound(err):
		return problem(mode+", but calls do not reach it: bindings go unchecked", remedy), nil
	}
	return Finding{}, err
}
