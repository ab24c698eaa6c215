package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"berth.dev/berth/pkg/client/scheduling"
)

const (
	leftoverPoll = 100 * time.Millisecond
	hangUpTime   = time.Second
)

// child is the command that runs under a claim.
type child struct {
	cmd    *exec.Cmd
	grace  time.Duration
	screen *screen
	// interactive is true at a terminal. There the command stays in our process group, so that it
	// can read the keyboard and job control works. Elsewhere it leads a group that is stopped whole.
	interactive bool
	// descendants stand in for that group at a terminal. They are gathered before each signal.
	descendants map[int]*os.Process
	signalling  sync.Mutex
	// cutOff is closed once everything was killed because the lease is ending.
	cutOff chan struct{}
}

func newChild(command []string, grace time.Duration, screen *screen) (*child, error) {
	if _, err := exec.LookPath(command[0]); err != nil {
		return nil, &exitError{code: startCode(err), err: err}
	}
	c := &child{
		cmd: exec.Command(command[0], command[1:]...), grace: grace, screen: screen, descendants: map[int]*os.Process{},
		interactive: isTerminal(os.Stdin) || isTerminal(os.Stdout) || isTerminal(os.Stderr), cutOff: make(chan struct{}),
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
	over := make(chan struct{})
	defer close(over)
	go c.killBeforeLeaseEnds(ctx, over)
	c.supervise(ctx.Done(), signals, exited)
	if status, ok := c.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalCode(status.Signal())
	}
	return c.cmd.ProcessState.ExitCode()
}

// killBeforeLeaseEnds cuts any grace short if renewal fails, at half of what is left of the lease. It
// runs apart from supervise, which may be waiting for something else, or for a full stderr.
func (c *child) killBeforeLeaseEnds(held context.Context, over <-chan struct{}) {
	select {
	case <-over:
		return
	case <-held.Done():
	}
	lease, ok := errors.AsType[*scheduling.LeaseError](context.Cause(held))
	if !ok {
		return
	}
	select {
	case <-over:
	case <-time.After(time.Until(lease.Ends) / 2):
		c.signal(os.Kill)
		close(c.cutOff)
	}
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
			c.kill(exited)
			return
		case <-exited:
			if overdue != nil {
				c.outlastLeftovers(overdue)
			}
			return
		}
	}
}

func (c *child) kill(exited <-chan struct{}) {
	// A shell ignores SIGTERM, and puts the terminal back in order only if it is let go.
	if c.interactive && c.signal(syscall.SIGHUP) {
		select {
		case <-exited:
		case <-time.After(hangUpTime):
		}
	}
	c.signal(os.Kill)
	<-exited
}

// outlastLeftovers keeps what a stopped command has started from using the member after its release.
func (c *child) outlastLeftovers(overdue <-chan time.Time) {
	for c.signal(syscall.Signal(0)) {
		select {
		case <-overdue:
			c.signal(os.Kill)
			return
		case <-c.cutOff:
			return
		case <-time.After(leftoverPoll):
		}
	}
}

// signal goes to the command and all that it has started, and reports whether any is still there.
func (c *child) signal(s os.Signal) bool {
	if !c.interactive {
		return signalGroup(c.cmd.Process, s) == nil
	}
	c.signalling.Lock()
	defer c.signalling.Unlock()
	family := slices.AppendSeq([]*os.Process{c.cmd.Process}, maps.Values(c.descendants))
	children := childrenByParent()
	for i := 0; i < len(family); i++ {
		// The id of a process that has ended may be a stranger's by now.
		if family[i].Signal(syscall.Signal(0)) != nil {
			continue
		}
		for _, pid := range children[family[i].Pid] {
			if c.descendants[pid] != nil {
				continue
			}
			if process, err := os.FindProcess(pid); err == nil {
				c.descendants[pid], family = process, append(family, process)
			}
		}
	}
	reached := false
	for _, process := range family {
		reached = process.Signal(s) == nil || reached
	}
	return reached
}

// childrenByParent is empty on a system without Linux's /proc.
func childrenByParent() map[int][]int {
	children := map[int][]int{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file)
		// The line is "pid (name) state parent ...", and the name may hold anything.
		var pid, parent int
		var state string
		_, _ = fmt.Sscan(string(stat), &pid)
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err == nil && pid > 0 {
			children[parent] = append(children[parent], pid)
		}
	}
	return children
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
