package main

import (
	"bytes"
	"fmt"
	"net/http"

	"berth.dev/berth/test/internal/harness"
)

const (
	poolJSON = `{"apiVersion":"berth.dev/v1alpha1","kind":"Pool","metadata":{"name":"bench"},` +
		`"spec":{"namespaces":["*"]}}`
	memberJSON = `{"apiVersion":"berth.dev/v1alpha1","kind":"Member","metadata":{"name":"member-%d",` +
		`"labels":{"os":"linux"}},` +
		`"spec":{"pool":"bench","capacity":{"storage":"100Gi"}}}`
	claimJSON = `{"apiVersion":"berth.dev/v1alpha1","kind":"Claim","metadata":{"name":"claim-%d"},` +
		`"spec":{"pool":"bench","requests":{"storage":"10Gi"},"selectors":[{"matchLabels":{"os":"linux"}}],` +
		`"memberAnnotations":{"claim.berth.dev/task":"%[1]d","claim.berth.dev/scheduler":"bench"}}}`
)

func (b *bench) claims(t harness.T) {
	core, _ := b.core(t)
	m := b.claimsAmong(t, "claims", 5000)
	b.then(func() { b.atLeast("Bound claims, 64 clients: rate against core's bindings", m.rate/core.rate, 2.3) })
}

func (b *bench) manyMembers(t harness.T) {
	few, many := b.claimsAmong(t, "claims", 5000), b.claimsAmong(t, "members", 50000)
	b.then(func() {
		b.atLeast("Ten times the members: rate of claims against the smaller", many.rate/few.rate, 0.8)
	})
}

// claimsAmong measures claims that are Bound in the reply to their creation.
func (b *bench) claimsAmong(t harness.T, id string, members int) *measurement {
	return b.once(id, func() {
		server, c := startBerth(t)
		members, claims := b.count(members), b.count(5000)
		harness.Must(t, c.post(berthRoot+"/pools", []byte(poolJSON)))
		c.create(t, berthRoot+"/members", members, func(i int) []byte { return fmt.Appendf(nil, memberJSON, i) })
		b.enter(load{
			id: id, title: fmt.Sprintf("Claims, %s members", thousands(members)), subject: ofBerth, clients: manyClients,
			requests: claims,
			send:     func(_, i int) error { return claim(c, i) },
			servers:  []*harness.Process{server.Process}, profiled: c,
		})
		b.then(func() {
			harness.Must(t, verifyClaims(claims, c.list(t, berthNamespace+"/claims"), c.list(t, berthRoot+"/members")))
		})
	})
}

func claim(c *client, i int) error {
	reply, err := c.do(http.MethodPost, berthNamespace+"/claims", fmt.Appendf(nil, claimJSON, i))
	if err == nil && !bytes.Contains(reply, []byte(`"phase":"Bound"`)) {
		return fmt.Errorf("a member is free, but the new claim is not Bound: %s", reply)
	}
	return err
}

// verifyClaims checks that each claim and its member name each other, so no member was given twice.
func verifyClaims(count int, claims, members map[string]object) error {
	if len(claims) != count {
		return fmt.Errorf("%d claims are stored, want %d", len(claims), count)
	}
	for name, claim := range claims {
		if holder := members[claim.Status.Member].Status.ClaimRef.Name; holder != name {
			return fmt.Errorf("claim %s has member %q, which is held by %q", name, claim.Status.Member, holder)
		}
	}
	return nil
}
