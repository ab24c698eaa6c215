package traffic

import (
	"fmt"
	"strconv"
	"strings"
	"time"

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
	hostLabel     = "number"
	osLabel       = "os"
	tagAnnotation = "tag"
	maxPriority   = 1
)

// world names the objects of one model world. Its name is also its pool, and the namespace of its pods.
type world struct {
	run     string
	number  int
	rules   model.Rules
	mix     []model.Verb
	format1 bool
}

func (w world) name() string { return fmt.Sprintf("%s-%d", w.run, w.number) }

func (w world) namespaces() []string { return []string{w.name(), w.name() + "-other"} }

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
	host := &api.Host{ObjectMeta: w.meta(n), Spec: api.HostSpec{Allocatable: cpus(model.HostCPU)}}
	host.Labels[hostLabel] = strconv.Itoa(n)
	return host
}

func selector(label, value string) metav1.LabelSelector {
	return metav1.LabelSelector{MatchLabels: map[string]string{label: value}}
}

func (w world) pool() *api.Pool {
	pool := &api.Pool{
		ObjectMeta: metav1.ObjectMeta{Name: w.name()},
		Spec:       api.PoolSpec{Namespaces: w.namespaces(), ReclaimPolicy: api.ReclaimReuse},
	}
	if w.rules.Clean {
		pool.Spec.ReclaimPolicy = api.ReclaimClean
	}
	if w.rules.WaitForHost {
		pool.Spec.BindingMode = api.BindWaitForHost
	}
	if w.rules.ByUse {
		pool.Spec.Choice = api.ChooseLeastRecentlyUsed
	}
	if w.rules.Limit != 0 {
		pool.Spec.MaxPerNamespace = new(int32(w.rules.Limit))
	}
	if !w.format1 {
		pool.Spec.MaxPriority = maxPriority
	}
	return pool
}

func (w world) member(n int) *api.Member {
	stock := model.Stocks[n]
	member := &api.Member{ObjectMeta: w.meta(n), Spec: api.MemberSpec{Pool: w.name(), Capacity: cpus(stock.Size)}}
	member.Labels[osLabel] = stock.OS
	return member
}

func (w world) pod(n, host int) *api.Pod {
	shape := model.Shapes[n]
	pod := &api.Pod{ObjectMeta: w.meta(n), Spec: api.PodSpec{Requests: cpus(shape.CPU), Host: w.nameOf(host)}}
	if !w.format1 {
		pod.Spec.Priority = int32(shape.Priority)
	}
	if shape.Host != 0 {
		pod.Spec.HostSelector = new(selector(hostLabel, strconv.Itoa(shape.Host)))
	}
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

func (w world) claim(ask model.Ask) api.ClaimSetEntry {
	want := model.Wants[ask.Claim]
	spec := api.ClaimSpec{Pool: w.name(), Member: w.nameOf(want.Member), Priority: int32(ask.Priority)}
	if want.Size != 0 {
		spec.Requests = cpus(want.Size)
	}
	for _, value := range want.OS {
		spec.Selectors = append(spec.Selectors, selector(osLabel, value))
	}
	switch length := (&metav1.Duration{Duration: ask.Term.Duration()}); ask.Term {
	case model.ShortLease, model.LongLease:
		spec.LeaseDuration = length
	case model.Lifetime:
		spec.Lifetime = length
	}
	return api.ClaimSetEntry{ObjectMeta: w.meta(ask.Claim), Spec: spec}
}

func termOf(spec *api.ClaimSpec) model.Term {
	switch {
	case spec.Lifetime != nil:
		return model.Lifetime
	case spec.LeaseDuration == nil:
		return ""
	case spec.LeaseDuration.Duration == model.LongLease.Duration():
		return model.LongLease
	}
	return model.ShortLease
}

func (w world) entry(p model.Placement, tag int) api.BindingSetEntry {
	return api.BindingSetEntry{
		ObjectMeta: metav1.ObjectMeta{
			Name: w.nameOf(p.Pod), Annotations: map[string]string{tagAnnotation: tagText(w.run, tag)},
		},
		Target: corev1.ObjectReference{Name: w.nameOf(p.Host)},
	}
}

// summarize keeps what the checks read of an object, and gives the run that made it. Times count from began.
func summarize(object runtime.Object, began time.Time) (summary history.Object, run string) {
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
			Preempted: o.Status.Reason == "Preempted",
		}
	case *api.Claim:
		summary.Resource, summary.Token, summary.Sequence = model.ClaimResource, o.Status.FencingToken, o.Status.Sequence
		summary.Claim = model.Claim{
			Exists: true, Deleting: o.DeletionTimestamp != nil, Expired: o.Status.Phase == api.ClaimExpired,
			Member: numberOf(o.Status.Member), Priority: int(o.Spec.Priority), Set: numberOf(o.Status.ClaimSet),
			Term: termOf(&o.Spec),
		}
		if o.Status.ExpiresAt != nil {
			summary.Ends = o.Status.ExpiresAt.Sub(began)
		}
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
