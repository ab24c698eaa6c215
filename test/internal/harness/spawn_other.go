//go:build !linux

package harness

import "os/exec"

// spawn starts cmd. Only Linux can tie a child's life to its parent's.
func spawn(cmd *exec.Cmd) error { return cmd.Start() }
