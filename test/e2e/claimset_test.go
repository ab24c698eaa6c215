package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// aClaimSet has one claim, named after the set and its position, on each of the pools.
func aClaimSet(name string, pools ...string) *api.ClaimSet {
	set := &api.ClaimSet{ObjectMeta: named(name)}
	for i, pool := range pools {
		set.Claims = append(set.Claims,
			api.ClaimSetEntry{ObjectMeta: named(fmt.Sprint(name, "-", i)), Spec: api.ClaimSpec{Pool: pool}})
	}
	return set
}

// addPhones adds a second pool with one member, and returns its name.
func (f *fixture) addPhones() string {
	f.t.Helper()
	name, phone := f.own("phones"), f.aMember("phone")
	phone.Spec.Pool = name
	f.must(f.Pools().Create(f.ctx, &api.Pool{
		ObjectMeta: named(name), Spec: api.PoolSpec{Namespaces: []string{f.ns}, ReclaimPolicy: api.ReclaimReuse},
	}, create))
	f.add(phone)
	return name
}

func (f *fixture) awaitPhase(claim string, want api.ClaimPhase) {
	f.t.Helper()
	f.await("claim "+claim, want, func() any { return f.claim(claim).Status.Phase })
}

func TestAClaimSetFromCreationToRelease(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{ReclaimPolicy: api.ReclaimReuse})
	f.add(f.aMember("m"))
	phones := f.addPhones()
	send := func(set *api.ClaimSet, options metav1.CreateOptions) (got []string) {
		reply, err := f.via(1).ClaimSets(f.ns).Create(f.ctx, set, options)
		harness.Must(t, err)
		for _, entry := range reply.Claims {
			got = append(got, strings.TrimSpace(entry.Status.ClaimSet+" "+string(entry.Status.Phase)+" "+entry.Status.Member))
		}
		return got
	}
	for _, options := range []metav1.CreateOptions{dryRun, create, create} {
		f.equal("reply", send(aClaimSet("a", f.ns, phones), options),
			[]string{f.expand("a Bound NS-m"), f.expand("a Bound NS-phone")})
	}
	user := f.claim("a-0").Status.RequestedBy
	f.equal("user", []any{user != "", f.member("m").Status.History[0].User}, []any{true, user})

	f.kubectl("", "delete", "bclaim", "a-0")
	refusing := aClaimSet("b", f.ns, phones)
	refusing.WhenEmpty = api.WhenEmptyRefuse
	f.equal("causes", causes(errorOf(f.ClaimSets(f.ns).Create(f.ctx, refusing, create))),
		[]string{"claims[1] NoMemberAvailable"})
	f.equal("reply", send(aClaimSet("b", f.ns, phones), create), []string{"b Pending", "b Pending"})
	f.add(f.aClaim("later"))
	why, err := f.Claims(f.ns).Why(f.ctx, "later", get)
	harness.Must(t, err)
	f.equal("position", why.Position, int32(2))
	f.contains(f.kubectl("", "get", "--raw", "/apis/berth.dev/v1alpha1/namespaces/NS/claims/b-0/why"),
		`"kind":"Explanation"`, "WaitingForClaimSet")
	f.expect(f.send("GET", "namespaces/NS/claims/none/why", "", ""), 404)

	f.kubectl("", "delete", "bclaim", "a-1")
	f.awaitPhase("b-0", api.ClaimBound)
	f.equal("one commit", f.claim("b-1").Status.FencingToken, f.claim("b-0").Status.FencingToken)
	f.contains(f.kubectl("", "get", "bclaim", "-o", "wide", "--field-selector=status.claimSet=b"), "PRIORITY", user, "b-1")

	send(aClaimSet("c", f.ns, phones), create)
	f.kubectl("", "delete", "bclaim", "c-0")
	f.awaitPhase("c-1", api.ClaimExpired)
}

func TestABadClaimSetNamesItsEntryAndStoresNothing(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{MaxPriority: 1})
	f.kubectl(`{apiVersion: berth.dev/v1alpha1, kind: Pool, metadata: {name: NS-late},
  spec: {namespaces: [NS], bindingMode: WaitForHost}}`, "create", "-f", "-")
	f.add(f.aClaim("taken"))
	for entry, want := range map[string]struct {
		code int
		text string
	}{
		`{metadata: {name: a}, spec: {pool: NS}}`:                 {422, "claims[1].metadata.name"},
		`{metadata: {name: B}, spec: {pool: NS}}`:                 {422, "claims[1].metadata.name"},
		`{metadata: {name: b}, spec: {pool: NS, lifetime: -1s}}`:  {422, "claims[1].spec.lifetime"},
		`{metadata: {name: b}, spec: {pool: NS, lifetime: soon}}`: {422, "claims[1].spec.lifetime"},
		`{metadata: {name: b}, spec: {pool: NS-none}}`:            {422, "claims[1].spec.pool"},
		`{metadata: {name: b}, spec: {pool: NS-late}}`:            {422, "claims[1].spec.pool"},
		`{metadata: {name: b}, spec: {pool: NS, priority: 2}}`:    {403, "claims[1].spec.priority"},
		`{metadata: {name: taken}, spec: {pool: NS}}`:             {409, "already exists"},
	} {
		f.expect(f.send("POST", "namespaces/NS/claimsets", plainYAML,
			`{metadata: {name: s}, claims: [{metadata: {name: a}, spec: {pool: NS}}, `+entry+`]}`), want.code, want.text)
	}
	f.equal("claims", f.kubectl("", "get", "bclaim", "-o", "name"), "claim.berth.dev/taken\n")
}

func TestSetsRacedThroughTwoReplicasAllRun(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{ReclaimPolicy: api.ReclaimReuse})
	f.add(f.aMember("m"), f.aMember("n"))
	phones := f.addPhones()
	var inUse sync.Map
	f.each(18, func(i int) error {
		claims := f.via(i).Claims(f.ns)
		set := aClaimSet(fmt.Sprint("s", i), [][]string{{f.ns, phones}, {phones, f.ns}, {f.ns, f.ns}}[i%3]...)
		if _, err := f.via(i).ClaimSets(f.ns).Create(f.ctx, set, create); err != nil {
			return err
		}
		watch, err := claims.Watch(f.ctx, metav1.ListOptions{FieldSelector: "status.phase=Bound,status.claimSet=" + set.Name})
		if err != nil {
			return err
		}
		defer watch.Stop()
		var held []*api.Claim
		for range set.Claims {
			claim, ok := (<-watch.ResultChan()).Object.(*api.Claim)
			if !ok {
				return fmt.Errorf("set %s was never served", set.Name)
			}
			if other, taken := inUse.LoadOrStore(claim.Status.Member, claim.Name); taken {
				return fmt.Errorf("%s and %s share a member", other, claim.Name)
			}
			held = append(held, claim)
		}
		for _, claim := range held {
			inUse.Delete(claim.Status.Member)
			if err := claims.Delete(f.ctx, claim.Name, metav1.DeleteOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestASetTooLargeForEtcdDoesNotStopItsPool(t *testing.T) {
	etcd := harness.StartEtcd(t, harness.EtcdOptions{DefaultLimits: true})
	f := newFixture(t, harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}))
	f.addPool(api.PoolSpec{})
	f.each(api.MaxClaimSetSize-1, func(i int) error { return f.tryAdd(f.aMember(fmt.Sprint(i))) })
	f.must(f.ClaimSets(f.ns).Create(f.ctx, aClaimSet("s", slices.Repeat([]string{f.ns}, api.MaxClaimSetSize)...), create))
	f.add(f.aMember("last"), f.aClaim("later"))
	f.awaitPhase("later", api.ClaimBound)
	f.contains(meta.FindStatusCondition(f.claim("s-0").Status.Conditions, api.ConditionAssigned).Message, "--max-txn-ops")
	f.await("the set to expire", int32(0), func() any { return f.poolStatus().Waiting })
}
