package harness

import (
	"context"
	"io"
	"net"
	"strconv"
	"strings"
)

// Balance stands in for a Service. It listens on a new loopback port, which it returns, and hands
// each connection to the next of the given loopback ports that accepts it.
func Balance(t T, ports ...int) int {
	t.Helper()
	return balance(context.Background(), t, ports)
}

// Relay passes connections on to a loopback URL, from the port that it returns, until cut ends them for good.
func Relay(t T, to string) (port int, cut func()) {
	t.Helper()
	target, err := strconv.Atoi(to[strings.LastIndex(to, ":")+1:])
	Must(t, err)
	ctx, cut := context.WithCancel(context.Background())
	return balance(ctx, t, []int{target}), cut
}

func balance(ctx context.Context, t T, ports []int) int {
	t.Helper()
	port := FreePort(t)
	listener, err := net.Listen("tcp", loopback(port))
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for turn := 0; ; turn++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer context.AfterFunc(ctx, func() { _ = client.Close() })()
				forward(client, ports, turn)
			}()
		}
	}()
	return port
}

func forward(client net.Conn, ports []int, turn int) {
	defer client.Close()
	for i := range ports {
		server, err := net.Dial("tcp", loopback(ports[(turn+i)%len(ports)]))
		if err != nil {
			continue
		}
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
		return
	}
}
