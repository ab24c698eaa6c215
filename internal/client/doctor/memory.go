package doctor

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The sizes of cluster at which memory is measured; see docs/performance.md.
const smallCluster, largeCluster = 15_000, 150_000

// sizing is the MiB to request at those sizes.
type sizing struct{ small, large int64 }

var (
	serverSizing = sizing{small: 384, large: 1024}
	etcdSizing   = sizing{small: 128, large: 256}
)

// mebibytes is what so many pods need. Below the smaller size it is proportional, so that only growth is reported.
func (s sizing) mebibytes(pods int64) int64 {
	roundedUp := func(a, b int64) int64 { return (a + b - 1) / b }
	if pods <= smallCluster {
		return roundedUp(s.small*pods, smallCluster)
	}
	return s.small + roundedUp((s.large-s.small)*(pods-smallCluster), largeCluster-smallCluster)
}

// shortfall is empty if the pod's first container requests enough.
func (s sizing) shortfall(name string, spec *corev1.PodSpec, pods int64) []string {
	requested, needed := spec.Containers[0].Resources.Requests.Memory(), s.mebibytes(pods)
	if requested.Value() >= needed<<20 {
		return nil
	}
	return []string{fmt.Sprintf("%s requests %s, and needs %dMi", name, requested, needed)}
}

func (d *Doctor) memory(ctx context.Context) (Finding, error) {
	server, err := d.core.AppsV1().Deployments(namespace).Get(ctx, "berth", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Finding{Verdict: Skipped, Summary: "there is no Deployment " + namespace + "/berth"}, nil
	}
	if err != nil {
		return Finding{}, err
	}
	first, err := d.core.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return Finding{}, err
	}
	pods := int64(len(first.Items)) + ptr.Deref(first.RemainingItemCount, 0)
	short := serverSizing.shortfall("deployment/berth", &server.Spec.Template.Spec, pods)
	switch etcd, err := d.core.AppsV1().StatefulSets(namespace).Get(ctx, "berth-etcd", metav1.GetOptions{}); {
	case err == nil:
		short = append(short, etcdSizing.shortfall("statefulset/berth-etcd", &etcd.Spec.Template.Spec, pods)...)
	case !apierrors.IsNotFound(err):
		return Finding{}, err
	}
	if len(short) > 0 {
		return problem(fmt.Sprintf("the cluster, with %d pods, has outgrown berth's requests", pods),
			"Raise them, with room to grow; see Memory in docs/install.md.", short...), nil
	}
	return ok("the requests suit the cluster's %d pods", pods), nil
}
