//go:build unix

package plugin

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func signalGroup(leader *os.Process, s os.Signal) error {
	number, _ := s.(syscall.Signal)
	return syscall.Kill(-leader.Pid, number)
}

func inGroup(process, leader *os.Process) bool {
	group, err := syscall.Getpgid(process.Pid)
	return err == nil && group == leader.Pid
}

// killGroupIfWeDie keeps a command's children off a member that passes on after we were killed. It starts a watcher
// that reads a pipe which only we hold open. On a system without /bin/sh it does nothing.
func killGroupIfWeDie(leader *os.Process) (dismiss func()) {
	watcher := exec.Command("/bin/sh", "-c", `read -r _; kill -s KILL -- "-$0"`, strconv.Itoa(leader.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Signals to our own group must not reach it.
	if _, err := watcher.StdinPipe(); err != nil || watcher.Start() != nil {
		return func() {}
	}
	return func() {
		_ = watcher.Process.Kill() // It may have ended already.
		_ = watcher.Wait()
	}
}
