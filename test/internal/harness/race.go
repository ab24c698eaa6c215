//go:build race

package harness

// Tests that run under the race detector start a berth that does too.
const (
	raceFlag  = "-race"
	serverDir = "bin/race"
)
