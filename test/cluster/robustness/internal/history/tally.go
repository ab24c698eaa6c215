package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Tally counts what a run exercised.
type Tally map[string]int

// minimum is the least that makes a run worth believing.
func minimum() Tally {
	least := Tally{
		"answers": 1000, "landings": 100, "evictions": 5, "releases": 5, "dry runs": 5,
		"with victims accepted": 5, "with victims refused": 5, "nodes deleted": 1, "nodes back": 1, "nodes cordoned": 1,
	}
	for _, route := range []Route{CoreBinding, Creation, Binding, AtomicSet, SetEntry, Extender, Allocation} {
		least[fmt.Sprint(route, " ", Accepted)], least[fmt.Sprint(route, " ", Refused)] = 3, 3
	}
	for _, cause := range []string{
		"InsufficientResource", "HostPortConflict", "PodAntiAffinityConflict", "VolumeLimitExceeded", "DeviceConflict",
		"HostUnschedulable", "HostNotFound", "VictimNotPreemptible",
	} {
		least["cause "+cause] = 3
	}
	return least
}

func (t Tally) countIf(name string, happened bool) {
	if happened {
		t[name]++
	}
}

// Enough returns ErrTooLittle unless each kind of traffic took place.
func (t Tally) Enough() error {
	least := minimum()
	for _, name := range slices.Sorted(maps.Keys(least)) {
		if t[name] < least[name] {
			return fmt.Errorf("%w: %q is %d, and must be %d", ErrTooLittle, name, t[name], least[name])
		}
	}
	return nil
}

func (t Tally) String() string {
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		counts = append(counts, fmt.Sprintf("%s: %d", name, t[name]))
	}
	return strings.Join(counts, ", ")
}
