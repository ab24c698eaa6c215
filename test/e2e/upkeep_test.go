package e2e_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func (f *fixture) reportStatus(member, status string) reply {
	f.t.Helper()
	return f.send("PATCH", "members/"+member+"/status", mergePatch, `{"status":{`+status+`}}`)
}

func TestADryRunBehindABacklogEnds(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	f.each(20, func(i int) error {
		claim := f.aClaim(fmt.Sprint("c", i))
		claim.Spec.MemberAnnotations = map[string]string{"claim.berth.dev/notes": strings.Repeat("x", 60<<10)}
		return f.tryAdd(claim)
	})
	f.expect(f.send("PATCH", "pools/NS", mergePatch, `{"spec":{"namespaces":["other"]}}`), 200)
	f.each(20, func(i int) error { return f.tryAdd(f.aMember(fmt.Sprint(i))) })
	f.must(f.Pools().Patch(f.ctx, f.ns, mergePatch, []byte(`{"spec":{"namespaces":["*"]}}`), metav1.PatchOptions{}))
	ctx, cancel := context.WithTimeout(f.ctx, harness.Patience)
	defer cancel()
	claim, err := f.Claims(f.ns).Create(ctx, f.aClaim("dry"), dryRun)
	harness.Must(t, err)
	f.equal("phase", claim.Status.Phase, api.ClaimPending)
}

func TestReleaseLeavesABrokenMemberBroken(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	f.add(f.aMember("m"), f.aClaim("c"))
	f.expect(f.reportStatus("NS-m", `"state":"Broken"`), 200)
	f.kubectl("", "delete", "bclaim", "c")
	f.equal("state", f.member("m").Status.State, api.MemberBroken)

	f.expect(f.reportStatus("NS-m", `"reason":"NoPower","message":"it smokes"`), 200)
	status := f.member("m").Status
	f.equal("status", []any{status.State, status.Reason, status.Message}, []any{api.MemberBroken, "NoPower", "it smokes"})
	f.expect(f.reportStatus("NS-m", `"history":[{"claim":"forged"}]`), 422, "status.history")
	f.expect(f.reportStatus("NS-m", `"state":"Dirty"`), 200)
	f.equal("words", f.member("m").Status.Reason+f.member("m").Status.Message, "")
}

func TestALateReportCannotHandOnAMemberThatTimedOut(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	f.add(f.aMember("m"), f.aClaim("first"), f.aClaim("next"))
	f.kubectl("", "delete", "bclaim", "first")
	cleaned := func() string {
		return fmt.Sprintf(`"state":"Running","cleanedToken":%d`, f.member("m").Status.FencingToken)
	}
	late := cleaned()
	f.expect(f.reportStatus("NS-m", `"state":"Cleaning"`), 200)
	f.expect(f.send("PATCH", "pools/NS", mergePatch, `{"spec":{"timeouts":{"Cleaning":"soon"}}}`), 422, "spec.timeouts")
	f.expect(f.send("PATCH", "pools/NS", mergePatch, `{"spec":{"timeouts":{"Cleaning":"100ms"}}}`), 200)
	f.await("the timeout", api.ReasonTimedOut, func() any { return f.member("m").Status.Reason })
	f.expect(f.reportStatus("NS-m", late), 422, "timed out")
	f.expect(f.reportStatus("NS-m", cleaned()), 422, "timed out")

	f.expect(f.send("PATCH", "pools/NS", mergePatch, `{"spec":{"timeouts":null}}`), 200)
	f.expect(f.reportStatus("NS-m", `"state":"Cleaning"`), 200)
	f.expect(f.reportStatus("NS-m", late), 422, "status.cleanedToken")
	f.expect(f.reportStatus("NS-m", cleaned()), 200)
	f.awaitPhase("next", api.ClaimBound)
}

func TestAStalledPoolSaysSoAndHeals(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{
		Size: new(int32(0)), MaxSize: new(int32(1)), DeleteClaimsAfter: &metav1.Duration{Duration: time.Millisecond},
		Template: api.MemberTemplate{Finalizers: []string{"example.com/teardown"}},
	})
	f.add(f.aClaim("job"))
	members := func(path string) string {
		return f.kubectl("", "get", "bmember", "--field-selector=spec.pool=NS", "-o", "jsonpath={.items[*]"+path+"}")
	}
	awaitMetric := func(series string, want float64) {
		f.await(series, want, func() any { return f.servers[1].Metrics(t)[f.expand(series)] })
	}
	f.await("a member", "Installing", func() any { return members(".status.state") })
	first := members(".metadata.name")
	f.expect(f.reportStatus(first, `"state":"Broken"`), 200)
	f.kubectl("", "wait", "bpool/NS", "--for=condition=Stalled", "--timeout=100s")
	f.contains(f.kubectl("", "get", "bpool", "NS", "-o", "wide"), "MaxSizeReached")
	awaitMetric(`berth_pool_stalled{pool="NS"}`, 1)
	awaitMetric(`berth_pool_members{pool="NS",state="Broken"}`, 1)
	awaitMetric(`berth_pool_waiting_claims{pool="NS"}`, 1)
	f.equal("oldest wait", f.servers[1].Metrics(t)[f.expand(`berth_pool_oldest_wait_seconds{pool="NS"}`)] > 0, true)

	f.expect(f.send("PATCH", "pools/NS", mergePatch, `{"spec":{"deleteBrokenAfter":"1ms"}}`), 200)
	f.await("the deletion", `["example.com/teardown"]`, func() any { return members(".metadata.finalizers") })
	f.expect(f.send("PATCH", "members/"+first, mergePatch, `{"metadata":{"finalizers":null}}`), 200)
	f.await("another member", "Installing", func() any { return members(".status.state") })
	f.expect(f.reportStatus(members(".metadata.name"), `"state":"Running"`), 200)
	awaitMetric(`berth_pool_time_to_bind_seconds_count{pool="NS"}`, 1)
	f.equal("stalled", meta.IsStatusConditionFalse(f.poolStatus().Conditions, api.ConditionStalled), true)

	f.expect(f.send("PATCH", "pools/NS", mergePatch, `{"spec":{"maxLifetime":"1s"}}`), 200)
	f.await("the claim to go", 404, func() any { return f.send("GET", "namespaces/NS/claims/job", "", "").code })
}
