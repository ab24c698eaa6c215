package traffic

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/robustness/internal/history"
	"berth.dev/berth/test/robustness/internal/model"
)

const (
	runLabel      = "run"
	worldLabel    = "world"
	tagAnnotation = "tag"
)

// world names the objects of one model world. Its name is also its namespace and its pool.
type world struct {
	run    string
	number int
	rules  model.Rules
}

func (w world) name() string { return fmt.Sprintf("%s-%d", w.run, w.number) }

func (w world) nameOf(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%s-%d", w.name(), n)
}

// numberOf undoes nameOf and tagText.
func numberOf(name string) int {
	n, _ := strconv.Atoi(strings.TrimSuffix(name[strings.LastIndex(name, "-")+1:], "."))
	return n
}

// tagText can be searched for in a transaction: it is no part of any other tag.
func tagText(run string, tag int) string { return fmt.Sprintf("%s-tag-%d.", run, tag) }

func (w world) meta(n int) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: w.nameOf(n), Labels: map[string]string{runLabel: w.run, worldLabel: w.name()}}
}

func cpus(n int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(int64(n), resource.DecimalSI)}
}

func (w world) host(n int) *api.Host {
	return &api.Host{ObjectMeta: w.meta(n), Spec: api.HostSpec{Allocatable: cpus(model.HostCPU)}}
}

func (w world) pool() *api.Pool {
	pool := &api.Pool{
		ObjectMeta: metav1.ObjectMeta{Name: w.name()},
		Spec:       api.PoolSpec{Namespaces: []string{w.name()}, ReclaimPolicy: api.ReclaimReuse},
	}
	if w.rules.Clean {
		pool.Spec.ReclaimPolicy = api.ReclaimClean
	}
	if w.rules.WaitForHost {
		pool.Spec.BindingMode = api.BindWaitForHost
	}
	return pool
}

func (w world) member(n int) *api.Member {
	return &api.Member{ObjectMeta: w.meta(n), Spec: api.MemberSpec{Pool: w.name()}}
}

func (w world) pod(n, host int) *api.Pod {
	shape := model.Shapes[n]
	pod := &api.Pod{ObjectMeta: w.meta(n), Spec: api.PodSpec{Requests: cpus(shape.CPU), Host: w.nameOf(host)}}
	if shape.Port {
		pod.Spec.HostPorts = []api.HostPort{{Port: 8080}}
	}
	if shape.Tolerant {
		pod.Spec.Tolerations = []api.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	if shape.Claim != 0 {
		pod.Spec.Claims = []string{w.nameOf(shape.Claim)}
	}
	return pod
}

func (w world) claim(n int, refuse bool) *api.Claim {
	claim := &api.Claim{ObjectMeta: w.meta(n), Spec: api.ClaimSpec{Pool: w.name()}}
	if refuse {
		claim.Spec.WhenEmpty = api.WhenEmptyRefuse
	}
	return claim
}

func (w world) entry(p model.Placement, tag int) api.BindingSetEntry {
	return api.BindingSetEntry{
		ObjectMeta: metav1.ObjectMeta{
			Name: w.nameOf(p.Pod), Annotations: map[string]string{tagAnnotation: tagText(w.run, tag)},
		},
		Target: corev1.ObjectReference{Name: w.nameOf(p.Host)},
	}
}

// summarize keeps what the checks read of an object, and gives the run that made it.
func summarize(object runtime.Object) (summary history.Object, run string) {
	meta := object.(metav1.Object)
	summary.World, summary.Number, summary.UID = numberOf(meta.GetLabels()[worldLabel]), numberOf(meta.GetName()),
		string(meta.GetUID())
	summary.Version = versionOf(meta.GetResourceVersion())
	switch o := object.(type) {
	case *api.Host:
		summary.Resource = model.HostResource
		for _, taint := range o.Spec.Taints {
			summary.Taint = model.Taint(taint.Effect)
		}
	case *api.Pod:
		summary.Resource = model.PodResource
		summary.Pod = model.Pod{
			Phase: model.Phase(o.Status.Phase), Host: numberOf(o.Spec.Host), Tag: numberOf(o.Annotations[tagAnnotation]),
		}
	case *api.Claim:
		summary.Resource, summary.Token = model.ClaimResource, o.Status.FencingToken
		summary.Claim = model.Claim{Exists: true, Deleting: o.DeletionTimestamp != nil, Member: numberOf(o.Status.Member)}
	case *api.Member:
		summary.Resource, summary.Token = model.MemberResource, o.Status.FencingToken
		summary.Member.Dirty = o.Status.State == api.MemberDirty
		if ref := o.Status.ClaimRef; ref != nil {
			summary.Member.Claim, summary.Holder = numberOf(ref.Name), string(ref.UID)
		}
	}
	return summary, meta.GetLabels()[runLabel]
}

// versionOf gives 0, which fails the checks, for what is not a number.
func versionOf(resourceVersion string) int64 {
	version, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return version
}
