//go:build unix

package plugin

import (
	"os"
	"syscall"
)

func signalGroup(leader *os.Process, s os.Signal) error {
	number, _ := s.(syscall.Signal)
	return syscall.Kill(-leader.Pid, number)
}
