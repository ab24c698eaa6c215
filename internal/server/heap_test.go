package server

import "testing"

func TestTheHeapGoalIsGenerousOnlyWhileSmall(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 500, 20: 500, 64: 300, 192: 100, 384: 50, 4096: 50} {
		if got := gcPercent(liveMiB << 20); got != want {
			t.Errorf("with %d MiB live: %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
