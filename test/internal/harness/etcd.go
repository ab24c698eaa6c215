package harness

import (
	"fmt"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
)

// EtcdOptions describes an etcd cluster. The zero value is one member with berth's raised limits.
type EtcdOptions struct {
	// Members is the size of the cluster.
	Members int
	// DefaultLimits leaves the size of a transaction at etcd's own defaults.
	DefaultLimits bool
	// Flags are added to each member's command line.
	Flags []string
	// Advertise, if set, gives the URL at which the others are to reach a member that listens at this one.
	Advertise func(peerURL string) string
}

// Etcd is a running etcd cluster, with fsync on and without TLS.
type Etcd struct {
	Members []*EtcdMember
}

// EtcdMember is one process of an etcd cluster.
type EtcdMember struct {
	*Process
	Name, URL, PeerURL, DataDir string
	listenPeerURL               string
}

// StartEtcd starts an etcd cluster and waits until every member is healthy.
func StartEtcd(t T, options EtcdOptions) *Etcd {
	t.Helper()
	etcd := &Etcd{}
	var peers []string
	for i := range max(1, options.Members) {
		m := &EtcdMember{
			Name:    fmt.Sprintf("etcd-%d", i),
			URL:     "http://" + loopback(FreePort(t)),
			PeerURL: "http://" + loopback(FreePort(t)),
			DataDir: filepath.Join(t.TempDir(), "data"),
		}
		if m.listenPeerURL = m.PeerURL; options.Advertise != nil {
			m.PeerURL = options.Advertise(m.listenPeerURL)
		}
		etcd.Members = append(etcd.Members, m)
		peers = append(peers, m.Name+"="+m.PeerURL)
	}
	for _, m := range etcd.Members {
		healthy := func() error { return Probe(&rest.Config{Host: m.URL}, "/health") }
		m.Process = NewProcess(t, m.Name, Program(t, "etcd"), m.flags(peers, options), healthy)
	}
	etcd.Start(t)
	return etcd
}

func (m *EtcdMember) flags(peers []string, options EtcdOptions) []string {
	flags := []string{
		"--name=" + m.Name,
		"--data-dir=" + m.DataDir,
		"--listen-client-urls=" + m.URL,
		"--advertise-client-urls=" + m.URL,
		"--listen-peer-urls=" + m.listenPeerURL,
		"--initial-advertise-peer-urls=" + m.PeerURL,
		"--initial-cluster=" + strings.Join(peers, ","),
		"--log-level=warn",
	}
	if !options.DefaultLimits {
		flags = append(flags, "--max-txn-ops=32768", "--max-request-bytes=67108864")
	}
	return append(flags, options.Flags...)
}

// Endpoints returns the members' client URLs.
func (e *Etcd) Endpoints() []string {
	var urls []string
	for _, m := range e.Members {
		urls = append(urls, m.URL)
	}
	return urls
}

// Start starts the members that are not running, and waits until all are healthy.
func (e *Etcd) Start(t T) {
	t.Helper()
	for _, m := range e.Members {
		if !m.Running() {
			m.Launch(t)
		}
	}
	for _, m := range e.Members {
		m.WaitReady(t)
	}
}

// Stop stops every member gracefully.
func (e *Etcd) Stop(t T) {
	t.Helper()
	for _, m := range e.Members {
		m.Stop(t)
	}
}

// Kill kills every member.
func (e *Etcd) Kill() {
	for _, m := range e.Members {
		m.Kill()
	}
}

func (e *Etcd) serversFlag() string { return "--etcd-servers=" + strings.Join(e.Endpoints(), ",") }
