package plugin

import "syscall"

// processAttributes also has the command killed if we are, since nothing would renew its claim.
func processAttributes(ownGroup bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: ownGroup, Pdeathsig: syscall.SIGKILL}
}
