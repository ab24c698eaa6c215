package e2e_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// holdings maps each Bound claim to its member, once as the claims tell it and once as the members do.
func (f *fixture) holdings() (byClaims, byMembers map[string]string) {
	f.t.Helper()
	claims, err := f.Claims(f.ns).List(f.ctx, metav1.ListOptions{FieldSelector: "status.phase=Bound"})
	harness.Must(f.t, err)
	members, err := f.Members().List(f.ctx, metav1.ListOptions{FieldSelector: "spec.pool=" + f.ns})
	harness.Must(f.t, err)
	byClaims, byMembers = map[string]string{}, map[string]string{}
	for _, claim := range claims.Items {
		byClaims[claim.Name] = claim.Status.Member
	}
	for _, member := range members.Items {
		if ref := member.Status.ClaimRef; ref != nil {
			byMembers[ref.Name] += member.Name
		}
	}
	return byClaims, byMembers
}

func TestClaimsRacedThroughTwoReplicasShareNoMember(t *testing.T) {
	f := newFixture(t)
	const members, claims = 40, 120
	f.addPool(api.PoolSpec{ReclaimPolicy: api.ReclaimReuse})
	f.each(members, func(i int) error { return f.tryAdd(f.aMember(fmt.Sprint(i))) })
	replies := make([]*api.Claim, claims)
	f.each(claims, func(i int) (err error) {
		replies[i], err = f.via(i).Claims(f.ns).Create(f.ctx, f.aClaim(fmt.Sprint("c", i)), create)
		return err
	})
	var winners []string
	told := map[string]string{}
	for _, claim := range replies {
		if claim.Status.Phase == api.ClaimBound {
			winners, told[claim.Name] = append(winners, claim.Name), claim.Status.Member
		}
	}
	byClaims, byMembers := f.holdings()
	f.equal("winners", len(winners), members)
	f.equal("claims", byClaims, told)
	f.equal("members", byMembers, told)

	f.each(members, func(i int) error { return f.via(i).Claims(f.ns).Delete(f.ctx, winners[i], metav1.DeleteOptions{}) })
	f.await("every member to pass to a waiting claim", members, func() any {
		byClaims, _ = f.holdings()
		for _, winner := range winners {
			delete(byClaims, winner)
		}
		return len(byClaims)
	})
	_, byMembers = f.holdings()
	f.equal("members afterwards", byMembers, byClaims)
}

func TestTheQueueKeepsItsOrderOverARestart(t *testing.T) {
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	f := newFixture(t, harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}),
		harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}))
	f.addPool(api.PoolSpec{})
	choosy := f.aClaim("choosy")
	choosy.Spec.Selectors = []metav1.LabelSelector{{MatchLabels: map[string]string{"os": "none"}}}
	f.add(choosy)
	// The names sort against the order of arrival, and the claims are made within a second.
	const claims = 8
	for i := range claims {
		f.must(f.via(i).Claims(f.ns).Create(f.ctx, f.aClaim(fmt.Sprint("c", claims-i)), create))
	}
	for _, server := range f.servers {
		server.Kill()
	}
	for _, server := range f.servers {
		server.Start(t)
	}
	f.add(f.aClaim("a-latecomer"))
	for i := range claims {
		member, err := f.via(i+1).Members().Create(f.ctx, f.aMember(fmt.Sprint(i)), create)
		harness.Must(t, err)
		f.await("member "+member.Name+" to be taken", member.Name, func() any {
			return f.claim(fmt.Sprint("c", claims-i)).Status.Member
		})
	}
	f.equal("the latecomer", f.claim("a-latecomer").Status.Phase, api.ClaimPending)
}

func TestCreatingAClaim(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	f.add(f.aMember("m"))
	rehearsed, err := f.Claims(f.ns).Create(f.ctx, f.aClaim("c"), dryRun)
	harness.Must(t, err)
	f.equal("dry run", []any{rehearsed.Status.Member, f.member("m").Status.ClaimRef == nil}, []any{f.own("m"), true})

	generated := f.aClaim("")
	generated.GenerateName = "job-"
	claim, err := f.Claims(f.ns).Create(f.ctx, generated, create)
	harness.Must(t, err)
	f.equal("reply", claim, f.claim(claim.Name))
	f.equal("name and member", []any{strings.HasPrefix(claim.Name, "job-"), claim.Status.Member}, []any{true, f.own("m")})
	f.equal("a second create exists", apierrors.IsAlreadyExists(f.tryAdd(f.aClaim(claim.Name))), true)

	impatient := f.aClaim("impatient")
	impatient.Spec.WhenEmpty = api.WhenEmptyRefuse
	f.equal("causes", causes(f.tryAdd(impatient)), []string{"NoMemberAvailable"})
	f.expect(f.send("GET", "namespaces/NS/claims/impatient", "", ""), 404)
}

func TestALeaseIsRenewedAndExpires(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	long, short := f.aClaim("long"), f.aClaim("short")
	long.Spec.LeaseDuration, short.Spec.LeaseDuration = &metav1.Duration{
		Duration: time.Hour,
	}, &metav1.Duration{Duration: time.Second}
	f.add(f.aMember("a"), f.aMember("b"), long, short)
	long = f.claim("long")
	renew := func(name string, preconditions *metav1.Preconditions) (*api.ClaimRenewal, error) {
		return f.via(1).Claims(f.ns).Renew(f.ctx, name, &api.ClaimRenewal{Preconditions: preconditions}, create)
	}
	f.await("the short lease to end", api.ClaimExpired, func() any { return f.claim("short").Status.Phase })
	f.equal("row", strings.Fields(f.kubectl("", "get", "bclaim/short", "--no-headers"))[2:6],
		[]string{"Expired", "<none>", "False", "<none>"})
	f.equal("released member", f.member("b").Status.State, api.MemberDirty)
	f.equal("expired", causes(errorOf(renew("short", nil))), []string{"ClaimUnusable"})
	f.equal("other uid", causes(errorOf(renew("long", metav1.NewUIDPreconditions("other")))),
		[]string{"PreconditionFailed"})

	renewal, err := renew("long", &metav1.Preconditions{UID: &long.UID})
	harness.Must(t, err)
	f.equal("expiry", renewal.Status.ExpiresAt, f.claim("long").Status.ExpiresAt)
	f.equal("expiry moved on", renewal.Status.ExpiresAt.After(long.Status.ExpiresAt.Time), true)
}

func TestALateReportCannotHandOnADirtyMember(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	f.add(f.aMember("m"), f.aClaim("first"), f.aClaim("second"))
	token := f.claim("first").Status.FencingToken
	f.kubectl("", "delete", "bclaim", "first")
	dirty := f.member("m")
	report := func(status string, args ...any) reply {
		return f.send("PATCH", "members/NS-m/status", mergePatch, `{"status":`+fmt.Sprintf(status, args...)+`}`)
	}
	f.expect(report(`{"state":"Running"}`), 422, "status.state", "cleanedToken")
	f.expect(report(`{"state":"Running","cleanedToken":%d}`, token+1), 422, "status.cleanedToken")
	f.expect(report(`{"state":"Cleaning"}`), 200)
	f.equal("stateTime moved on", f.member("m").Status.StateTime.After(dirty.Status.StateTime.Time), true)
	f.expect(report(`{"state":"Running","cleanedToken":%d}`, token), 200)
	f.await("the next claim to get a greater token", true, func() any {
		return f.claim("second").Status.FencingToken > token
	})
}

func TestAPodWhoseClaimFitsButWhoseCPUDoesNotChangesNeither(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{BindingMode: api.BindWaitForHost})
	f.add(f.aMember("m"), f.aClaim("data"), f.aHost("small", "1"), f.aHost("large", "2"), aPod("p", "2", "data"))
	versions := func() []string {
		return []string{f.pod("p").ResourceVersion, f.claim("data").ResourceVersion, f.member("m").ResourceVersion}
	}
	before := versions()
	f.equal("causes", causes(f.tryAdd(f.aBinding("p", "small"))), []string{"InsufficientResource"})
	f.equal("versions", versions(), before)

	reply, err := f.Bindings(f.ns).Create(f.ctx, f.aBinding("p", "large"), create)
	harness.Must(t, err)
	f.equal("claims served", reply.Status.StaticBindings, []api.ClaimBinding{{Claim: "data", Member: f.own("m")}})
}

func TestDeletingANamespacesClaimsFreesTheirMembers(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{ReclaimPolicy: api.ReclaimReuse})
	f.each(10, func(i int) error { return f.tryAdd(f.aMember(fmt.Sprint(i))) })
	f.each(15, func(i int) error { return f.tryAdd(f.aClaim(fmt.Sprint("c", i))) })
	harness.Must(t, f.Claims(f.ns).DeleteCollection(f.ctx, metav1.DeleteOptions{}, all))
	f.await("the pool's counts", "10 0 0", func() any {
		return f.kubectl("", "get", "bpool/NS", "-o", "jsonpath={.status.ready} {.status.claimed} {.status.waiting}")
	})
	f.await("the claims to go", "", func() any { return f.kubectl("", "get", "bclaim", "-o", "name") })
}

func TestACreatedClaimHasItsManagedFields(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	const claim = `{"apiVersion":"berth.dev/v1alpha1","kind":"Claim","metadata":{"name":"c","labels":{"team":"TEAM"},` +
		`"finalizers":["a/b","a/b"]},` +
		`"spec":{"pool":"NS","requests":{"storage":"1Gi"},"selectors":[{"matchLabels":{"os":"linux"}}]},` +
		`"status":{"phase":"Bound"}}`
	const owned = `"fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"a/b\"":{}},"f:labels":{".":{},"f:team":{}}},` +
		`"f:spec":{"f:pool":{},"f:requests":{".":{},"f:storage":{}},"f:selectors":{},"f:whenEmpty":{}}}`
	f.expect(f.send("POST", "namespaces/NS/claims?fieldManager=maker", plainJSON, claim), 201, `"manager":"maker"`, owned)
	other := `{"apiVersion":"berth.dev/v1alpha1","kind":"Claim","metadata":{"name":"c","labels":{"team":"other"}}}`
	f.expect(f.send("PATCH", "namespaces/NS/claims/c?fieldManager=rival", apply, other), 409, `conflict with \"maker\"`)
}

func TestADryRunGivesNoDetailsAndNoToken(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	member := f.aMember("m")
	member.Spec.Details = map[string]string{"password": "secret"}
	f.add(member)
	claim := `{apiVersion: berth.dev/v1alpha1, kind: Claim, metadata: {name: c}, spec: {pool: NS}}`
	set := `{apiVersion: berth.dev/v1alpha1, kind: ClaimSet, metadata: {name: s},
		claims: [{metadata: {name: c}, spec: {pool: NS}}]}`
	for _, manifest := range []string{claim, set} {
		for _, verb := range [][]string{{"create"}, {"apply", "--server-side"}} {
			if manifest == set && verb[0] == "apply" {
				continue
			}
			reply := f.kubectl("---\n"+manifest, append(verb, "--dry-run=server", "-o", "yaml", "-f", "-")...)
			f.contains(reply, "phase: Bound")
			f.equal("what it gives away", regexp.MustCompile(`secret|fencingToken: \d+`).FindString(reply), "")
		}
	}
	f.contains(f.kubectl("---\n"+claim, "create", "-o", "yaml", "-f", "-"), "password: secret", "fencingToken: ")
}
