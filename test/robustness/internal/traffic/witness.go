package traffic

import (
	"context"
	"fmt"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/runtime"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/robustness/internal/history"
	"berth.dev/berth/test/robustness/internal/model"
)

const objectPrefix = "/berth/objects/"

var blank = map[model.Resource]runtime.Object{
	model.HostResource: &api.Host{}, model.PodResource: &api.Pod{}, model.ClaimResource: &api.Claim{},
	model.MemberResource: &api.Member{},
}

// witness records every revision from etcd itself, with no part of berth in between.
func (r *Run) witness(ctx context.Context, after int64) {
	stored := map[string]history.Object{}
	for response := range r.etcd.Watch(ctx, "/", clientv3.WithPrefix(), clientv3.WithRev(after+1)) {
		if err := response.Err(); err != nil && ctx.Err() == nil {
			r.surprise(fmt.Errorf("the watch of etcd broke: %w", err))
		}
		for events := response.Events; len(events) > 0; {
			n := 1
			for n < len(events) && events[n].Kv.ModRevision == events[0].Kv.ModRevision {
				n++
			}
			commit := r.commitOf(events[:n], stored)
			events = events[n:]
			r.locked(func() {
				r.witnessed = commit.Revision
				r.store.Apply(commit)
				if commit.Events != nil {
					r.history.Commits = append(r.history.Commits, commit)
				}
			})
		}
	}
}

// commitOf works out resource versions from the order of the events, not from the index in the values.
func (r *Run) commitOf(events []*clientv3.Event, stored map[string]history.Object) history.Commit {
	commit := history.Commit{Revision: events[0].Kv.ModRevision, Seen: r.now()}
	following := map[model.Resource]int64{}
	for _, event := range events {
		following[resourceOf(event)]++
	}
	for _, event := range events {
		resource, key := resourceOf(event), string(event.Kv.Key)
		following[resource]--
		old, known := stored[key]
		change := history.Event{Type: history.Deleted, Object: old}
		if event.Type == clientv3.EventTypePut {
			change.Object, known = r.decode(resource, event.Kv.Value)
			if change.Type = history.Modified; event.IsCreate() {
				change.Type = history.Added
			}
		}
		if known {
			change.Version = commit.Revision<<history.IndexBits + history.LastIndex - following[resource]
			stored[key], commit.Events = change.Object, append(commit.Events, change)
		}
	}
	return commit
}

func resourceOf(event *clientv3.Event) model.Resource {
	resource, _, named := strings.Cut(strings.TrimPrefix(string(event.Kv.Key), objectPrefix), "/")
	if !named {
		return ""
	}
	return model.Resource(resource)
}

// decode reports false for what is no object of this run.
func (r *Run) decode(resource model.Resource, value []byte) (history.Object, bool) {
	if blank[resource] == nil {
		return history.Object{}, false
	}
	object := blank[resource].DeepCopyObject()
	if err := harness.DecodeStored(value, object); err != nil {
		r.surprise(fmt.Errorf("etcd holds %q: %w", value, err))
	}
	summary, run := summarize(object, r.began)
	return summary, run == r.options.Name
}

// revision reads etcd's revision.
func (r *Run) revision(t harness.T) (revision int64) {
	t.Helper()
	harness.Eventually(t, "etcd's revision", func() error {
		ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
		defer cancel()
		reply, err := r.etcd.Get(ctx, objectPrefix)
		if err == nil {
			revision = reply.Header.Revision
		}
		return err
	})
	return revision
}

// CatchUp waits until the history holds all that etcd has committed so far, and returns that revision.
// Compacting etcd up to it loses the history nothing.
func (r *Run) CatchUp(t harness.T) int64 {
	t.Helper()
	revision := r.revision(t)
	r.await(t, "the history to catch up with etcd", func() error {
		if r.witnessed < revision {
			return fmt.Errorf("it is at revision %d of %d", r.witnessed, revision)
		}
		return nil
	})
	return revision
}
