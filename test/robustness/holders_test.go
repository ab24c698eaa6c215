package robustness_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

const (
	holderLease = 10 * time.Second
	outage      = holderLease + 2*time.Second
)

// holders keep trying to renew, each through all replicas in turn, while as many claims wait for their members.
type holders struct {
	*site
	api      []typed.BerthV1alpha1Interface
	held     []*api.Claim
	renewals []atomic.Int64
	// token is the highest that was given.
	token int64
}

// No order of answers explains a rollback, so these faults have a rule of their own and are not played in rounds.
func TestAHolderThatKeepsTryingKeepsItsMember(t *testing.T) {
	h := startHolders(t, startSite(t, siteOptions{}), 6)
	eachReplica := func(do func(*harness.Berth)) {
		for _, replica := range h.replicas {
			do(replica)
		}
	}
	for _, fault := range []struct {
		name   string
		inject func(t *testing.T)
	}{
		{"every replica killed", func(*testing.T) {
			eachReplica((*harness.Berth).Kill)
			time.Sleep(outage)
			eachReplica(func(replica *harness.Berth) { replica.Launch(t) })
		}},
		{"every replica paused", func(*testing.T) {
			eachReplica((*harness.Berth).Pause)
			time.Sleep(outage)
			eachReplica((*harness.Berth).Resume)
		}},
		{"quorum lost", func(*testing.T) {
			h.etcd.Members[0].Kill()
			h.etcd.Members[1].Kill()
			time.Sleep(outage)
			h.etcd.Start(t)
		}},
		{"quota full", func(t *testing.T) {
			h.fill(t)
			time.Sleep(outage)
			h.makeRoom(t, func() int64 {
				current, err := h.direct.Get(t.Context(), fillerKey)
				harness.Must(t, err)
				return current.Header.Revision
			})
		}},
		{"etcd rolled back", func(*testing.T) { h.rollBack(t) }},
	} {
		fault.inject(t)
		if h.expectNothingLost(t); t.Failed() {
			t.Fatalf("after the fault %q", fault.name)
		}
	}
}

func startHolders(t *testing.T, s *site, count int) *holders {
	h, ctx, create := &holders{site: s, renewals: make([]atomic.Int64, count)}, t.Context(), metav1.CreateOptions{}
	for _, client := range s.clients {
		h.api = append(h.api, typed.New(client))
	}
	var renewing sync.WaitGroup
	t.Cleanup(renewing.Wait)
	_, err := h.api[0].Pools().Create(ctx, &api.Pool{
		ObjectMeta: metav1.ObjectMeta{Name: "p"},
		Spec:       api.PoolSpec{Namespaces: []string{"*"}, ReclaimPolicy: api.ReclaimReuse},
	}, create)
	harness.Must(t, err)
	for i := range count + 1 {
		member := &api.Member{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("m", i)}, Spec: api.MemberSpec{Pool: "p"}}
		_, err := h.api[0].Members().Create(ctx, member, create)
		harness.Must(t, err)
	}
	for i := range count {
		spec := api.ClaimSpec{Pool: "p", Member: fmt.Sprint("m", i), LeaseDuration: &metav1.Duration{Duration: holderLease}}
		held, err := h.api[0].Claims("default").Create(ctx,
			&api.Claim{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("holder-", i)}, Spec: spec}, create)
		harness.Must(t, err)
		h.held, spec.LeaseDuration = append(h.held, held), nil
		renewing.Go(func() { h.renew(t, i, held.Name) })
		_, err = h.api[0].Claims("default").Create(ctx,
			&api.Claim{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("waiter-", i)}, Spec: spec}, create)
		harness.Must(t, err)
	}
	h.expectNothingLost(t)
	return h
}

func (h *holders) renew(t *testing.T, holder int, claim string) {
	turn := holder
	wait.UntilWithContext(t.Context(), func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, holderLease/4)
		defer cancel()
		turn++
		err := h.clients[turn%len(h.clients)].Post().Namespace("default").Resource("claims").Name(claim).SubResource("renew").
			Body(&api.ClaimRenewal{}).MaxRetries(0).Do(ctx).Error()
		switch {
		case err == nil:
			h.renewals[holder].Add(1)
		case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
			t.Errorf("the renewal of %s: %v", claim, err)
		}
	}, 250*time.Millisecond)
}

// expectNothingLost waits until every holder has renewed through every replica, and then takes one more token.
func (h *holders) expectNothingLost(t *testing.T) {
	for i, held := range h.held {
		enough := h.renewals[i].Load() + int64(len(h.clients))
		call(t, held.Name+" to renew", func(ctx context.Context) error {
			now, err := h.api[0].Claims("default").Get(ctx, held.Name, metav1.GetOptions{})
			if err == nil && (now.Status.Phase != api.ClaimBound || now.Status.FencingToken != held.Status.FencingToken) {
				t.Fatalf("%s has lost its member: %+v", held.Name, now.Status)
			}
			return errors.Join(err, unless(h.renewals[i].Load() >= enough, "it has not"))
		})
	}
	for _, replica := range h.api {
		call(t, "a claim of the spare member", func(ctx context.Context) error {
			claims, spare := replica.Claims("default"), metav1.ObjectMeta{Name: "spare"}
			if err := claims.Delete(ctx, spare.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
			claim, err := claims.Create(ctx,
				&api.Claim{ObjectMeta: spare, Spec: api.ClaimSpec{Pool: "p", WhenEmpty: api.WhenEmptyRefuse}},
				metav1.CreateOptions{})
			if err != nil {
				return err
			}
			if claim.Status.FencingToken <= h.token {
				t.Errorf("the token %d follows %d", claim.Status.FencingToken, h.token)
			}
			h.token = claim.Status.FencingToken
			return nil
		})
	}
}

// rollBack puts a copy back in which every lease ended long ago.
func (h *holders) rollBack(t *testing.T) {
	copies := t.TempDir()
	h.etcd.Kill()
	for _, member := range h.etcd.Members {
		harness.Must(t, os.CopyFS(filepath.Join(copies, member.Name), os.DirFS(member.DataDir)))
	}
	h.etcd.Start(t)
	for end := time.Now().Add(outage); time.Now().Before(end); {
		h.expectNothingLost(t)
	}
	h.etcd.Kill()
	for _, member := range h.etcd.Members {
		harness.Must(t, os.RemoveAll(member.DataDir))
		harness.Must(t, os.CopyFS(member.DataDir, os.DirFS(filepath.Join(copies, member.Name))))
	}
	h.etcd.Start(t)
}
