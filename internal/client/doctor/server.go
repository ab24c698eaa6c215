package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/version"
)

const (
	apiServiceName = "v1alpha1.berth.dev"
	readLog        = "kubectl logs --namespace=" + namespace + " deployment/berth"
)

func (d *Doctor) apiService(ctx context.Context) (Finding, error) {
	body, err := d.core.Discovery().RESTClient().Get().
		AbsPath("/apis/apiregistration.k8s.io/v1/apiservices", apiServiceName).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return problem(apiServiceName+" does not exist", "Install berth: kubectl apply -k artifacts"), nil
	}
	var service struct {
		Status struct{ Conditions []metav1.Condition }
	}
	if err == nil {
		err = json.Unmarshal(body, &service)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return Finding{}, err
	}
	const remedy = "Start berth, or read why it does not answer: " + readLog + ". If its pods are ready, let the " +
		"control plane reach their port. No namespace finishes deleting until this is mended."
	if c := meta.FindStatusCondition(service.Status.Conditions, "Available"); c != nil &&
		c.Status != metav1.ConditionTrue {
		return problem(apiServiceName+" is not available", remedy, c.Reason+": "+c.Message), nil
	}
	// The condition trails, and kube-apiserver sets it without verifying berth's certificate.
	if err := d.berth.RESTClient().Get().MaxRetries(0).Do(ctx).Error(); err != nil {
		return problem(apiServiceName+" does not answer", remedy, err.Error()), nil
	}
	return ok("%s answers", apiServiceName), nil
}

// pods finds the replica or the member whose loss the others hide.
func (d *Doctor) pods(ctx context.Context) (Finding, error) {
	list, err := d.core.CoreV1().Pods(namespace).List(ctx,
		metav1.ListOptions{LabelSelector: "app.kubernetes.io/name in (berth, berth-etcd, berth-gang-scheduler)"})
	if err != nil {
		return Finding{}, err
	}
	var ready int
	var unready []string
	for _, pod := range list.Items {
		switch {
		case pod.DeletionTimestamp != nil, pod.Status.Phase == corev1.PodFailed, pod.Status.Phase == corev1.PodSucceeded:
		case slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}):
			ready++
		default:
			unready = append(unready, fmt.Sprintf("%s is %s", pod.Name, pod.Status.Phase))
		}
	}
	if len(unready) > 0 {
		return problem("not all of berth's pods are ready", "kubectl describe pod --namespace="+namespace+" NAME says why.",
			unready...), nil
	}
	return ok("%d in %s, none unready", ready, namespace), nil
}

func (d *Doctor) readiness(ctx context.Context) (Finding, error) {
	path := version.Path + "/readyz"
	if d.standalone() {
		path = "/readyz"
	}
	body, err := d.berth.RESTClient().Get().AbsPath(path).MaxRetries(0).DoRaw(ctx)
	var failing []string
	for line := range strings.Lines(string(body)) {
		if rest, failed := strings.CutPrefix(line, "[-]"); failed {
			name, _, _ := strings.Cut(rest, " ")
			failing = append(failing, name)
		}
	}
	switch {
	case slices.Contains(failing, "etcd") || slices.Contains(failing, "etcd-readiness"):
		return problem("berth is not ready: "+strings.Join(failing, ", "),
			"Bring back a quorum of etcd's members. berth reconnects by itself."), nil
	case slices.Equal(failing, []string{"commits"}):
		return problem("berth is not ready: it cannot commit",
			"If etcd is full, raise its --quota-backend-bytes. Otherwise berth's log has the reason."), nil
	case len(failing) > 0:
		return problem("berth is not ready: "+strings.Join(failing, ", "),
			"Wait if it has just started. Otherwise its log has the reason; see Health in docs/operations.md."), nil
	case apierrors.IsForbidden(err): // The error of a raw request has no message.
		return Finding{Verdict: Skipped, Summary: "you may not get " + path}, nil
	}
	return ok("berth is ready"), err
}

func (d *Doctor) skew(ctx context.Context) (Finding, error) {
	server, err := version.OfServer(ctx, d.config)
	if err != nil {
		return Finding{}, err
	}
	own := version.Own()
	if server.Version != own.Version {
		return problem("the server is "+server.Version+", and this plugin "+own.Version,
			"Install the plugin of the server's version, or upgrade the server."), nil
	}
	// Managed clusters report a minor version such as "34+".
	minor, _ := strconv.Atoi(strings.TrimSuffix(d.server.Minor, "+"))
	if minor < version.OldestKubernetes || minor > version.NewestKubernetes {
		return ok("server and plugin are %s, which is not tested with Kubernetes 1.%d", own.Version, minor), nil
	}
	return ok("server and plugin are %s", own.Version), nil
}
