package e2e_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// assignment sums up claim c and member m.
func (f *fixture) assignment() any {
	claimPart, memberPart := "no claim", "no member"
	if claim, err := f.Claims(f.ns).Get(f.ctx, "c", get); err == nil {
		claimPart = fmt.Sprintf("%s %s", claim.Status.Phase, claim.Status.Member)
	}
	if member, err := f.Members().Get(f.ctx, f.own("m"), get); err == nil && member.Status.ClaimRef != nil {
		memberPart = "held by " + member.Status.ClaimRef.Name
	} else if err == nil {
		memberPart = string(member.Status.State)
	}
	return claimPart + ", " + memberPart
}

func TestCorruptionInEtcdIsRepaired(t *testing.T) {
	inClaim := func(edit func(*api.Claim)) func(*fixture) {
		return func(f *fixture) { editInEtcd(f, "claims/NS/c", edit) }
	}
	inMember := func(edit func(*api.Member)) func(*fixture) {
		return func(f *fixture) { editInEtcd(f, "members/NS-m", edit) }
	}
	const intact = "Bound NS-m, held by c"
	for name, c := range map[string]struct {
		corrupt func(*fixture)
		want    string
	}{
		"the claim forgets its member": {
			inClaim(func(c *api.Claim) { c.Status = api.ClaimStatus{Phase: api.ClaimPending} }), intact,
		},
		"the claim names another member": {inClaim(func(c *api.Claim) { c.Status.Member = "other" }), intact},
		"the claim has another token":    {inClaim(func(c *api.Claim) { c.Status.FencingToken++ }), intact},
		"the claim is gone":              {func(f *fixture) { f.deleteInEtcd("claims/NS/c") }, "no claim, Dirty"},
		"the member is gone":             {func(f *fixture) { f.deleteInEtcd("members/NS-m") }, "Lost NS-m, no member"},
		"the member forgets its claim":   {inMember(func(m *api.Member) { m.Status.ClaimRef = nil }), "Lost NS-m, Dirty"},
		"the member names another claim": {
			inMember(func(m *api.Member) { m.Status.ClaimRef.UID = "other" }), "Lost NS-m, Dirty",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.addPool(api.PoolSpec{})
			f.add(f.aMember("m"), f.aClaim("c"))
			c.corrupt(f)
			events := kubernetes.NewForConfigOrDie(f.servers[0].Config).CoreV1().Events(metav1.NamespaceAll)
			f.await("an event about the repair", true, func() any {
				list, err := events.List(f.ctx, metav1.ListOptions{FieldSelector: "reason=Repaired"})
				harness.Must(t, err)
				for _, event := range list.Items {
					if event.Namespace == f.ns || event.InvolvedObject.Name == f.own("m") {
						return true
					}
				}
				return false
			})
			f.await("the repair", f.expand(c.want), f.assignment)
			if c.want == intact {
				f.equal("token", f.claim("c").Status.FencingToken, f.member("m").Status.FencingToken)
			}
		})
	}
}
