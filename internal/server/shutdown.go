package server

import (
	"context"
	"fmt"
	"time"
)

// stopTimeout is how long the loops and the storage have to stop, once no request is left.
const stopTimeout = 10 * time.Second

// runWithDeadline gives up on a shutdown that hangs, so that the process can exit. That is as safe as a crash.
func (s *server) runWithDeadline(ctx context.Context) error {
	serving, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- s.run(serving, stop) }()
	select {
	case err := <-done:
		return err
	case <-serving.Done():
	}
	draining := s.options.run.ShutdownDelayDuration + s.options.run.RequestTimeout
	select {
	case <-s.work.Done():
	case <-time.After(draining):
	}
	select {
	case err := <-done:
		return err
	case <-time.After(stopTimeout):
		return fmt.Errorf("gave up on a clean shutdown: parts of the server were still running after %v", stopTimeout)
	}
}
