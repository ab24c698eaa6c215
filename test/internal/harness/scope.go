// Package harness starts real programs on loopback for tests, the benchmark and the demo: etcd,
// berth, a Kubernetes control plane and kubectl.
//
// Whatever a function starts is ended when the T that it was given ends, and the end of its log is
// shown if that T failed. To share a server between tests, start it under Run in TestMain:
//
//	var server *harness.Berth
//
//	func TestMain(m *testing.M) {
//		os.Exit(harness.Run(func(t harness.T) int {
//			server = harness.StartBerth(t, harness.BerthOptions{})
//			return m.Run()
//		}))
//	}
package harness

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
)

// T is the part of testing.TB that the harness needs. Run provides one outside tests.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// Run calls body with a T that lasts until body returns, and returns body's exit code. Fatalf, from
// any goroutine, and an interrupt both clean up and exit the program. Calls may be nested.
func Run(body func(t T) int) int {
	s := &scope{}
	program.once.Do(exitOnSignal)
	program.Cleanup(s.close)
	defer s.close()
	code := body(s)
	s.failed.Store(code != 0)
	return code
}

// program outlives every scope, so that an early exit cleans up all of them.
var program struct {
	scope
	once sync.Once
}

func exitOnSignal() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		program.close()
		os.Exit(1)
	}()
}

type scope struct {
	failed   atomic.Bool
	closing  sync.Mutex
	mu       sync.Mutex
	cleanups []func()
}

func (s *scope) Helper() {}

func (s *scope) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (s *scope) Fatalf(format string, args ...any) {
	s.Logf(format, args...)
	program.failed.Store(true)
	program.close()
	os.Exit(1)
}

func (s *scope) Failed() bool { return s.failed.Load() || program.failed.Load() }

func (s *scope) Cleanup(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *scope) TempDir() string {
	dir, err := os.MkdirTemp("", "berth-")
	Must(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (s *scope) close() {
	s.closing.Lock()
	defer s.closing.Unlock()
	s.mu.Lock()
	cleanups := s.cleanups
	s.cleanups = nil
	s.mu.Unlock()
	for i := len(cleanups) - 1; i >= 0; i-- {
		cleanups[i]()
	}
}

// Must fails t if there was an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
