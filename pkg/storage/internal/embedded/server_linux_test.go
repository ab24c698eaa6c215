package embedded

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// tcpSockets counts this process's descriptors that the kernel lists as TCP.
func tcpSockets(t *testing.T) (count int) {
	var fields []string
	for _, table := range []string{"/proc/self/net/tcp", "/proc/self/net/tcp6"} {
		rows, _ := os.ReadFile(table) // the second is absent without IPv6
		for row := range strings.Lines(string(rows)) {
			fields = append(fields, "socket:["+strings.Fields(row)[9]+"]")
		}
	}
	descriptors, err := filepath.Glob("/proc/self/fd/*")
	if err != nil {
		t.Fatal(err)
	}
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); slices.Contains(fields, target) {
			count++
		}
	}
	return count
}

func TestOpensNoTCPSocket(t *testing.T) {
	client, _ := startSmall(t, 1<<30)
	if _, err := client.Put(t.Context(), "key", "value"); err != nil {
		t.Fatal(err)
	}
	control, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = control.Close() }()
	if got := tcpSockets(t); got != 1 {
		t.Errorf("found %d TCP sockets, want only this test's own", got)
	}
}
