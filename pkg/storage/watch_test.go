package storage

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/apis/example"
	apistorage "k8s.io/apiserver/pkg/storage"

	"berth.dev/berth/pkg/storage/internal/rv"
)

type seen struct {
	Type                watch.EventType
	Name, Node, Version string
}

// watchFrom reads count events, resuming as a client does if it is dropped.
func watchFrom(t *testing.T, store apistorage.Interface, key string, opts apistorage.ListOptions, count int) []seen {
	t.Helper()
	var events []seen
	for len(events) < count {
		w := must(store.Watch(t.Context(), key, opts))
		for len(events) < count {
			event, open := receive(t, w.ResultChan())
			if !open {
				break
			}
			pod := podOf(t, event)
			events = append(events, seen{event.Type, pod.Name, pod.Spec.NodeName, pod.ResourceVersion})
			opts.ResourceVersion = pod.ResourceVersion
		}
		w.Stop()
	}
	return events
}

// mixedGang commits 1,024 pods' worth of deletes, updates and creates, among
// another resource and deletes of nothing, and returns the events that are due.
func mixedGang(t *testing.T, b *Backend) (before string, want []seen) {
	before = commit(t, b, gang(b, 700, "old")...).Versions[699]
	var writes []Write
	events := map[int]seen{}
	for i := range 1024 {
		name := gangMember(i)
		switch {
		case i >= 700:
			events[len(writes)], writes = seen{watch.Added, name, "new", ""}, append(writes, putPod(b, name, "new"))
		case i%2 == 0:
			events[len(writes)], writes = seen{watch.Deleted, name, "old", ""}, append(writes, b.Delete(podKey(name)))
		default:
			events[len(writes)], writes = seen{watch.Modified, name, "new", ""}, append(writes, putPod(b, name, "new"))
		}
		if i%100 == 23 {
			host := must(b.Put(t.Context(), Key{Resource: "hosts", Name: name}, aPod(name, "")))
			writes = append(writes, host, b.Delete(podKey("absent-"+name)))
		}
	}
	result := commit(t, b, append(writes, mark(b, head))...)
	for i, event := range events {
		event.Version = result.Versions[i]
		want = append(want, event)
	}
	slices.SortFunc(want, func(x, y seen) int { return int(parseVersion(x.Version) - parseVersion(y.Version)) })
	return before, want
}

func TestWatchResumesFromAnyEvent(t *testing.T) {
	eachStore(t, func(t *testing.T, b *Backend, store apistorage.Interface) {
		before, want := mixedGang(t, b)
		want = append(want, seen{watch.Added, "later", "", commit(t, b, putPod(b, "later", "")).Versions[0]})
		if diff := cmp.Diff(want, watchFrom(t, store, "/pods", everything(before), len(want))); diff != "" {
			t.Fatalf("from before the transaction (-want +got):\n%s", diff)
		}
		// Without a cache each new watch waits for etcd's next catch-up round, so only some are tried.
		from := []int{0, 348, 349, 350, 1022, 1023}
		for _, i := range from {
			if diff := cmp.Diff(want[i+1:],
				watchFrom(t, store, "/pods/ns", everything(want[i].Version), len(want)-i-1)); diff != "" {
				t.Fatalf("from event %d (-want +got):\n%s", i, diff)
			}
		}
		for i := 0; i < len(want)-1 && !b.resources["pods"].unwatched; i++ {
			if got := watchFrom(t, store, "/pods", everything(want[i].Version), 1); got[0] != want[i+1] {
				t.Fatalf("from event %d: got %v, want %v", i, got[0], want[i+1])
			}
		}
		one := everything(before)
		one.Recursive = false
		if got := watchFrom(t, store, "/pods/ns/"+want[7].Name, one, 1); got[0] != want[7] {
			t.Errorf("watching one deleted pod: got %v, want %v", got[0], want[7])
		}
	})
}

func TestDroppedWatcherResumes(t *testing.T) {
	b := open(t, Config{})
	store := storeOf(t, b, "pods")
	slow := must(store.Watch(t.Context(), "/pods", everything(listPods(t, store, everything("")).ResourceVersion)))
	versions := commit(t, b, gang(b, 1024, "a")...).Versions
	// The cache cannot get to the end without giving up on the watcher that is not reading.
	eventually(t, "the cache", func() bool { return len(listPods(t, store, everything("0")).Items) == 1024 })

	var got []string
	for event, open := receive(t, slow.ResultChan()); open; event, open = receive(t, slow.ResultChan()) {
		got = append(got, podOf(t, event).ResourceVersion)
	}
	if len(got) == 0 || len(got) == 1024 {
		t.Fatalf("the watcher got %d events, so was not dropped inside the transaction", len(got))
	}
	for _, event := range watchFrom(t, store, "/pods", everything(got[len(got)-1]), 1024-len(got)) {
		got = append(got, event.Version)
	}
	if diff := cmp.Diff(versions, got); diff != "" {
		t.Errorf("versions (-want +got):\n%s", diff)
	}
}

func expectGone(t *testing.T, store apistorage.Interface, version string) {
	t.Helper()
	w := must(store.Watch(t.Context(), "/pods", everything(version)))
	defer w.Stop()
	event, _ := receive(t, w.ResultChan())
	if status, ok := event.Object.(*metav1.Status); !ok || status.Code != http.StatusGone {
		t.Errorf("watch from %s: got %s %+v, want 410", version, event.Type, event.Object)
	}
}

func TestWatchFromCompactedHistoryIsGone(t *testing.T) {
	b := open(t, Config{Resources: []Resource{{Name: "pods", Codec: podCodec, Unwatched: true}}})
	store := storeOf(t, b, "pods")
	first := commit(t, b, gang(b, 8, "a")...)
	second := commit(t, b, gang(b, 8, "b")...)
	must(b.client.Compact(t.Context(), second.Revision, clientv3.WithCompactPhysical()))

	for _, version := range []string{"1", first.Versions[3], first.Versions[7], second.Versions[3]} {
		expectGone(t, store, version)
	}
	next := commit(t, b, putPod(b, "next", ""))
	if got := watchFrom(t, store, "/pods", everything(second.Versions[7]), 1); got[0].Version != next.Versions[0] {
		t.Errorf("from the end of the compacted revision: got %v", got)
	}
}

func TestMoreDeletesThanIndexesMakesWatchersListAgain(t *testing.T) {
	b := open(t, Config{})
	commit(t, b, gang(b, rv.MaxObjects, "a")...)
	before := commit(t, b, putPod(b, "extra", "a")).Versions[0]
	store := storeOf(t, b, "pods")
	must(b.client.Delete(t.Context(), "/berth/objects/pods/", clientv3.WithPrefix()))

	eventually(t, "the cache to empty", func() bool {
		list := &example.PodList{}
		return store.GetList(t.Context(), "/pods", everything("0"), list) == nil && len(list.Items) == 0
	})
	expectGone(t, store, before)
}

func TestValueEditedByHandIsASingleWrite(t *testing.T) {
	eachStore(t, func(t *testing.T, b *Backend, store apistorage.Interface) {
		before := commit(t, b, gang(b, 3, "a")...).Versions[2]
		edited := must(runtime.Encode(podCodec, aPod("p0000", "edited")))
		revision := must(b.client.Put(t.Context(), string(b.etcdKey(podKey("p0000"))), string(edited))).Header.Revision

		want := seen{watch.Modified, "p0000", "edited", fmt.Sprint(rv.Whole(revision))}
		if got := watchFrom(t, store, "/pods", everything(before), 1)[0]; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestPlainWritesOnObjectsOfATransaction(t *testing.T) {
	eachStore(t, func(t *testing.T, b *Backend, store apistorage.Interface) {
		versions := commit(t, b, gang(b, 3, "a")...).Versions
		listPods(t, store, everything(""))
		moveTo := func(node, ifVersion string) (*example.Pod, error) {
			out := &example.Pod{}
			return out, store.GuaranteedUpdate(t.Context(), "/pods/ns/p0000", out, false,
				&apistorage.Preconditions{ResourceVersion: &ifVersion},
				apistorage.SimpleUpdate(func(runtime.Object) (runtime.Object, error) { return aPod("p0000", node), nil }), nil)
		}
		if _, err := moveTo("b", versions[1]); !apistorage.IsInvalidObj(err) && !apierrors.IsConflict(err) {
			t.Errorf("update with a neighbour's version: %v", err)
		}
		if got := must(moveTo("a", versions[0])).ResourceVersion; got != versions[0] {
			t.Errorf("an update that changes nothing moved the version from %s to %s", versions[0], got)
		}
		moved, deleted := must(moveTo("b", versions[0])), &example.Pod{}
		check(store.Delete(t.Context(), "/pods/ns/p0001", deleted, &apistorage.Preconditions{ResourceVersion: &versions[1]},
			apistorage.ValidateAllObjectFunc, nil, apistorage.DeleteOptions{}))

		want := []seen{
			{watch.Modified, "p0000", "b", moved.ResourceVersion}, {watch.Deleted, "p0001", "a", deleted.ResourceVersion},
		}
		if diff := cmp.Diff(want, watchFrom(t, store, "/pods", everything(versions[2]), 2)); diff != "" {
			t.Errorf("events (-want +got):\n%s", diff)
		}
	})
}
