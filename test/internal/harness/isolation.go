package harness

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
)

// isolated is set in the environment of a program that RunIsolated has started again.
const isolated = "BERTH_TEST_ISOLATED"

// RunIsolated is Run in namespaces of its own: it starts this program again with no network but loopback, with an empty
// /run, /var/lib and /var/log, and able to write only to bin, Go's cache and the temporary directory. Nothing can be
// fetched in there, so it is told the programs that body needs besides berth and etcd.
func RunIsolated(programs []string, body func(t T) int) int {
	if os.Getenv(isolated) != "" {
		return Run(body)
	}
	return Run(func(t T) int {
		Build(t, "./cmd/berth")
		for _, name := range append([]string{"etcd"}, programs...) {
			Program(t, name)
		}
		self, err := os.Executable()
		Must(t, err)
		args := []string{
			"--die-with-parent", "--unshare-all", "--cap-drop", "ALL", "--setenv", isolated, "yes",
			"--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev",
			"--tmpfs", "/run", "--tmpfs", "/var/lib", "--tmpfs", "/var/log",
		}
		for _, dir := range []string{os.TempDir(), Path(t, "bin"), Go(t, "env", "GOCACHE")} {
			args = append(args, "--bind", dir, dir)
		}
		cmd := exec.Command(Program(t, "bwrap"), append(append(args, self), os.Args[1:]...)...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		Must(t, spawn(cmd))
		if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
			Must(t, err)
		}
		return cmd.ProcessState.ExitCode()
	})
}

// mustBeIsolated fails t outside RunIsolated.
func mustBeIsolated(t T, what string) {
	t.Helper()
	addresses, err := net.InterfaceAddrs()
	Must(t, err)
	for _, address := range addresses {
		if ip, _, _ := strings.Cut(address.String(), "/"); !net.ParseIP(ip).IsLoopback() {
			t.Fatalf("%s must not run where it can listen on %s", what, ip)
		}
	}
	if os.Getenv(isolated) == "" {
		t.Fatalf("%s runs only under RunIsolated", what)
	}
}

// AtHand reports whether Program would return at once.
func AtHand(t T, name string) bool {
	t.Helper()
	return exec.Command(Path(t, "hack/tool.sh"), "--at-hand", name).Run() == nil
}
