package pool

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Explain says why a claim waits, or returns nil if there is no such claim. Its messages are for the claim's tenant,
// so only Holders and Ahead name a claim or a namespace of others.
func Explain(tx *world.Tx, key world.Key) *api.Explanation {
	claim := tx.Claim(key)
	if claim == nil {
		return nil
	}
	e := &api.Explanation{}
	e.Namespace, e.Name, e.UID = claim.Namespace, claim.Name, claim.UID
	switch w := waiterOf(tx.World, claim); {
	case claim.Status.Phase == api.ClaimBound:
		e.Summary = fmt.Sprintf("the claim holds member %q", claim.Status.Member)
	case claim.Status.Phase != api.ClaimPending:
		e.Summary = "the claim is " + string(claim.Status.Phase)
		if assigned := meta.FindStatusCondition(claim.Status.Conditions, api.ConditionAssigned); assigned != nil {
			e.Summary += ": " + assigned.Message
		}
	case !waits(claim) || w.shape == nil:
		e.Summary = "the claim is ending"
	case caughtUp(tx, claim.Spec.Pool):
		explainWait(tx, e, claim, w)
	}
	return e
}

func explainWait(tx *world.Tx, e *api.Explanation, claim *api.Claim, w *waiter) {
	add := func(reason string, count int, mayPass bool, message string) {
		e.Causes = append(e.Causes,
			api.ExplainedCause{Reason: reason, Count: int32(count), MayPass: mayPass, Examples: []string{message}})
	}
	pool, x := tx.Pool(claim.Spec.Pool), indexOf(tx.World, claim.Spec.Pool)
	at := w.places[slices.IndexFunc(w.places, func(p *place) bool { return p.need.x == x })]
	own, wanted := at.need, at.need.asks[slices.Index(at.claims(), claim)].want
	var lacks bool
	var others []string
	for _, p := range w.places {
		for _, other := range p.lacking(tx) {
			if lacks = lacks || other == claim; other != claim {
				others = append(others, other.Name)
			}
		}
	}
	switch why := waitingFor(claim, pool); {
	case own.shortage == closedPool:
		add(why.Reason, 1, false, why.Message)
	case x.allowance(claim.Namespace) < len(own.asks):
		add("NamespaceLimitReached", 1, own.shortage != tooManyForNamespace, x.limitMessage(claim.Namespace, len(own.asks)))
	case own.shortage != noShortage:
		add(string(api.CauseNoMemberAvailable), 1, false, x.shortageMessage(claim, len(own.asks), own.shortage))
	case pool.Spec.BindingMode == api.BindWaitForHost:
		add(why.Reason, 1, true, why.Message)
	case lacks:
		suiting := x.suiting(tx, wanted)
		add(string(api.CauseNoMemberAvailable), max(1, len(suiting)), true,
			fmt.Sprintf("pool %q has no free member for the claim; %d would suit it%s%s%s", pool.Name, len(suiting),
				describeStates(suiting, wanted), x.describeHolders(tx, suiting), x.describeTending(tx, suiting)))
		e.Holders = holdersOf(suiting)
	}
	if others != nil {
		add("WaitingForClaimSet", len(others), w.shape.satisfiable(),
			fmt.Sprintf("set %q has no member for %s", claim.Status.ClaimSet, strings.Join(others, ", ")))
	}
	messages := make([]string, len(e.Causes))
	for i, cause := range e.Causes {
		messages[i] = cause.Examples[0]
	}
	if e.Summary = strings.Join(messages, "; "); e.Summary == "" {
		e.Summary = "the claim is about to get a member"
	}
	if w.shape.satisfiable() && pool.Spec.BindingMode != api.BindWaitForHost {
		ahead := x.ahead(tx, w, wanted)
		e.Position, e.Ahead = 1+int32(len(ahead)), namesOf(ahead)
		e.Summary = fmt.Sprintf("number %d in the queue: %s", e.Position, e.Summary)
	}
}

func (x *poolIndex) limitMessage(namespace string, wanted int) string {
	limit, field := limitOf(x.pool, namespace)
	if wanted > max(1, limit) {
		return fmt.Sprintf("the set asks for %d members of pool %q, whose %s is %d", wanted, x.name, field, limit)
	}
	return fmt.Sprintf("namespace %q holds %d members of pool %q, whose %s is %d", namespace, x.held[namespace], x.name,
		field, limit)
}

func (x *poolIndex) shortageMessage(claim *api.Claim, wanted int, s shortage) string {
	if wanted == 1 && claim.Spec.Member != "" {
		if e := x.members[claim.Spec.Member]; e != nil && e.member.Spec.Unschedulable && !claim.Status.IgnoresCordon {
			return fmt.Sprintf("member %q is cordoned, and only a user who may update it can claim it", claim.Spec.Member)
		}
		return fmt.Sprintf("pool %q has no usable member %q that suits the claim", x.name, claim.Spec.Member)
	}
	return shortageMessage(x.pool, s)
}

func shortageMessage(pool *api.Pool, s shortage) string {
	if s == noRoom && pool.Spec.MaxSize != nil {
		return fmt.Sprintf("pool %q has too few usable members that suit, and its maxSize of %d leaves no room for more",
			pool.Name, *pool.Spec.MaxSize)
	}
	return fmt.Sprintf("pool %q has too few usable members that suit, free or not, and cannot make them", pool.Name)
}
