package history

import (
	"cmp"
	"fmt"
	"slices"

	"berth.dev/berth/test/robustness/internal/model"
)

// checkWatches demands of each watch exactly the changes that follow its start, in order.
func (h *History) checkWatches() error {
	committed := map[model.Resource][]Event{}
	for _, commit := range h.Commits {
		for _, event := range commit.Events {
			committed[event.Resource] = append(committed[event.Resource], event)
		}
	}
	for _, watch := range h.Watches {
		if err := checkWatch(watch, committed[watch.Resource]); err != nil {
			return fmt.Errorf("%w: %s from version %d: %w", ErrWatch, watch.Resource, watch.From, err)
		}
	}
	return nil
}

func checkWatch(watch Watch, committed []Event) error {
	start, _ := slices.BinarySearchFunc(committed, watch.From+1, func(e Event, version int64) int {
		return cmp.Compare(e.Version, version)
	})
	due, position := committed[start:], watch.From
	for _, event := range watch.Events {
		switch {
		case event.Version < position:
			return fmt.Errorf("it went back from version %d to %+v", position, event)
		case event.Type == Bookmark && len(due) > 0 && due[0].Version <= event.Version:
			return fmt.Errorf("the bookmark %d skips %+v", event.Version, due[0])
		case event.Type == Bookmark:
		case len(due) == 0:
			return fmt.Errorf("it invented %+v", event)
		case event != due[0]:
			return fmt.Errorf("it gave %+v, when the next change was %+v", event, due[0])
		default:
			due = due[1:]
		}
		position = event.Version
	}
	return nil
}

// checkExpiries demands that a replica which has delivered a change can resume from any later one.
// Until it has, it may still be recovering from an earlier run.
func (h *History) checkExpiries() error {
	if h.MayExpire {
		return nil
	}
	type cache struct {
		resource model.Resource
		replica  int
	}
	live := map[cache]bool{}
	for _, watch := range h.Watches {
		c := cache{watch.Resource, watch.Replica}
		if watch.Expired && live[c] {
			return fmt.Errorf("%w: replica %d had no reason to answer 410 for %s from version %d", ErrWatch, watch.Replica,
				watch.Resource, watch.From)
		}
		live[c] = live[c] || slices.ContainsFunc(watch.Events, func(e Event) bool { return e.Type != Bookmark })
	}
	return nil
}

// checkLists demands of each list, cached or not, the objects as they were at the end of its revision.
func (h *History) checkLists() error {
	store, commits := Store{}, h.Commits
	for _, list := range slices.SortedFunc(slices.Values(h.Lists), func(a, b List) int {
		return cmp.Compare(a.Version, b.Version)
	}) {
		if list.Version&LastIndex != LastIndex {
			return fmt.Errorf("%w: version %d of %s is inside a commit", ErrList, list.Version, list.Resource)
		}
		for ; len(commits) > 0 && commits[0].Revision <= list.Version>>IndexBits; commits = commits[1:] {
			store.Apply(commits[0])
		}
		if want := store.List(list.Resource, list.World); !slices.Equal(list.Items, want) {
			return fmt.Errorf("%w: at version %d it has\n%+v\nand etcd had\n%+v", ErrList, list.Version, list.Items, want)
		}
	}
	return nil
}
