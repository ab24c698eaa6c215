package server

import "testing"

func TestTheHeapGoalIsGenerousOnlyWhileSmall(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 600, 20: 600, 80: 300, 160: 100, 320: 70, 4096: 70} {
		if got := gcPercent(liveMiB << 20); got != want {
			t.Errorf("with %d MiB live: %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
