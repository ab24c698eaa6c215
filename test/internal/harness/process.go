package harness

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const logLinesShown = 60

// Process is a program that can be started, ended and started again. Its log spans all its runs.
type Process struct {
	// Program, Args and Env (added to this process's) may be changed between runs.
	Program   string
	Args, Env []string

	name, logFile string
	ready         func() error

	mu  sync.Mutex
	run *run
}

type run struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// NewProcess prepares a program without starting it. Start waits until ready, if given, returns
// nil. The process is killed when t ends.
func NewProcess(t T, name, program string, args []string, ready func() error) *Process {
	t.Helper()
	p := &Process{Args: args, name: name, Program: program, logFile: WriteFile(t, "log", nil), ready: ready}
	t.Cleanup(func() { p.expectNoRace(t) })
	t.Cleanup(p.Kill)
	p.ShowLogOnFailure(t)
	return p
}

// Start starts the process, or starts it again after it has ended, and waits until it is ready.
func (p *Process) Start(t T) {
	t.Helper()
	p.Launch(t)
	p.WaitReady(t)
}

// Launch starts the process and does not wait.
func (p *Process) Launch(t T) {
	t.Helper()
	if p.Running() {
		t.Fatalf("%s is already running", p.name)
	}
	log, err := os.OpenFile(p.logFile, os.O_WRONLY|os.O_APPEND, 0)
	Must(t, err)
	defer log.Close()
	r := &run{cmd: exec.Command(p.Program, p.Args...), exited: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr, r.cmd.Env = log, log, append(os.Environ(), p.Env...)
	Must(t, spawn(r.cmd))
	go func() {
		_ = r.cmd.Wait() // Wait reports the exit code.
		close(r.exited)
	}()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.run = r
}

// WaitReady waits until the process is ready, and fails t as soon as it exits.
func (p *Process) WaitReady(t T) {
	t.Helper()
	if p.ready == nil {
		return
	}
	if err := poll(p.current().exited, p.ready); err != nil {
		t.Fatalf("%s did not become ready (still running: %t): %v\n%s", p.name, p.Running(), err, p.logTail())
	}
}

// Wait waits for the process to end and returns its exit code, or -1 if a signal ended it.
func (p *Process) Wait(t T) int {
	t.Helper()
	r := p.current()
	select {
	case <-r.exited:
	case <-time.After(Patience):
		t.Fatalf("%s is still running after %v", p.name, Patience)
	}
	return r.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and then does what Wait does.
func (p *Process) Stop(t T) int {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Resume()
	return p.Wait(t)
}

// Kill sends SIGKILL and waits for the process to end.
func (p *Process) Kill() {
	if r := p.current(); r != nil {
		_ = r.cmd.Process.Kill() // It may have ended already.
		<-r.exited
	}
}

// Restart stops the process gracefully and starts it again.
func (p *Process) Restart(t T) {
	t.Helper()
	p.Stop(t)
	p.Start(t)
}

// Pause freezes the process with SIGSTOP.
func (p *Process) Pause() { p.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() { p.Signal(syscall.SIGCONT) }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.current().cmd.Process.Signal(signal) }

// PID is the process's id in its latest run.
func (p *Process) PID() int { return p.current().cmd.Process.Pid }

// Running reports whether the process was started and has not ended.
func (p *Process) Running() bool {
	r := p.current()
	if r == nil {
		return false
	}
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

// Log returns all that the process has written to stdout and stderr.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// ShowLogOnFailure shows the end of the log if t fails. A test calls it for a shared process.
func (p *Process) ShowLogOnFailure(t T) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("--- the log of %s ends:\n%s", p.name, p.logTail())
		}
	})
}

// expectNoRace fails t with the first report of the race detector in the log.
func (p *Process) expectNoRace(t T) {
	if _, rest, found := strings.Cut(p.Log(), "WARNING: DATA RACE"); found {
		report, _, _ := strings.Cut(rest, "==================")
		t.Fatalf("%s has a data race:%s", p.name, report)
	}
}

func (p *Process) logTail() string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-logLinesShown):], "\n")
}

func (p *Process) current() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run
}
