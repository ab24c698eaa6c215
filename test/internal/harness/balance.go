package harness

import (
	"io"
	"net"
)

// Balance stands in for a Service. It listens on a new loopback port, which it returns, and hands
// each connection to the next of the given loopback ports that accepts it.
func Balance(t T, ports ...int) int {
	t.Helper()
	port := FreePort(t)
	listener, err := net.Listen("tcp", loopback(port))
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for turn := 0; ; turn++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(client, ports, turn)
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
