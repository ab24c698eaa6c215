package plugin

import "syscall"

// processAttributes also has the command killed if we are, since nothing would renew its claim. Its own group
// comes with a session, by which a process is found that has left the group and lost its parent.
func processAttributes(ownGroup bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: ownGroup, Pdeathsig: syscall.SIGKILL}
}
