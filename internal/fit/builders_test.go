package fit

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const ns = "default"

// scene is a world with a clock, in which each decision commits at once.
type scene struct {
	*testing.T
	world  *World
	now    time.Time
	events []Event
	// edited is how many objects the last decision changed.
	edited int
}

func newScene(t *testing.T, objects ...Object) *scene {
	s := &scene{T: t, world: NewWorld(), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	s.add(objects...)
	return s
}

func decide[T any](s *scene, rule func(*Tx) T) T {
	tx := s.world.Begin(s.now)
	result := rule(tx)
	s.world.SetRevision(s.world.Revision() + 1)
	for _, edit := range tx.Edits() {
		if edit.New != nil {
			edit.New.SetResourceVersion(strconv.FormatInt(s.world.Revision(), 10))
		}
	}
	s.events, s.edited = append(s.events, tx.Events()...), len(tx.Edits())
	return result
}

func (s *scene) do(rule func(*Tx)) { decide(s, func(tx *Tx) bool { rule(tx); return true }) }

// add creates objects as the server would.
func (s *scene) add(objects ...Object) {
	s.Helper()
	for _, obj := range objects {
		objection := NoObjection
		switch obj := obj.(type) {
		case *api.Member:
			objection = decide(s, func(tx *Tx) Answer[*api.Member] { return CreateMember(tx, obj) }).Objection
		case *api.Claim:
			objection = s.createClaim(obj).Objection
		default:
			s.do(func(tx *Tx) { tx.Put(obj) })
		}
		expect(s.T, objection, NoObjection)
	}
}

func (s *scene) createClaim(claim *api.Claim) (answer Answer[*api.Claim]) {
	for more := true; more; {
		s.do(func(tx *Tx) { answer, more = CreateClaim(tx, claim) })
	}
	return answer
}

// change is a plain update, or an edit made straight in storage.
func change[T Object](s *scene, key Key, edit func(T)) {
	obj := lookup[T](s.world, key).DeepCopyObject().(T)
	edit(obj)
	s.do(func(tx *Tx) { tx.Put(obj) })
}

func (s *scene) markDeleted(key Key) {
	change(s, key, func(obj Object) { obj.SetDeletionTimestamp(&metav1.Time{Time: s.now}) })
}

func (s *scene) report(member string, state api.MemberState) {
	change(s, MemberKey(member), func(m *api.Member) {
		m.Status.State, m.Status.StateTime = state, &metav1.MicroTime{Time: s.now}
	})
}

func (s *scene) finish(pod string) {
	change(s, PodKey(ns, pod), func(p *api.Pod) { p.Status.Phase = api.PodSucceeded })
}

// settle runs every loop until none has anything to do.
func (s *scene) settle() {
	s.Helper()
	for range 200 {
		var keys []Key
		for key := range s.world.All() {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b Key) int { return strings.Compare(a.Resource+a.Name, b.Resource+b.Name) })
		edited := 0
		for _, key := range keys {
			s.do(func(tx *Tx) { Sync(tx, key) })
			edited += s.edited
		}
		if edited == 0 {
			return
		}
	}
	s.Fatal("the loops never come to rest")
}

func (s *scene) bindSet(set Set) []Verdict {
	return decide(s, func(tx *Tx) []Verdict { return Bind(tx, set) })
}

func (s *scene) bind(r Request) Verdict { return s.bindSet(Set{Requests: []Request{r}})[0] }

func (s *scene) pod(name string) *api.Pod { return s.world.Pod(PodKey(ns, name)) }
func (s *scene) claim(name string) *api.Claim {
	return lookup[*api.Claim](s.world, ClaimKey(ns, name))
}
func (s *scene) member(name string) *api.Member { return lookup[*api.Member](s.world, MemberKey(name)) }
func (s *scene) pool() *api.Pool                { return lookup[*api.Pool](s.world, PoolKey("p")) }

func (s *scene) membersOfPool() []*api.Member {
	var members []*api.Member
	for _, obj := range s.world.All() {
		if member, ok := obj.(*api.Member); ok {
			members = append(members, member)
		}
	}
	slices.SortFunc(members, func(a, b *api.Member) int { return int(a.Status.Sequence - b.Status.Sequence) })
	return members
}

// holdings gives each claim's member if it is Bound, and otherwise its phase.
func (s *scene) holdings(claims ...string) []string {
	var got []string
	for _, name := range claims {
		switch claim := s.claim(name); {
		case claim == nil:
			got = append(got, "gone")
		case claim.Status.Phase == api.ClaimBound:
			got = append(got, claim.Status.Member)
		default:
			got = append(got, string(claim.Status.Phase))
		}
	}
	return got
}

func (s *scene) eventReasons() []string {
	var reasons []string
	for _, event := range s.events {
		reasons = append(reasons, event.About.Name+" "+event.Reason)
	}
	return reasons
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func condition(conditions []metav1.Condition, conditionType string) string {
	c := meta.FindStatusCondition(conditions, conditionType)
	if c == nil {
		return "absent"
	}
	return string(c.Status) + " " + c.Reason
}

type causeTypes = []metav1.CauseType

func typesOf(causes []Cause) (all causeTypes) {
	for _, c := range causes {
		all = append(all, c.Type)
	}
	return all
}

func pairs(text string) map[string]string {
	all := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		all[key] = value
	}
	return all
}

func amounts(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, value := range pairs(text) {
		list[corev1.ResourceName(name)] = resource.MustParse(value)
	}
	return list
}

func selecting(text string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: pairs(text)}
}

func with[T any](obj *T, edits []func(*T)) *T {
	for _, edit := range edits {
		edit(obj)
	}
	return obj
}

func named(namespace, name string, finalizers ...string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name), Finalizers: finalizers}
}

func aHost(name, allocatable string, edits ...func(*api.Host)) *api.Host {
	return with(&api.Host{ObjectMeta: named("", name), Spec: api.HostSpec{Allocatable: amounts(allocatable)}}, edits)
}

func aPod(name, requests string, edits ...func(*api.Pod)) *api.Pod {
	return with(&api.Pod{
		ObjectMeta: named(ns, name), Spec: api.PodSpec{Requests: amounts(requests)},
		Status: api.PodStatus{Phase: api.PodPending},
	}, edits)
}

func aPool(edits ...func(*api.PoolSpec)) *api.Pool {
	spec := with(&api.PoolSpec{
		Namespaces: []string{"*"}, BindingMode: api.BindImmediate, ReclaimPolicy: api.ReclaimClean,
	}, edits)
	return &api.Pool{ObjectMeta: named("", "p", api.Finalizer), Spec: *spec}
}

func aMember(name, capacity string, edits ...func(*api.Member)) *api.Member {
	spec := api.MemberSpec{Pool: "p", Capacity: amounts(capacity), InitialState: api.MemberRunning}
	return with(&api.Member{ObjectMeta: named("", name, api.Finalizer), Spec: spec}, edits)
}

func aClaim(name, requests string, edits ...func(*api.ClaimSpec)) *api.Claim {
	return &api.Claim{
		ObjectMeta: named(ns, name, api.Finalizer),
		Spec:       *with(&api.ClaimSpec{Pool: "p", Requests: amounts(requests)}, edits),
	}
}

func aRequest(pod, host string, edits ...func(*Request)) Request {
	return *with(&Request{Namespace: ns, Pod: pod, Host: host}, edits)
}

func tainted(key string, effect api.TaintEffect) func(*api.Host) {
	return func(h *api.Host) { h.Spec.Taints = append(h.Spec.Taints, api.Taint{Key: key, Effect: effect}) }
}

func tolerating(key string, seconds *int64) func(*api.Pod) {
	return func(p *api.Pod) {
		p.Spec.Tolerations = append(p.Spec.Tolerations,
			api.Toleration{Key: key, Operator: corev1.TolerationOpExists, TolerationSeconds: seconds})
	}
}

func on(host string) func(*api.Pod) {
	return func(p *api.Pod) { p.Spec.Host, p.Status.Phase = host, api.PodBound }
}

func listening(ports ...api.HostPort) func(*api.Pod) {
	return func(p *api.Pod) { p.Spec.HostPorts = ports }
}

func using(claims ...string) func(*api.Pod) { return func(p *api.Pod) { p.Spec.Claims = claims } }

func labelled(text string) func(*api.Member) { return func(m *api.Member) { m.Labels = pairs(text) } }

func starting(state api.MemberState) func(*api.Member) {
	return func(m *api.Member) { m.Spec.InitialState = state }
}

func pinned(host string) func(*api.Member) { return func(m *api.Member) { m.Spec.Host = host } }

func wanting(selectors ...string) func(*api.ClaimSpec) {
	return func(c *api.ClaimSpec) {
		for _, text := range selectors {
			c.Selectors = append(c.Selectors, *selecting(text))
		}
	}
}

func leased(d time.Duration) func(*api.ClaimSpec) {
	return func(c *api.ClaimSpec) { c.LeaseDuration = &metav1.Duration{Duration: d} }
}

func reclaiming(policy api.ReclaimPolicy) func(*api.PoolSpec) {
	return func(p *api.PoolSpec) { p.ReclaimPolicy = policy }
}

func sized(size int32) func(*api.PoolSpec) { return func(p *api.PoolSpec) { p.Size = &size } }

func waitingForHost(p *api.PoolSpec) { p.BindingMode = api.BindWaitForHost }

func provisioning(p *api.PoolSpec) { p.BindingMode, p.Provisioning = api.BindWaitForHost, true }

func policy(p api.FailurePolicy) func(*Request) { return func(r *Request) { r.Policy = p } }

func annotating(text string) func(*Request) { return func(r *Request) { r.Annotations = pairs(text) } }
