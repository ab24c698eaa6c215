package cluster_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func evicting(names ...string) func(*api.Binding) {
	return func(b *api.Binding) {
		for _, name := range names {
			b.Victims = append(b.Victims, api.Victim{Name: name})
		}
	}
}

func (s *site) trySet(set *api.BindingSet, edits ...func(*api.BindingSet)) string {
	return outcome(s.berth.BindingSets(s.ns).Create(s.ctx, edited(set, edits), metav1.CreateOptions{}))
}

func TestAVictimIsEvictedOnlyForACommit(t *testing.T) {
	s := parallelGangSite(t)
	node, high := s.addNode("n", "2"), s.addPriority(10)
	s.fill("victim", node)
	s.fill("peer", node, high)
	s.addPod("large", "2", high)
	s.addPod("web", "1", high)
	s.addPod("rival", "1")
	expect(t, "too few victims", outcome(s.tryBind("large", node, evicting("victim"))), "InsufficientResource")
	contains(t, outcome(s.tryBind("large", node, evicting("victim", "peer"))), "VictimNotPreemptible")
	expect(t, "a dry run",
		outcome(s.berth.Bindings(s.ns).Create(s.ctx, aBinding("web", node, evicting("victim", "gone")), dryRun)), "ok")
	expect(t, "the victims so far", s.terminating(), nil)

	result := s.Admin.Exec(t, "", harness.Build(t, "./cmd/kubectl-berth"), "bind", "web", node, "--victim=victim",
		"-n", s.ns)
	expect(t, "the exit code of "+result.Stderr, result.Code, 0)
	s.awaitTerminating("victim")
	expect(t, "the condition", slices.ContainsFunc(s.pod("victim").Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	}), true)
	s.awaitState("web", "Pending Bound WaitingForVictims")
	expect(t, "a repeat", s.bind("web", node, evicting("victim")).Result, api.ResultAlreadyBound)
	s.deletePod("victim")
	expect(t, "a scheduler that saw the room come free", s.coreBind("rival", node), "InsufficientResource")
	s.awaitDelivered("web", node)
}

func TestOneOfTwoPreemptorsWinsAndGivesUpAtItsTimeout(t *testing.T) {
	s := parallelGangSite(t)
	node, high := s.addNode("n", "1"), s.addPriority(10)
	s.fill("victim", node)
	outcomes := make(chan string)
	for name, replica := range map[string]*harness.Berth{"a": s.replicas[0], "b": s.replicas[1]} {
		s.addPod(name, "1", high)
		client, binding := s.as(replica.User), aBinding(name, node, evicting("victim"))
		binding.DeliveryTimeout = &metav1.Duration{Duration: 10 * time.Second}
		go func() { outcomes <- outcome(client.Bindings(s.ns).Create(s.ctx, binding, metav1.CreateOptions{})) }()
	}
	both := slices.Sorted(slices.Values([]string{<-outcomes, <-outcomes}))
	expect(t, "the outcomes "+both[0], []bool{strings.Contains(both[0], "VictimTaken"), both[1] == "ok"},
		[]bool{true, true})
	winner := "a"
	if s.state("a") == noRecord {
		winner = "b"
	}
	s.awaitTerminating("victim")
	s.awaitState(winner, "Released Failed DeliveryTimeout")
	s.addPod("other", "1")
	expect(t, "the room while the victim lasts", s.coreBind("other", node), "InsufficientResource")
	s.deletePod("victim")
	s.awaitFree(node, 1)
	expect(t, "the winner's node", s.pod(winner).Spec.NodeName, "")
}

func TestAnotherReplicaFinishesTheEvictions(t *testing.T) {
	s := gangSite(t)
	node := s.addNode("n", "1")
	s.fill("victim", node)
	s.addPod("web", "1", s.addPriority(10))
	marking := s.proxy.hold(t, http.MethodPatch, s.podPath("victim"))
	s.bind("web", node, evicting("victim"))
	marking.awaitFired(t, 1)
	s.replicas[0].Kill()
	t.Cleanup(func() {
		s.replicas[0].Start(t)
		s.WaitForBerth(t)
	})
	s.berth = s.other
	expect(t, "the victims at the crash", s.terminating(), nil)
	marking.end()
	s.awaitTerminating("victim")
	s.deletePod("victim")
	s.awaitDelivered("web", node)
}

func TestALaggingReplicaEvictsNobodyForAPodThatIsGone(t *testing.T) {
	s := gangSite(t)
	node, high := s.addNode("n", "1"), s.addPriority(10)
	s.addPod("web", "1", high)
	s.addPod("victim", "1")
	s.bind("victim", node)
	s.awaitDelivered("victim", node)
	// A record follows its pod by the watch, so a replica that shows this phase has the earlier pod in its cache too.
	s.patchPod("victim", `{"status":{"phase":"Running"}}`, "status")
	s.awaitState("victim", "Delivered Running Synced")
	s.proxy.freeze(t, "pods")
	s.deletePod("web")
	for _, berth := range s.replicas {
		_, err := s.as(berth.User).Bindings(s.ns).Create(s.ctx, aBinding("web", node, evicting("victim")),
			metav1.CreateOptions{})
		expect(t, "the outcome", outcome(0, err), "NotFound")
	}
}

func TestVictimsNeedTheRightToDelete(t *testing.T) {
	s := parallelGangSite(t)
	node := s.addNode("n", "1")
	s.fill("victim", node)
	s.addPod("web", "1", s.addPriority(10))
	s.Admin.Kubectl(t, "create", "rolebinding", "binder", "-n", s.ns, "--clusterrole=berth:scheduler", "--user="+s.ns)
	s.Admin.Kubectl(t, "create", "role", "bind", "-n", s.ns, "--verb=create", "--resource=pods/binding")
	s.Admin.Kubectl(t, "create", "rolebinding", "bind", "-n", s.ns, "--role=bind", "--user="+s.ns)
	bindings := s.as(s.User(t, s.ns)).Bindings(s.ns)
	eventually(t, "the right to bind", func() string {
		return outcome(bindings.Create(s.ctx, aBinding("web", node), dryRun))
	}, "InsufficientResource")
	_, err := bindings.Create(s.ctx, aBinding("web", node, evicting("victim")), metav1.CreateOptions{})
	expect(t, "the outcome", outcome(0, err), "Forbidden")
	contains(t, err.Error(), "delete")
	expect(t, "the record", s.state("web"), noRecord)
}

func TestBerthSaysThatItMayNotPreempt(t *testing.T) {
	s := parallelSite(t)
	node := s.addNode("n", "1")
	s.addPod("victim", "1")
	s.bindAround("victim", node)
	s.addPod("web", "1", s.addPriority(10))
	_, err := s.tryBind("web", node, evicting("victim"))
	expect(t, "the outcome", outcome(0, err), "Forbidden")
	contains(t, err.Error(), "artifacts/preemption")

	s.patchPod("victim", `{"status":{"phase":"Succeeded"}}`, "status")
	expect(t, "the outcome once the victim has finished", outcome(s.tryBind("web", node, evicting("victim"))), "ok")
}

func TestNoPodOfASetStartsBeforeAllItsVolumesAreReady(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	node := s.addNode("n", "2")
	s.addPod("plain", "1")
	s.addUser("mounting", dynamic)
	eventually(t, "the set", func() string {
		return s.trySet(aSet(api.ModeAtomic, "plain", node, "mounting", node))
	}, "ok")
	s.awaitState("mounting", waiting)
	expect(t, "its peer", s.state("plain")+s.pod("plain").Spec.NodeName, "Pending Bound WaitingForGang")
	s.provision("mounting")
	s.awaitDelivered("plain", node)
	s.awaitDelivered("mounting", node)
}

func TestACordonBehindTheBarrierBreaksTheWholeGang(t *testing.T) {
	s := parallelSite(t)
	s.addClasses()
	node, other := s.addNode("n", "1"), s.addNode("other", "1")
	s.addPod("plain", "1")
	s.addUser("mounting", dynamic)
	eventually(t, "the set", func() string {
		return s.trySet(aSet(api.ModeAtomic, "plain", other, "mounting", node))
	}, "ok")
	s.awaitState("plain", "Pending Bound WaitingForGang")
	s.patchNode(other, `{"spec":{"unschedulable":true}}`)
	s.awaitState("plain", "Released Failed HostChanged")
	s.awaitState("mounting", "Released Failed GangBroken")
}

func TestABindingIsNotDeliveredToAnotherNodeOfTheSameName(t *testing.T) {
	s := gangSite(t)
	node := s.addNode("n", "1")
	s.fill("victim", node)
	s.addPod("web", "1", s.addPriority(10))
	s.bind("web", node, func(b *api.Binding) { b.Victims = []api.Victim{{Name: "victim"}} })
	s.awaitTerminating("victim")
	func() {
		for _, replica := range s.replicas {
			replica.Pause()
			defer replica.Resume()
		}
		harness.Must(t, s.core.Nodes().Delete(s.ctx, node, metav1.DeleteOptions{}))
		s.addNode("n", "1")
		s.deletePod("victim")
	}()
	s.awaitState("web", "Released Failed HostChanged")
}

// protectKept denies one step of an eviction of the pod "kept", which must exist: DELETE or UPDATE.
func (s *site) protectKept(operation string) {
	s.t.Helper()
	resource, pods := map[string]string{"DELETE": "pods", "UPDATE": "pods/status"}[operation], s.core.Pods(s.ns)
	s.apply(strings.Replace(policy("", resource, "oldObject.metadata.name != 'kept'"), "CREATE", operation, 1))
	eventually(s.t, "the policy to deny", func() bool {
		_, err := pods.Patch(s.ctx, "kept", types.MergePatchType, []byte("{}"),
			metav1.PatchOptions{DryRun: dryRun.DryRun}, "status")
		return err != nil || pods.Delete(s.ctx, "kept", metav1.DeleteOptions{DryRun: dryRun.DryRun}) != nil
	}, true)
}

func TestPreflightSparesAllVictimsIfOneMayNotBeEvicted(t *testing.T) {
	t.Parallel()
	for _, operation := range []string{"DELETE", "UPDATE"} {
		t.Run(operation, func(t *testing.T) {
			s := parallelGangSite(t)
			node := s.addNode("n", "2")
			s.fill("victim", node)
			s.fill("kept", node)
			s.addPod("web", "2", s.addPriority(10))
			s.protectKept(operation)
			try := func() string {
				return s.trySet(aSet(api.ModeAtomic, "web", node), func(set *api.BindingSet) {
					set.Preflight, set.Victims = true, []api.Victim{{Name: "victim"}, {Name: "kept"}}
				})
			}
			expect(t, "the outcome", try(), "DeliveryRefused")
			expect(t, "the victims", s.terminating(), nil)
			expect(t, "the conditions of the other victim", s.pod("victim").Status.Conditions, nil)

			if operation == "DELETE" {
				s.patchPod("kept", `{"status":{"phase":"Succeeded"}}`, "status")
				eventually(t, "the outcome once it need not be deleted", try, "ok")
			}
		})
	}
}

func TestPreflightAndWhenBroken(t *testing.T) {
	s := parallelGangSite(t)
	node := s.addNode("n", "2")
	s.addPod("allowed", "1")
	s.addPod("denied", "1")
	s.denyBindings()
	pair := func() *api.BindingSet { return aSet(api.ModeAtomic, "allowed", node, "denied", node) }
	preflight := func(set *api.BindingSet) { set.Preflight = true }
	expect(t, "with preflight", s.trySet(pair(), preflight), "DeliveryRefused")
	expect(t, "its dry run",
		outcome(s.berth.BindingSets(s.ns).Create(s.ctx, edited(pair(), []func(*api.BindingSet){preflight}),
			dryRun)), "DeliveryRefused")
	expect(t, "the record", s.state("allowed"), noRecord)

	// The denial must come after the other pod's delivery, or that one would merely be withdrawn.
	late := s.proxy.hold(t, http.MethodPost, s.podPath("denied"))
	expect(t, "without", s.trySet(pair(), func(set *api.BindingSet) { set.WhenBroken = api.WhenBrokenDelete }), "ok")
	s.awaitDelivered("allowed", node)
	late.end()
	s.awaitTerminating("allowed")
}
