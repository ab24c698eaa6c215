// Package compat_test holds each release to what earlier ones promised: their stored data, and the API, Go names and
// flags that their manual shows.
//
// A baseline is a sorted list of facts, one to a line. This adds what is new to the baselines, and refuses if
// anything is broken, unless -force follows:
//
//	go test ./test/compat -update
package compat_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"berth.dev/berth/test/internal/harness"
)

var (
	update = flag.Bool("update", false, "add what is new to the baselines")
	force  = flag.Bool("force", false, "with -update, accept breaking changes too")
)

// demands marks a fact that binds the user, not berth. It may go, but may not be added to what was released.
const demands = " demands "

type facts []string

func (f *facts) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func (f facts) sorted() facts { return slices.Compact(slices.Sorted(slices.Values(f))) }

func breaks(released, current facts) []string {
	released, current = released.sorted(), current.sorted()
	var found []string
	for _, fact := range released {
		if _, kept := slices.BinarySearch(current, fact); !kept && !strings.Contains(fact, demands) {
			found = append(found, "gone or changed: "+fact)
		}
	}
	for _, fact := range current {
		subject, _, isDemand := strings.Cut(fact, demands)
		if _, old := slices.BinarySearch(released, fact); !isDemand || old {
			continue
		}
		if slices.ContainsFunc(released, func(f string) bool { return strings.HasPrefix(f, subject+" ") }) {
			found = append(found, "new: "+fact)
		}
	}
	return found
}

func hold(file string, current facts, update, force bool) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	released := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
	if found := breaks(released, current); len(found) > 0 && (!update || !force) {
		return fmt.Errorf(
			"this breaks what %s promises. If that was never released, run go test ./test/compat -update -force\n%s", file,
			strings.Join(found, "\n"))
	}
	if update {
		return os.WriteFile(file, []byte(strings.Join(current.sorted(), "\n")+"\n"), 0o644)
	}
	// What is not recorded could be taken away again unnoticed.
	if added := slices.DeleteFunc(current.sorted(), func(fact string) bool {
		return slices.Contains(released, fact)
	}); len(added) > 0 {
		return fmt.Errorf("%s lacks these facts. To record them, run go test ./test/compat -update\n%s", file,
			strings.Join(added, "\n"))
	}
	return nil
}

func holdTo(t *testing.T, baseline string, current facts) {
	t.Helper()
	harness.Must(t, hold("testdata/"+baseline, current, *update, *force))
}

// change edits the text that facts are drawn from. It is a break if want is not empty.
type change struct{ old, new, want string }

func expectBreaks(t *testing.T, source string, draw func(*testing.T, string) facts, changes map[string]change) {
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			if !strings.Contains(source, c.old) {
				t.Fatalf("the source has no %q", c.old)
			}
			found := strings.Join(breaks(draw(t, source), draw(t, strings.ReplaceAll(source, c.old, c.new))), "\n")
			if !strings.Contains(found, c.want) || c.want == "" && found != "" {
				t.Errorf("found %q, want %q", found, c.want)
			}
		})
	}
}

func TestUpdatingHidesNoBreakUnlessForced(t *testing.T) {
	for name, c := range map[string]struct {
		current               facts
		update, force, passes bool
		left                  string
	}{
		"no change":            {facts{"a"}, false, false, true, "a\n"},
		"an addition":          {facts{"b", "a"}, false, false, false, "a\n"},
		"an addition, updated": {facts{"b", "a"}, true, false, true, "a\nb\n"},
		"a break":              {facts{"b"}, false, true, false, "a\n"},
		"a break, updated":     {facts{"b"}, true, false, false, "a\n"},
		"a break, forced":      {facts{"b"}, true, true, true, "b\n"},
	} {
		file := harness.WriteFile(t, "baseline", []byte("a\n"))
		passes := hold(file, c.current, c.update, c.force) == nil
		left, err := os.ReadFile(file)
		harness.Must(t, err)
		if diff := cmp.Diff([]any{c.passes, c.left}, []any{passes, string(left)}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
