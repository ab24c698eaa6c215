// Package clock builds a berth whose wall clock a test can set. The shipped program has no such hook.
//
// The clock is the one that the rules read and whose times they store. Timers keep running evenly, as they do on
// a machine whose time is set.
package clock

import (
	"os"
	"path"
	"strings"
	"time"

	"berth.dev/berth/test/internal/harness"
)

// fileVariable names the file that holds a replica's offset.
const fileVariable = "BERTH_TEST_CLOCK"

// readings are the places where berth reads the time to store it, or to compare it with a stored one.
var readings = map[string][2]string{
	"internal/server/ledger/round.go":        {"Begin(time.Now())", "Begin(time.Now().Add(offset()))"},
	"internal/server/reconcile/reconcile.go": {"time.Until(again)", "time.Until(again)-offset()"},
	"pkg/registry/internal/stored/member.go": {"time.Now()", "time.Now().Add(offset())"},
}

// Build returns the program.
func Build(t harness.T) string {
	t.Helper()
	read := func(file string) string {
		text, err := os.ReadFile(harness.Path(t, file))
		harness.Must(t, err)
		return string(text)
	}
	sources, offset := map[string]string{}, read("test/robustness/testdata/offset.go")
	for file, edit := range readings {
		source, dir := read(file), path.Dir(file)
		if strings.Count(source, edit[0]) != 1 {
			t.Fatalf("%s does not have %q once", file, edit[0])
		}
		sources[file] = strings.Replace(source, edit[0], edit[1], 1)
		sources[dir+"/offset.go"] = strings.Replace(offset, "package clock", "package "+path.Base(dir), 1)
	}
	return harness.BuildEdited(t, "berth-clock", sources)
}

// Clock is the wall clock of one replica.
type Clock struct{ file string }

// New gives a replica of the program from Build a clock that is right.
func New(t harness.T, replica *harness.Berth) Clock {
	t.Helper()
	c := Clock{harness.WriteFile(t, "clock", []byte("0s"))}
	replica.Env = append(replica.Env, fileVariable+"="+c.file)
	return c
}

// Set makes the clock jump, to be so far ahead of the machine's.
func (c Clock) Set(t harness.T, offset time.Duration) {
	t.Helper()
	harness.Must(t, os.WriteFile(c.file+".new", []byte(offset.String()), 0o600))
	harness.Must(t, os.Rename(c.file+".new", c.file))
}
