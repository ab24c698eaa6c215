package server

import "testing"

func TestTheHeapGoalIsGenerousOnlyWhileSmall(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 500, 20: 500, 64: 300, 128: 200, 512: 100, 640: 80, 4096: 65} {
		if got := gcPercent(liveMiB << 20); got != want {
			t.Errorf("with %d MiB live: %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
