package ledger

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/scene"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/storage"
)

// randomRequests makes requests whose answers are put in words that leave out times, tokens and versions.
type randomRequests struct {
	ctx context.Context
	l   *Ledger
	r   *rand.Rand
}

type sendRequest func(dryRun bool) (string, error)

func (q randomRequests) name(prefix string, n int) string { return fmt.Sprint(prefix, q.r.IntN(n)) }

func (q randomRequests) claim(name string) *api.Claim {
	claim := scene.RandomClaim(q.r, name)
	claim.Spec.Priority, claim.Spec.LeaseDuration = q.r.Int32N(3), &metav1.Duration{Duration: time.Hour}
	claim.Spec.WhenEmpty = scene.Pick(q.r, api.WhenEmptyWait, api.WhenEmptyRefuse)
	return claim
}

func describeClaim(claim *api.Claim) string {
	if claim == nil {
		return "none"
	}
	return string(claim.Status.Phase) + " " + claim.Status.Member
}

func (q randomRequests) bindings(count int) sendRequest {
	set := fit.Set{Atomic: count > 1 && q.r.IntN(2) == 0}
	for _, i := range q.r.Perm(6)[:count] {
		set.Requests = append(set.Requests, scene.ARequest(fmt.Sprint("p", i), q.name("h", 2)))
	}
	if (count == 1 || set.Atomic) && q.r.IntN(2) == 0 {
		set.Victims = []fit.Victim{{Namespace: scene.NS, Name: q.name("placed", 4), MayFail: true}}
	}
	return q.bind(set)
}

func (q randomRequests) hold() sendRequest {
	pod := scene.AClusterPod(q.name("real", 4), "cpu=1")
	r := scene.AClusterRequest(pod, "node", func(r *fit.Request) { r.Preconditions.UID = &pod.Pod.UID })
	return q.bind(fit.Set{Requests: []fit.Request{r}, Guard: &fit.Guarded{}})
}

func (q randomRequests) bind(set fit.Set) sendRequest {
	return func(dryRun bool) (string, error) {
		verdicts, err := q.l.Bind(q.ctx, set, dryRun)
		return describe(verdicts, nil), err
	}
}

func (q randomRequests) each() map[string]sendRequest {
	pod := scene.APod(q.name("placed", 4), "cpu=1", func(p *api.Pod) {
		p.Spec.Host, p.Spec.Priority = q.name("h", 3), -1
	})
	member, claim, renewed := scene.RandomMember(q.r, q.name("new", 6)), q.claim(q.name("c", 40)), q.name("c", 40)
	name := q.name("s", 4)
	set := pool.ClaimSet{
		Name: name, Claims: []*api.Claim{q.claim(name + "a"), q.claim(name + "b")}, Refuse: q.r.IntN(2) == 0,
	}
	return map[string]sendRequest{
		"binding": q.bindings(1), "binding set": q.bindings(3), "hold": q.hold(),
		"pod": func(dryRun bool) (string, error) {
			a, err := q.l.CreatePod(q.ctx, pod, dryRun)
			if a.Object == nil {
				return fmt.Sprint(a.Objection), err
			}
			return string(a.Object.Status.Phase) + a.Object.Status.Reason, err
		},
		"member": func(dryRun bool) (string, error) {
			a, err := q.l.CreateMember(q.ctx, member, dryRun)
			if a.Object == nil {
				return fmt.Sprint(a.Objection), err
			}
			return fmt.Sprint(a.Object.Status.ClaimRef), err
		},
		"claim": func(dryRun bool) (string, error) {
			a, err := q.l.CreateClaim(q.ctx, claim, dryRun)
			return fmt.Sprint(a.Objection, a.Causes, describeClaim(a.Object)), err
		},
		"renewal": func(dryRun bool) (string, error) {
			a, err := q.l.Renew(q.ctx, scene.NS, renewed, metav1.Preconditions{}, dryRun)
			return fmt.Sprint(a.Objection, a.Causes), err
		},
		"claim set": func(dryRun bool) (string, error) {
			a, err := q.l.CreateClaimSet(q.ctx, set, dryRun)
			text := fmt.Sprint(a.Objection, a.Causes)
			for _, claim := range a.Claims {
				text += describeClaim(claim)
			}
			return text, err
		},
	}
}

var boundTo = regexp.MustCompile(`Bound (m|new)\d+`)

// No loops run here, so the backlog stays for as long as the requests themselves do not serve it.
func TestPropertyADryRunEndsAndGivesTheRealAnswer(t *testing.T) {
	kinds := []string{"binding", "binding set", "hold", "pod", "member", "claim", "renewal", "claim set"}
	scene.EachSeed(t, func(t *testing.T, r *rand.Rand) {
		s := newStage(t, scene.APool(func(p *api.PoolSpec) { p.MaxPriority = 2 }),
			scene.AHost("h0", "cpu=3"), scene.AHost("h1", "cpu=2"), scene.ANode("node", "cpu=2"))
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		q := randomRequests{ctx, s.replica().ledger, r}
		for i := range 20 {
			claim := scene.RandomClaim(r, fmt.Sprint("c", i))
			claim.Spec.MemberAnnotations = map[string]string{
				api.MemberAnnotationPrefix + "notes": strings.Repeat("x", scene.Pick(r, 1, 60<<10)),
			}
			_, err := q.l.CreateClaim(ctx, claim, false)
			must(t, err)
		}
		for i := range 30 {
			member := scene.RandomMember(r, fmt.Sprint("m", i))
			member.Status.State = member.Spec.InitialState
			s.put(member, scene.APod(fmt.Sprint("p", i), "cpu=1", scene.Pick(r, scene.Using(), scene.Using(q.name("c", 20)))))
		}
		for range 40 {
			kind := scene.Pick(r, kinds...)
			send := q.each()[kind]
			waiting := 0
			before, err := s.backend.Load(ctx, func(c storage.Change) error {
				obj, err := c.Object(ctx)
				if claim, ok := obj.(*api.Claim); ok && claim.Status.Phase == api.ClaimPending {
					waiting++
				}
				return err
			})
			must(t, err)
			dry, err := send(true)
			must(t, err)
			must(t, errorOfLoad(s.backend.Load(ctx, func(c storage.Change) error {
				if c.Revision > before {
					return fmt.Errorf("a dry run of a %s wrote %v", kind, c.Key)
				}
				return nil
			})))
			stored, err := send(false)
			must(t, err)
			if waiting > 16 {
				// Behind its front, a queue does not trade for better members. So what a dry run has moved may stay moved.
				dry, stored = boundTo.ReplaceAllString(dry, "Bound"), boundTo.ReplaceAllString(stored, "Bound")
			}
			expect(t, kind+": "+dry, kind+": "+stored)
		}
	})
}

func errorOfLoad(_ int64, err error) error { return err }
