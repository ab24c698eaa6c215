package harness_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

func TestAChildDiesWithItsParent(t *testing.T) {
	const parentMark = "HARNESS_TEST_PARENT"
	if os.Getenv(parentMark) != "" {
		child := harness.NewProcess(t, "child", "sleep", []string{"600"}, nil)
		child.Start(t)
		fmt.Println(child.PID())
		child.Wait(t)
		return
	}

	parent := harness.NewProcess(t, "parent", os.Args[0], []string{"-test.run=^" + t.Name() + "$"}, nil)
	parent.Env = []string{parentMark + "=1", "GOTMPDIR=" + t.TempDir()}
	parent.Start(t)
	var pid int
	harness.Eventually(t, "the child's id", func() error {
		_, err := fmt.Sscanln(parent.Log(), &pid)
		return err
	})
	// A process that has ended has no command line, even before it is reaped.
	ended := func() error {
		if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); len(command) > 0 {
			return errors.New("it is running")
		}
		return nil
	}
	if ended() == nil {
		t.Fatal("the child ended before its parent")
	}
	parent.Kill()
	harness.Eventually(t, "the child to end", ended)
}
