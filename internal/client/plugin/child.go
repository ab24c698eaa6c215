package plugin

import (
	"bytes"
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
)

const (
	leftoverPoll = 100 * time.Millisecond
	hangUpTime   = time.Second
)

// child is the command that runs under a claim, or works on a member.
type child struct {
	cmd    *exec.Cmd
	grace  time.Duration
	screen *screen
	// stopLine is shown when the command is told to stop.
	stopLine string
	// stopLeftovers stops what the command has left running, even if it ended by itself.
	stopLeftovers bool
	// interactive is true at a terminal. There the command stays in our process group, so that it
	// can read the keyboard and job control works. Elsewhere it leads a group that is stopped whole.
	interactive bool
	// descendants stand in for that group at a terminal, and elsewhere have those that have left it, as "timeout" does.
	// They are gathered before each signal.
	descendants map[int]*os.Process
	signalling  sync.Mutex
	// cutOff is closed once everything was killed because the lease is ending.
	cutOff chan struct{}
}

// findCommand lets a mistyped command fail before anything is claimed or taken for it.
func findCommand(command []string) error {
	if _, err := exec.LookPath(command[0]); err != nil {
		return &exitError{code: startCode(err), err: err}
	}
	return nil
}

// newChild leaves it to the caller to connect the command's streams.
func newChild(command []string, grace time.Duration, screen *screen, interactive bool) *child {
	c := &child{
		cmd: exec.Command(command[0], command[1:]...), grace: grace, screen: screen, descendants: map[int]*os.Process{},
		stopLine: "stopping the command", interactive: interactive, cutOff: make(chan struct{}),
	}
	c.cmd.SysProcAttr = processAttributes(!interactive)
	return c
}

// run returns the command's exit code once it has ended. It passes signals on. When stop is closed
// the command has its grace period to end, and when kill is, none.
func (c *child) run(env []string, signals <-chan os.Signal, stop, kill <-chan struct{}) int {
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
	if !c.interactive {
		dismiss := killGroupIfWeDie(c.cmd.Process)
		defer dismiss()
	}
	exited := make(chan struct{})
	go func() {
		_ = c.cmd.Wait() // ProcessState has the outcome.
		close(exited)
	}()
	over := make(chan struct{})
	defer close(over)
	go c.killOn(kill, over)
	c.supervise(stop, signals, exited)
	if status, ok := c.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalCode(status.Signal())
	}
	return c.cmd.ProcessState.ExitCode()
}

// killOn runs apart from supervise, which may be waiting for something else, or for a full stderr.
func (c *child) killOn(kill, over <-chan struct{}) {
	select {
	case <-over:
	case <-kill:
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
			c.screen.line(c.stopLine)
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
			if overdue == nil && c.stopLeftovers {
				stop(syscall.SIGTERM)
			}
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
	c.signalling.Lock()
	defer c.signalling.Unlock()
	family := c.family()
	reached := !c.interactive && signalGroup(c.cmd.Process, s) == nil
	for _, process := range family {
		if c.interactive || !inGroup(process, c.cmd.Process) {
			reached = process.Signal(s) == nil || reached
		}
	}
	return reached
}

// family is the command and all that it is known to have started.
func (c *child) family() []*os.Process {
	family := slices.AppendSeq([]*os.Process{c.cmd.Process}, maps.Values(c.descendants))
	children := childrenByParent()
	for i := 0; i < len(family); i++ {
		// The id of a process that has ended may be a stranger's by now, unless it still names the command's session.
		if (i > 0 || c.interactive) && family[i].Signal(syscall.Signal(0)) != nil {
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
	return family
}

// childrenByParent also has a session's processes under its leader. It is empty on a system without Linux's /proc.
func childrenByParent() map[int][]int {
	children := map[int][]int{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file)
		// The line is "pid (name) state parent group session ...", and the name may hold anything.
		var pid, parent, group, session int
		var state string
		_, _ = fmt.Sscan(string(stat), &pid)
		_, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &group, &session)
		if err != nil || pid == 0 {
			continue
		}
		if children[parent] = append(children[parent], pid); session != pid {
			children[session] = append(children[session], pid)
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
