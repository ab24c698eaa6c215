package plugin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	resourcehelpers "k8s.io/component-helpers/resource"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func (t *topCommand) describeHolders(rows []row, err error) error {
	if len(rows) > 1 {
		t.out.line("")
		t.out.table(rows)
	}
	return t.unlessForbidden(err)
}

// unlessForbidden only warns of holders that the caller may not list, since the figures stand without them.
func (t *topCommand) unlessForbidden(err error) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	t.err.line("Warning: not every holder is listed: " + err.Error())
	return nil
}

// hostHolders lists what counts on each host. A cluster pod that has a record there is listed once, as the record.
func (t *topCommand) hostHolders(ctx context.Context, c *connection, hosts []gauge) ([]row, error) {
	rows := []row{{[]string{"HOST", "POD", "STATE"}, "REQUESTS"}}
	for _, host := range hosts {
		add := func(namespace, name, state string, requests corev1.ResourceList) {
			rows = append(rows, row{[]string{host.name, namespace + "/" + name, state}, describeRequests(requests)})
		}
		own, ownErr := c.Pods("").List(ctx,
			metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.host", host.name).String()})
		reserved, reservedErr := reservedOn(ctx, c, host.name)
		seen, seenErr := clusterPods(ctx, c, "spec.nodeName", host.name)
		nominated, nominatedErr := clusterPods(ctx, c, "status.nominatedNodeName", host.name)
		if err := t.unlessForbidden(cmp.Or(ownErr, reservedErr, seenErr, nominatedErr)); err != nil {
			return nil, err
		}
		recorded := map[types.UID]bool{}
		for i := range own.Items {
			pod := &own.Items[i]
			switch state, record := holderState(pod), pod.Status.ClusterPod; {
			case state == "":
			case record == nil:
				add(pod.Namespace, pod.Name, state, pod.Spec.Requests)
			default:
				requests := pod.Spec.Requests
				// The pod may have been resized since.
				if at := slices.IndexFunc(seen, func(p corev1.Pod) bool { return p.UID == record.UID }); at >= 0 {
					requests = requestsOf(&seen[at])
				}
				recorded[record.UID] = true
				add(pod.Namespace, record.Name, state, requests)
			}
		}
		for i := range seen {
			if pod := &seen[i]; !recorded[pod.UID] {
				recorded[pod.UID] = true
				add(pod.Namespace, pod.Name, "OnNode", requestsOf(pod))
			}
		}
		for _, pod := range reserved {
			if !recorded[pod.UID] {
				recorded[pod.UID] = true
				add(pod.Namespace, pod.Name, "Reserved", pod.Requests)
			}
		}
		for i := range nominated {
			if pod := &nominated[i]; !recorded[pod.UID] && pod.Spec.NodeName == "" {
				add(pod.Namespace, pod.Name, "Nominated", requestsOf(pod))
			}
		}
	}
	return rows, nil
}

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	return resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{UseStatusResources: true})
}

// holderState says how a berth pod or a record holds room on its host. It is empty if it holds none.
func holderState(pod *v1alpha1.Pod) string {
	switch record, phase := pod.Status.ClusterPod, pod.Status.Phase; {
	case phase == v1alpha1.PodSucceeded || phase == v1alpha1.PodFailed:
		return ""
	case record == nil:
		return string(phase)
	case record.Delivery == v1alpha1.DeliveryPending:
		return "Committed"
	default:
		return string(record.Delivery)
	}
}

// reservedOn gives none for a server without a cluster.
func reservedOn(ctx context.Context, c *connection, host string) ([]reports.Holder, error) {
	holders, err := reports.Decode[[]reports.Holder](
		c.RESTClient().Get().AbsPath(reports.HoldersPath).Param("host", host).Do(ctx))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	slices.SortFunc(holders, func(a, b reports.Holder) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return holders, err
}

// clusterPods lists the live ones whose field names a node.
func clusterPods(ctx context.Context, c *connection, field, node string) ([]corev1.Pod, error) {
	core, err := coreclient.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	pods, err := core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: fields.AndSelectors(
		fields.OneTermEqualSelector(field, node),
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)),
	).String()})
	if apierrors.IsNotFound(err) {
		return nil, nil // The server is standalone.
	}
	return pods.Items, err
}

func describeRequests(requests corev1.ResourceList) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		parts = append(parts, string(name)+"="+amount(requests[name]))
	}
	return plain(cmp.Or(strings.Join(parts, ","), "-"), "")
}
