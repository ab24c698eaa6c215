package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// The range is below the ports that kernels give to outgoing connections, so a port stays free
// while its server restarts.
const (
	firstPort = 20000
	portCount = 10000
)

// FreePort reserves a loopback port until t ends, also against other processes that use the harness.
func FreePort(t T) int {
	t.Helper()
	for range 1000 {
		port := firstPort + rand.IntN(portCount)
		unlock, err := lock(t, strconv.Itoa(port), syscall.LOCK_NB)
		if err != nil {
			continue
		}
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			unlock()
			continue
		}
		Must(t, listener.Close())
		t.Cleanup(unlock)
		return port
	}
	t.Fatalf("no free port from %d to %d", firstPort, firstPort+portCount-1)
	return 0
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// lock takes a lock that all of this user's processes share. It ends with the process.
func lock(t T, name string, flags int) (unlock func(), err error) {
	t.Helper()
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("berth-locks-%d", os.Getuid()))
	Must(t, os.MkdirAll(dir, 0o700))
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_RDWR, 0o600)
	Must(t, err)
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|flags); err != nil {
		_ = file.Close()
		return nil, err
	}
	return func() { _ = file.Close() }, nil
}
