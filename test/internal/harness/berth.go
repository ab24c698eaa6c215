package harness

import (
	"fmt"
	"os"
	"path/filepath"
)

// BerthOptions describes a standalone berth. The zero value is one with embedded etcd.
type BerthOptions struct {
	// Etcd, if set, is used instead of the embedded one. Several replicas may share it.
	Etcd *Etcd
	// DataDir defaults to a new directory.
	DataDir string
	// Program defaults to the berth of this checkout.
	Program string
	// Flags are added to the command line.
	Flags []string
	// Env is added to the environment.
	Env []string
}

// Berth is one berth process, and an administrator who talks straight to it. It keeps its port and
// its data when it is started again.
type Berth struct {
	*Process
	*User
	Port    int
	URL     string
	DataDir string
}

// StartBerth starts a standalone berth and waits until it is ready.
func StartBerth(t T, options BerthOptions) *Berth {
	t.Helper()
	b := NewBerth(t, options)
	b.Start(t)
	return b
}

// NewBerth prepares a standalone berth without starting it. User is nil until it is first ready.
func NewBerth(t T, options BerthOptions) *Berth {
	t.Helper()
	b := &Berth{Port: FreePort(t), DataDir: options.DataDir}
	b.URL = "https://" + loopback(b.Port)
	if b.DataDir == "" {
		b.DataDir = filepath.Join(t.TempDir(), "data")
	}
	args := []string{"serve", "--data-dir=" + b.DataDir, fmt.Sprintf("--secure-port=%d", b.Port)}
	if options.Etcd != nil {
		args = append(args, options.Etcd.serversFlag())
	}
	if options.Program == "" {
		options.Program = Build(t, "./cmd/berth")
	}
	b.Process = NewProcess(t, "berth at "+b.URL, options.Program, append(args, options.Flags...),
		b.standaloneReady)
	b.Env = options.Env
	return b
}

func (b *Berth) standaloneReady() error {
	// The first user is kept, so that a restart does not race with clients that are reading it.
	user := b.User
	if user == nil {
		var err error
		if user, err = LoadUser(filepath.Join(b.DataDir, "kubeconfig")); err != nil {
			return err
		}
	}
	if user.Config.Host != b.URL {
		return fmt.Errorf("the kubeconfig names %s, not %s", user.Config.Host, b.URL)
	}
	if err := Probe(user.Config, "/readyz"); err != nil {
		return err
	}
	// The server removes the kubeconfig as it starts, and writes it a moment after it is ready.
	if _, err := os.Stat(user.Kubeconfig); err != nil {
		return err
	}
	if b.User == nil {
		b.User = user
	}
	return nil
}
