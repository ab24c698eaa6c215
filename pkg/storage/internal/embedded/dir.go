package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
)

const (
	lockName   = "lock"
	socketName = "etcd.sock"
	// dataName is the directory in which etcd keeps everything.
	dataName = "member"

	// maxSocketPath fits the shortest sun_path among the supported systems.
	maxSocketPath = 100
)

var errInUse = errors.New("is in use by another process")

// claim makes dir private, and ours until the returned file is closed.
func claim(dir string) (*fileutil.LockedFile, error) {
	if err := os.MkdirAll(dir, fileutil.PrivateDirMode); err != nil {
		return nil, fmt.Errorf("creating the data directory: %w", err)
	}
	if err := os.Chmod(dir, fileutil.PrivateDirMode); err != nil {
		return nil, fmt.Errorf("making the data directory private: %w", err)
	}
	lock, err := fileutil.TryLockFile(filepath.Join(dir, lockName), os.O_WRONLY|os.O_CREATE, fileutil.PrivateFileMode)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, fmt.Errorf("data directory %q %w", dir, errInUse)
	}
	if err != nil {
		return nil, fmt.Errorf("locking data directory %q: %w", dir, err)
	}
	return lock, nil
}

func holdsData(dir string) bool { return fileutil.Exist(filepath.Join(dir, dataName)) }

// listen needs dir to be claimed: any socket already there was left by a crash.
func listen(ctx context.Context, dir string) (net.Listener, error) {
	if err := os.Remove(filepath.Join(dir, socketName)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	return atSocket(dir, func(path string) (net.Listener, error) {
		return new(net.ListenConfig).Listen(ctx, "unix", path)
	})
}

func dial(ctx context.Context, dir string) (net.Conn, error) {
	return atSocket(dir, func(path string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	})
}

// atSocket gives open a path to the socket in dir, which must be absolute. If the
// real path is too long for a socket address, it leads through a temporary link.
func atSocket[T any](dir string, open func(path string) (T, error)) (opened T, err error) {
	if path := filepath.Join(dir, socketName); len(path) <= maxSocketPath {
		return open(path)
	}
	parent := os.TempDir()
	if len(parent) > maxSocketPath-len("/berth0123456789/d/"+socketName) {
		parent = "/tmp"
	}
	short, err := os.MkdirTemp(parent, "berth")
	if err != nil {
		return opened, err
	}
	defer func() { _ = os.RemoveAll(short) }()
	link := filepath.Join(short, "d")
	if err := os.Symlink(dir, link); err != nil {
		return opened, err
	}
	return open(filepath.Join(link, socketName))
}
