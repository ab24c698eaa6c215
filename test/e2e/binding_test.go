package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func TestRacersThroughTwoReplicasFillTheHostsExactly(t *testing.T) {
	f := newFixture(t)
	const hosts, room, pods = 10, 8, 240
	f.each(hosts, func(i int) error { return f.tryAdd(f.aHost(fmt.Sprint(i), fmt.Sprint(room))) })
	f.each(pods, func(i int) error { return f.tryAdd(aPod(fmt.Sprint("p", i), "1")) })
	var won atomic.Int32
	f.each(pods, func(i int) error {
		name := fmt.Sprint("p", i)
		_, err := f.via(i).Pods(f.ns).Bind(f.ctx, name, f.aBinding(name, fmt.Sprint(i/2%hosts)), create)
		if err == nil {
			won.Add(1)
		} else if !slices.Equal(causes(err), []string{"InsufficientResource"}) {
			return err
		}
		return nil
	})
	got, want := map[string]int{}, map[string]int{}
	for _, pod := range f.boundPods() {
		got[pod.Spec.Host]++
	}
	for i := range hosts {
		want[f.own(fmt.Sprint(i))] = room
	}
	f.equal("pods on each host", got, want)
	f.equal("winners", int(won.Load()), hosts*room)
}

func TestNothingThatFitsIsRefused(t *testing.T) {
	f := newFixture(t)
	const pods = 128
	f.add(f.aHost("h", fmt.Sprint(pods)))
	// Each pod is bound through the replica that did not create it, and has had no time to hear of it.
	f.each(pods, func(i int) error {
		name := fmt.Sprint("p", i)
		if _, err := f.via(i).Pods(f.ns).Create(f.ctx, aPod(name, "1"), create); err != nil {
			return err
		}
		return errorOf(f.via(i+1).Bindings(f.ns).Create(f.ctx, f.aBinding(name, "h"), create))
	})
	f.equal("bound", len(f.boundPods()), pods)
}

func TestARefusalListsEveryCauseAndFollowsThePolicy(t *testing.T) {
	f := newFixture(t)
	f.add(f.aHost("small", "1"), f.aHost("unfit", "1", api.Taint{Key: "gpu", Effect: api.TaintEffectNoSchedule}))
	for i, c := range []struct {
		host   string
		policy api.FailurePolicy
		causes []string
		phase  api.PodPhase
	}{
		{"small", "", []string{"InsufficientResource"}, api.PodPending},
		{"small", api.FailAlways, []string{"InsufficientResource"}, api.PodFailed},
		{"gone", "", []string{"HostNotFound"}, api.PodPending},
		{"unfit", "", []string{"InsufficientResource", "UntoleratedTaint"}, api.PodFailed},
		{"unfit", api.FailNever, []string{"InsufficientResource", "UntoleratedTaint"}, api.PodPending},
	} {
		name := fmt.Sprint("p", i)
		f.add(aPod(name, "2"))
		binding := f.aBinding(name, c.host)
		binding.FailurePolicy, binding.Annotations = c.policy, map[string]string{"task": "1"}
		_, rehearsed := f.Bindings(f.ns).Create(f.ctx, binding, dryRun)
		f.equal(name+" after the dry run", f.pod(name).Status.Phase, api.PodPending)

		err := f.tryAdd(binding)
		f.equal(name+" causes", slices.Sorted(slices.Values(causes(err))), c.causes)
		f.equal(name+" dry run", fmt.Sprint(rehearsed), fmt.Sprint(err))
		f.equal(name+" is said to be failed", strings.HasSuffix(fmt.Sprint(err), "; the pod was failed"),
			c.phase == api.PodFailed)
		pod := f.pod(name)
		f.equal(name, []any{pod.Status.Phase, pod.Spec.Host, len(pod.Annotations)}, []any{c.phase, "", 0})
	}
}

func TestPreconditionsAndRetries(t *testing.T) {
	f := newFixture(t)
	f.add(f.aHost("h", "1"), aPod("p", "1"))
	pod := f.pod("p")
	bind := func(edit func(*api.Binding), options metav1.CreateOptions) (*api.Binding, error) {
		binding := f.aBinding("p", "h")
		binding.UID, binding.ResourceVersion, binding.Target.Kind = pod.UID, pod.ResourceVersion, "Node"
		edit(binding)
		return f.Pods(f.ns).Bind(f.ctx, "p", binding, options)
	}
	asItIs := func(*api.Binding) {}
	f.equal("other uid", causes(errorOf(bind(func(b *api.Binding) { b.UID = "other" }, create))),
		[]string{"PreconditionFailed"})
	f.equal("other version", causes(errorOf(bind(func(b *api.Binding) { b.ResourceVersion = "1" }, create))),
		[]string{"PreconditionFailed"})
	f.must(bind(asItIs, dryRun))
	f.equal("version after the dry run", f.pod("p").ResourceVersion, pod.ResourceVersion)

	for _, result := range []api.BindingResult{api.ResultBound, api.ResultAlreadyBound} {
		reply, err := bind(asItIs, create)
		harness.Must(t, err)
		f.equal("status", reply.Status, &api.BindingStatus{Result: result, PodResourceVersion: f.pod("p").ResourceVersion})
		f.equal("managed fields", len(reply.ManagedFields), 0)
	}
	relabelled := func(b *api.Binding) { b.ResourceVersion, b.Labels = "", map[string]string{"a": "b"} }
	f.equal("other labels", causes(errorOf(bind(relabelled, create))), []string{"MetadataMismatch"})
}

func TestAbsentNullAndEmptyListsAllBind(t *testing.T) {
	f := newFixture(t)
	f.add(f.aHost("h", "1"))
	for i, c := range []struct{ spec, status string }{
		{`{}`, `{}`},
		{`{"claims":null,"tolerations":null,"hostPorts":null}`, `{"staticBindings":null,"dynamicProvisions":null}`},
		{`{"claims":[],"tolerations":[],"hostPorts":[]}`, `{"staticBindings":[],"dynamicProvisions":[]}`},
	} {
		f.expect(f.send("POST", "namespaces/NS/pods", plainJSON,
			fmt.Sprintf(`{"metadata":{"name":"p%d"},"spec":%s}`, i, c.spec)), 201)
		f.expect(f.send("POST", fmt.Sprintf("namespaces/NS/pods/p%d/binding", i), plainJSON,
			`{"target":{"name":"NS-h"},"status":`+c.status+`}`),
			201, `"result":"Bound"`, `"staticBindings":[]`, `"dynamicProvisions":[]`)
	}
}

func TestListsPageAndSelect(t *testing.T) {
	f := newFixture(t)
	f.add(f.aHost("h", "9"), aPod("a", "1"), aPod("b", "1"), aPod("c", "1"), aPod("d", "1"))
	set := f.aSet("s", "a", "h", "c", "h", "d", "h")
	set.Bindings[2].Labels = map[string]string{"last": "true"}
	f.add(set)
	f.equal("paged",
		f.kubectl("", "get", "bpod", "--chunk-size=1", "--field-selector=spec.host=NS-h", "-o",
			"jsonpath={.items[*].metadata.name}"), "a c d")
	f.equal("unbound", f.kubectl("", "get", "bpod", "--field-selector=spec.host=", "-o", "name"), "pod.berth.dev/b\n")
	f.equal("labelled", f.kubectl("", "get", "bpod", "-l", "last", "-o", "name"), "pod.berth.dev/d\n")
}
