package plugin

import (
	"os"
	"syscall"
)

func processAttributes(bool) *syscall.SysProcAttr { return nil }

// signalGroup reaches the command alone, and only with os.Kill: Windows has no more.
func signalGroup(leader *os.Process, s os.Signal) error { return leader.Signal(s) }

func inGroup(process, leader *os.Process) bool { return process == leader }

func killGroupIfWeDie(*os.Process) (dismiss func()) { return func() {} }
