package scene

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var (
	firstSeed = flag.Uint64("seed", 1, "first seed of the property tests")
	seeds     = flag.Uint64("seeds", 40, "number of seeds of the property tests")
)

func EachSeed(t *testing.T, test func(*testing.T, *rand.Rand)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func Pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func RandomMember(r *rand.Rand, name string) *api.Member {
	return AMember(name, Pick(r, "", "disk=1", "disk=2", "cpu=1 disk=1", "cpu=2"),
		Labelled(Pick(r, "", "os=a", "os=b", "os=a gen=2")),
		Pinned(Pick(r, "", "", "h0", "h1")),
		Starting(Pick(r, api.MemberRunning, api.MemberRunning, api.MemberHibernating, api.MemberInstalling)))
}

func RandomClaim(r *rand.Rand, name string) *api.Claim {
	return AClaim(name, Pick(r, "", "", "disk=1", "disk=2", "cpu=1"),
		Pick(r, Wanting(), Wanting(), Wanting("os=a"), Wanting("gen=2", "os=b")))
}

// Satisfies is the rule of choice, without any index.
func Satisfies(m *api.Member, c *api.Claim, host string) bool {
	free := m.Status.ClaimRef == nil && m.Status.State.Choosable() && m.DeletionTimestamp == nil
	selected := len(c.Spec.Selectors) == 0 || slices.ContainsFunc(c.Spec.Selectors, func(s metav1.LabelSelector) bool {
		return world.Selector(&s).Matches(labels.Set(m.Labels))
	})
	for name, amount := range c.Spec.Requests {
		if amount.Cmp(m.Spec.Capacity[name]) > 0 {
			return false
		}
	}
	return free && selected &&
		(host == "" || m.Spec.Host == "" || m.Spec.Host == host)
}
