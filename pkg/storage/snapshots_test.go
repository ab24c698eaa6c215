package storage

import (
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/apis/example"

	"berth.dev/berth/pkg/storage/internal/rv"
)

func TestTheCacheKeepsOnlyItsLatestStates(t *testing.T) {
	b := open(t, Config{})
	store := storeOf(t, b, "pods")
	var states []Result
	for round := range 4 {
		states = append(states, commit(t, b, gang(b, rv.MaxObjects, fmt.Sprint("n", round))...))
		listPods(t, store, everything(""))
	}
	// Now only the cache can answer for the past.
	must(b.client.Compact(t.Context(), states[3].Revision))
	listAt := func(state Result) error {
		options := everything(fmt.Sprint(rv.Whole(state.Revision)))
		options.ResourceVersionMatch = metav1.ResourceVersionMatchExact
		return store.GetList(t.Context(), "/pods", options, &example.PodList{})
	}
	if err := listAt(states[2]); err != nil {
		t.Errorf("the state of %d changes ago: %v", rv.MaxObjects, err)
	}
	if err := listAt(states[0]); !apierrors.IsResourceExpired(err) {
		t.Errorf("the state of %d changes ago: got %v, want it gone", 3*rv.MaxObjects, err)
	}
}
