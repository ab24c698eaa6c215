package storage

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apiserver/pkg/apis/example"
)

func follow(t *testing.T, b *Backend, after int64) (updates <-chan Update, ended <-chan error) {
	delivered, result := make(chan Update, 1000), make(chan error, 1)
	go func() { result <- b.Follow(t.Context(), after, func(u Update) { delivered <- u }) }()
	return delivered, result
}

func TestFollowDeliversWholeRevisionsInOrder(t *testing.T) {
	b := open(t, Config{})
	start := must(b.Revision(t.Context()))
	odd := Key{Resource: "turns", Name: "a/b%2F"}
	first := commit(t, b, append(gang(b, 1024, "a"), mark(b, odd))...)
	commit(t, b, must(b.Put(t.Context(), Key{Resource: "events", Name: "unseen"}, aPod("unseen", ""))))
	updates, _ := follow(t, b, start)
	last := commit(t, b, b.Delete(podKey("p0003")))

	var changes []Change
	for update := (Update{}); update.Revision < last.Revision; {
		update, _ = receive(t, updates)
		if changes = append(changes, update.Changes...); update.Revision >= first.Revision && len(changes) < 1025 {
			t.Fatalf("revision %d was reported after %d changes", update.Revision, len(changes))
		}
	}
	if len(changes) != 1026 {
		t.Fatalf("got %d changes, want 1026", len(changes))
	}
	for i, c := range changes[:1024] {
		pod := must(c.Object(t.Context())).(*example.Pod)
		if c.Key != podKey(gangMember(i)) || c.Revision != first.Revision || pod.Name != c.Key.Name ||
			pod.ResourceVersion != first.Versions[i] {
			t.Fatalf("change %d is %v at %d, holding %s at %s", i, c.Key, c.Revision, pod.Name, pod.ResourceVersion)
		}
	}
	if c := changes[1024]; c.Key != odd || c.Deleted || must(c.Object(t.Context())) != nil {
		t.Errorf("the marker came as %+v", c)
	}
	if c := changes[1025]; c.Key != podKey("p0003") || !c.Deleted || c.Revision != last.Revision ||
		must(c.Object(t.Context())) != nil {
		t.Errorf("the delete came as %+v", c)
	}
}

func TestProgressIsReportedDespiteAWatchFromTheFuture(t *testing.T) {
	b := open(t, Config{})
	// etcd reports no progress on a stream that carries such a watch.
	defer must(storeOf(t, b, "events").Watch(t.Context(), "/events", everything("999999999999"))).Stop()
	updates, _ := follow(t, b, must(b.Revision(t.Context())))
	// More rounds than etcd's own periodic reports could answer in the time allowed.
	deadline := time.Now().Add(patience)
	for range 40 {
		revision := must(b.client.Put(t.Context(), "elsewhere", "")).Header.Revision
		eventually(t, "progress", func() bool {
			check(b.RequestProgress(t.Context()))
			for len(updates) > 0 {
				if update := <-updates; update.Revision == revision && len(update.Changes) == 0 {
					return true
				}
			}
			return false
		})
		if time.Now().After(deadline) {
			t.Fatal("requests for progress go unanswered")
		}
	}
}

func TestLoadIsOneSnapshot(t *testing.T) {
	b := open(t, Config{})
	want := commit(t, b, gang(b, loadPageSize+1, "a")...).Revision
	var revisions []int64
	got := must(b.Load(t.Context(), func(c Change) error {
		if revisions = append(revisions, c.Revision); len(revisions) == 1 {
			commit(t, b, putPod(b, gangMember(loadPageSize), "b"), putPod(b, "z", "b"))
		}
		return nil
	}))
	if got != want || !slices.Equal(revisions, slices.Repeat([]int64{want}, loadPageSize+1)) {
		t.Errorf("loaded %d keys from revisions %v as of %d, want %d", len(revisions), slices.Compact(revisions), got, want)
	}
}

func TestLostHistoryAsksForALoad(t *testing.T) {
	b := open(t, Config{CompactionInterval: 50 * time.Millisecond})
	old := commit(t, b, gang(b, loadPageSize+1, "a")...).Revision
	outlast := sync.OnceFunc(func() {
		now := must(b.Revision(t.Context()))
		eventually(t, "compaction", func() bool {
			_, err := b.client.Get(t.Context(), "any", clientv3.WithRev(now+1))
			return errors.Is(err, rpctypes.ErrCompacted)
		})
	})
	if _, err := b.Load(t.Context(), func(Change) error { outlast(); return nil }); !errors.Is(err, ErrCompacted) {
		t.Errorf("a load that compaction overtook: %v", err)
	}
	for name, after := range map[string]int64{"compacted": old, "gone backwards": old + 1_000_000} {
		_, ended := follow(t, b, after)
		if err, _ := receive(t, ended); !errors.Is(err, ErrCompacted) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
