package plugin

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const leftoverPoll = 50 * time.Millisecond

// child is the command that runs under a claim.
type child struct {
	cmd    *exec.Cmd
	grace  time.Duration
	screen *screen
	// interactive is true at a terminal. There the command stays in our process group, so that it
	// can read the keyboard and job control works. Elsewhere it leads a group that is stopped whole.
	interactive bool
}

func newChild(command []string, grace time.Duration, screen *screen) (*child, error) {
	if _, err := exec.LookPath(command[0]); err != nil {
		return nil, &exitError{code: startCode(err), err: err}
	}
	c := &child{
		cmd: exec.Command(command[0], command[1:]...), grace: grace, screen: screen,
		interactive: isTerminal(os.Stdin) || isTerminal(os.Stdout) || isTerminal(os.Stderr),
	}
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	c.cmd.SysProcAttr = processAttributes(!c.interactive)
	return c, nil
}

// run returns the command's exit code once it has ended. It passes signals on, and stops the
// command when the context ends.
func (c *child) run(ctx context.Context, env []string, signals <-chan os.Signal) int {
	select {
	case s := <-signals:
		return signalCode(s)
	default:
	}
	// The kernel ties the command's life to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	c.cmd.Env = env
	if err := c.cmd.Start(); err != nil {
		c.screen.line("error: " + err.Error())
		return startCode(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = c.cmd.Wait() // ProcessState has the outcome.
		close(exited)
	}()
	c.supervise(ctx.Done(), signals, exited)
	if status, ok := c.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalCode(status.Signal())
	}
	return c.cmd.ProcessState.ExitCode()
}

func (c *child) supervise(lost <-chan struct{}, signals <-chan os.Signal, exited <-chan struct{}) {
	var overdue <-chan time.Time
	stop := func(s os.Signal) {
		c.signal(s)
		if overdue == nil {
			overdue = time.After(c.grace)
		}
	}
	for {
		select {
		case <-lost:
			lost = nil
			c.screen.line("the claim is lost; stopping the command")
			stop(syscall.SIGTERM)
		case s := <-signals:
			// A terminal sends these to the command itself, which may well carry on, as a shell does.
			if !c.interactive || s != os.Interrupt && s != syscall.SIGQUIT {
				stop(s)
			}
		case <-overdue:
			c.screen.linef("the command is still running after %v; killing it", c.grace)
			c.signal(os.Kill)
			<-exited
			return
		case <-exited:
			if overdue != nil && !c.interactive {
				c.outlastGroup(overdue)
			}
			return
		}
	}
}

// outlastGroup keeps what a stopped command has started from using the member after its release.
func (c *child) outlastGroup(overdue <-chan time.Time) {
	for signalGroup(c.cmd.Process, syscall.Signal(0)) == nil {
		select {
		case <-overdue:
			c.signal(os.Kill)
			return
		case <-time.After(leftoverPoll):
		}
	}
}

// signal ignores failure: the command has ended, or is killed when its time is up.
func (c *child) signal(s os.Signal) {
	if c.interactive {
		_ = c.cmd.Process.Signal(s)
		return
	}
	_ = signalGroup(c.cmd.Process, s)
}

func signalCode(s os.Signal) int {
	number, _ := s.(syscall.Signal)
	return exitSignal + int(number)
}

func startCode(err error) int {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitNotFound
	}
	return exitCannotRun
}
