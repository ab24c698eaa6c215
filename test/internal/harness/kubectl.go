package harness

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Result is what a command printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Kubectl runs kubectl as this user and returns its stdout. It fails t if kubectl fails.
func (u *User) Kubectl(t T, args ...string) string {
	t.Helper()
	return u.KubectlIn(t, "", args...)
}

// KubectlIn is Kubectl with text on stdin, for "-f -".
func (u *User) KubectlIn(t T, stdin string, args ...string) string {
	t.Helper()
	result := u.TryKubectl(t, stdin, args...)
	if result.Code != 0 {
		t.Fatalf("kubectl %s: exit code %d\n%s%s", strings.Join(args, " "), result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// TryKubectl runs kubectl as this user, and leaves it to the caller to judge the result.
func (u *User) TryKubectl(t T, stdin string, args ...string) Result {
	t.Helper()
	return u.Exec(t, stdin, Program(t, "kubectl"), args...)
}

// StartKubectl starts a kubectl that keeps running, such as "get --watch". Its output is in Log.
func (u *User) StartKubectl(t T, args ...string) *Process {
	t.Helper()
	p := NewProcess(t, "kubectl "+strings.Join(args, " "), Program(t, "kubectl"), args, nil)
	p.Env = u.Environ(t)
	p.Start(t)
	return p
}

// Exec runs any program, such as a shell, to its end in the environment that Environ describes.
func (u *User) Exec(t T, stdin, program string, args ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), u.Environ(t)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	cmd.WaitDelay = time.Second
	Must(t, spawn(cmd))
	timeout := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // The result carries the exit code.
	if !timeout.Stop() {
		t.Fatalf("%v is still running after %v\n%s%s", cmd, Patience, &stdout, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Environ returns the variables that make kubectl act as this user and ignore the developer's own
// settings. They put kubectl, and the programs that Build has made, first on PATH.
func (u *User) Environ(t T) []string {
	t.Helper()
	path := []string{Path(t, "bin"), filepath.Dir(Program(t, "kubectl")), os.Getenv("PATH")}
	return []string{
		"KUBECONFIG=" + u.Kubeconfig,
		"KUBECACHEDIR=" + u.Kubeconfig + ".cache",
		"KUBERC=off",
		"PATH=" + strings.Join(path, string(os.PathListSeparator)),
	}
}
