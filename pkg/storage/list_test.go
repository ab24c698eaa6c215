package storage

import (
	"context"
	"fmt"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/apis/example"
	apistorage "k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/value"

	"berth.dev/berth/pkg/storage/internal/rv"
)

// readers are the ways to get all pods. Each returns them with the version they stand at.
var readers = map[string]func(*testing.T, apistorage.Interface) ([]example.Pod, string){
	"any version": func(t *testing.T, s apistorage.Interface) ([]example.Pod, string) {
		return paged(t, s, everything("0"))
	},
	"latest": func(t *testing.T, s apistorage.Interface) ([]example.Pod, string) {
		return paged(t, s, everything(""))
	},
	"latest in pages": func(t *testing.T, s apistorage.Interface) ([]example.Pod, string) {
		opts := everything("")
		opts.Predicate.Limit = 400
		return paged(t, s, opts)
	},
	"continued without a version": func(t *testing.T, s apistorage.Interface) ([]example.Pod, string) {
		opts := everything("")
		opts.Predicate.Continue = must(apistorage.EncodeContinue("/pods/a", "/pods/", -1))
		return paged(t, s, opts)
	},
	"streamed from any version": func(t *testing.T, s apistorage.Interface) ([]example.Pod, string) {
		return streamed(t, s, everything("0"))
	},
	"streamed from latest": func(t *testing.T, s apistorage.Interface) ([]example.Pod, string) {
		return streamed(t, s, everything(""))
	},
}

func paged(t *testing.T, store apistorage.Interface, opts apistorage.ListOptions) (pods []example.Pod, version string) {
	for {
		page := listPods(t, store, opts)
		pods = append(pods, page.Items...)
		if opts.Predicate.Continue = page.Continue; page.Continue == "" {
			return pods, page.ResourceVersion
		}
	}
}

func streamed(
	t *testing.T, store apistorage.Interface, opts apistorage.ListOptions,
) (pods []example.Pod, version string) {
	opts.SendInitialEvents, opts.Predicate.AllowWatchBookmarks = new(true), true
	opts.ResourceVersionMatch = metav1.ResourceVersionMatchNotOlderThan
	w := must(store.Watch(t.Context(), "/pods", opts))
	defer w.Stop()
	for {
		event, _ := receive(t, w.ResultChan())
		pod := podOf(t, event)
		if event.Type == watch.Bookmark && pod.Annotations[metav1.InitialEventsAnnotationKey] == "true" {
			return pods, pod.ResourceVersion
		}
		pods = append(pods, *pod)
	}
}

func expectWhole(t *testing.T, what string, pods []example.Pod, version string, size int) {
	t.Helper()
	nodes := map[string]int{}
	for i := range pods {
		nodes[pods[i].Spec.NodeName]++
	}
	if len(pods) != size || len(nodes) != 1 || !rv.IsWhole(uint64(parseVersion(version))) {
		t.Errorf("%s at version %s shows part of a transaction: pods per node %v", what, version, nodes)
	}
}

func TestNoListShowsHalfOfConcurrentCommits(t *testing.T) {
	b := open(t, Config{})
	commit(t, b, gang(b, 1024, "start")...)
	store := storeOf(t, b, "pods")
	done := make(chan Result, 1)
	go func() {
		result := Result{Outcome: Committed}
		for round := 0; round < 20 && result.Outcome == Committed; round++ {
			result = b.Commit(t.Context(), Txn{Writes: gang(b, 1024, fmt.Sprint(round))})
		}
		done <- result
	}()
	for len(done) == 0 {
		for name, read := range readers {
			pods, version := read(t, store)
			expectWhole(t, name, pods, version, 1024)
		}
	}
	if result := <-done; result.Outcome != Committed {
		t.Fatal(result.Err)
	}
}

// stall holds up the decryption of one key until it is released.
type stall struct {
	key     string
	release chan struct{}
}

func (s stall) TransformFromStorage(_ context.Context, data []byte, key value.Context) ([]byte, bool, error) {
	if string(key.AuthenticatedData()) == s.key {
		<-s.release
	}
	return data, false, nil
}

func (stall) TransformToStorage(_ context.Context, data []byte, _ value.Context) ([]byte, error) {
	return data, nil
}

func TestCacheStuckInsideATransactionServesNoList(t *testing.T) {
	t.Parallel()
	gate := stall{key: "/berth/objects/pods/ns/" + gangMember(5), release: make(chan struct{})}
	release := sync.OnceFunc(func() { close(gate.release) })
	defer release()
	b := open(t, Config{Resources: []Resource{{Name: "pods", Codec: podCodec, Transformer: gate}}})
	store := storeOf(t, b, "pods")
	versions := commit(t, b, gang(b, 8, "a")...).Versions
	eventually(t, "the cache to hold five pods of eight", func() bool {
		return store.Get(t.Context(), "/pods/ns/"+gangMember(4), apistorage.GetOptions{ResourceVersion: "0"},
			&example.Pod{}) == nil
	})

	opts, list := everything("0"), &example.PodList{}
	if err := store.GetList(t.Context(), "/pods", opts, list); !apistorage.IsTooLargeResourceVersion(err) {
		t.Errorf("list: got %d pods and error %v, want a timeout", len(list.Items), err)
	}
	opts.SendInitialEvents, opts.Predicate.AllowWatchBookmarks = new(true), true
	if event, _ := receive(t, must(store.Watch(t.Context(), "/pods", opts)).ResultChan()); event.Type != watch.Error {
		t.Errorf("streaming list: got %s, want a timeout", event.Type)
	}

	release()
	for name, read := range readers {
		if pods, version := read(t, store); len(pods) != 8 || version != versions[7] {
			t.Errorf("%s: got %d pods at %s, want 8 at %s", name, len(pods), version, versions[7])
		}
	}
}

func TestListAtAVersionInsideATransactionShowsAllOfIt(t *testing.T) {
	eachStore(t, func(t *testing.T, b *Backend, store apistorage.Interface) {
		versions := commit(t, b, gang(b, 8, "a")...).Versions
		commit(t, b, gang(b, 8, "b")...)
		opts := everything(versions[2])
		opts.ResourceVersionMatch = metav1.ResourceVersionMatchExact
		opts.Predicate.Field, opts.Predicate.GetAttrs = fields.OneTermEqualSelector("spec.nodeName", "a"), podAttributes
		if list := listPods(t, store, opts); len(list.Items) != 8 || list.ResourceVersion != versions[7] {
			t.Errorf("got %d pods at %s, want 8 at %s", len(list.Items), list.ResourceVersion, versions[7])
		}
	})
}

func TestOldStatesAreListedFromEtcdAndStillWatchedFromTheCache(t *testing.T) {
	b := open(t, Config{})
	store := storeOf(t, b, "pods")
	const size, rounds = 1024, 12
	results := make([]Result, rounds)
	for i := range results {
		results[i] = commit(t, b, gang(b, size, fmt.Sprint("node", i))...)
	}
	listPods(t, store, everything(""))
	exactly := func(round int) apistorage.ListOptions {
		opts := everything(results[round].Versions[size-1])
		opts.ResourceVersionMatch = metav1.ResourceVersionMatchExact
		return opts
	}
	wantState := func(round int) {
		pods := listPods(t, store, exactly(round)).Items
		if len(pods) != size || pods[0].Spec.NodeName != fmt.Sprint("node", round) {
			t.Fatalf("round %d lists %d pods, the first being %v", round, len(pods), pods[:min(1, len(pods))])
		}
	}
	wantState(0)

	must(b.client.Compact(t.Context(), results[rounds-1].Revision))
	wantState(rounds - 4)
	if err := store.GetList(t.Context(), "/pods", exactly(0), &example.PodList{}); !apierrors.IsResourceExpired(err) {
		t.Fatalf("listing the first state without etcd's history: %v, want 410", err)
	}
	w := must(store.Watch(t.Context(), "/pods", everything(results[0].Versions[size-1])))
	defer w.Stop()
	if event, _ := receive(t, w.ResultChan()); podOf(t, event).Spec.NodeName != "node1" {
		t.Fatalf("a watch from the first state began with %v", event)
	}
}
