package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func expectMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	if got := must(os.Stat(path)).Mode().Perm(); got != want {
		t.Errorf("%s has mode %o, want %o", path, got, want)
	}
}

func TestEmbeddedOwnsItsDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long ", 40), "a%b#c?d")
	check(os.MkdirAll(dir, 0o755))
	etcd := startEtcd(t, dir)
	expectMode(t, dir, 0o700)
	_, err := StartEmbedded(t.Context(), dir, 0)
	expectError(t, err, "is in use")

	b := open(t, Config{Embedded: etcd})
	commit(t, b, putPod(b, "kept", ""))
	etcd.Close()
	if got := storedKeys(t, open(t, Config{Embedded: startEtcd(t, dir)})); !slices.Equal(got, []Key{podKey("kept")}) {
		t.Errorf("after a restart: %v", got)
	}
}

func TestBackupAndRestore(t *testing.T) {
	dir, files := filepath.Join(t.TempDir(), strings.Repeat("long", 40)), t.TempDir()
	running, stopped := filepath.Join(files, "running"), filepath.Join(files, "stopped")
	etcd := startEtcd(t, dir)
	b := open(t, Config{Embedded: etcd})
	saved := commit(t, b, gang(b, 2, "a")...)
	check(Backup(t.Context(), dir, running, nil))
	highest := commit(t, b, putPod(b, "q", "a")).Revision
	expectError(t, Restore(t.Context(), running, dir), "is in use")
	etcd.Close()
	expectError(t, Restore(t.Context(), running, dir), "already holds data")
	check(Backup(t.Context(), dir, stopped, nil))
	expectMode(t, running, 0o600)
	if entries := must(os.ReadDir(files)); len(entries) != 2 {
		t.Errorf("backing up left %v", entries)
	}

	// The same file twice: revisions must not repeat even then.
	for _, c := range []struct {
		file string
		pods int
	}{{running, 2}, {running, 2}, {stopped, 3}} {
		restored := filepath.Join(t.TempDir(), "new")
		check(Restore(t.Context(), c.file, restored))
		b := open(t, Config{Embedded: startEtcd(t, restored)})
		store := storeOf(t, b, "pods")
		if pods := listPods(t, store, everything("")).Items; len(pods) != c.pods ||
			pods[0].ResourceVersion != saved.Versions[0] {
			t.Fatalf("%s restored %v", c.file, pods)
		}
		expectGone(t, store, saved.Versions[1])
		_, ended := follow(t, b, highest)
		if err, _ := receive(t, ended); !errors.Is(err, ErrCompacted) {
			t.Errorf("following from before the restore: %v", err)
		}
		next := commit(t, b, mark(b, head)).Revision
		if next <= highest {
			t.Errorf("revision %d follows %d", next, highest)
		}
		highest = next
	}
}

func TestBackupAndRestoreRefuseBadInput(t *testing.T) {
	dir, file := t.TempDir(), filepath.Join(t.TempDir(), "backup")
	expectError(t, Backup(t.Context(), dir, file, nil), "holds no data")
	startEtcd(t, dir)
	expectError(t, Backup(t.Context(), dir, filepath.Join(file, "absent", "x"), nil), "no such file")
	check(Backup(t.Context(), dir, file, nil))

	good, target := must(os.ReadFile(file)), filepath.Join(t.TempDir(), "new")
	for _, bad := range [][]byte{nil, []byte("text"), good[:len(good)/2], append([]byte{1}, good[1:]...)} {
		check(os.WriteFile(file, bad, 0o600))
		expectError(t, Restore(t.Context(), file, target), "damaged")
	}
	if _, err := os.Stat(target); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a refused restore left its directory: %v", err)
	}
}
