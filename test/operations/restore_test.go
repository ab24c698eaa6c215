package operations_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"

	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/pkg/client/informers"
	"berth.dev/berth/test/internal/harness"
)

// proveRestore restores one backup twice, each time after work that the backup lacks. The server is stopped
// when restore is called.
func proveRestore(s server, backUp func(), restore func(attempt int)) {
	t := s.t
	s.populate()
	factory := informers.NewSharedInformerFactory(clientset.NewForConfigOrDie(s.Config), 0)
	cached := factory.Berth().V1alpha1().Claims().Informer().GetStore()
	factory.Start(t.Context().Done())
	awaitCached := func(want ...string) {
		harness.Eventually(t, "the informer to agree with the server", func() error {
			got := slices.DeleteFunc(cached.ListKeys(), func(key string) bool { return !strings.HasPrefix(key, "default/") })
			if !slices.Equal(got, want) {
				return fmt.Errorf("it has %q, want %q", got, want)
			}
			return nil
		})
	}
	backUp()

	held := s.claim("first")
	awaitCached("default/first")
	for attempt := 1; attempt <= 2; attempt++ {
		s.Stop(t)
		restore(attempt)
		s.Start(t)

		lost := held
		s.expect("GET", claims+"/"+lost.Name, "", 404)
		s.expect("GET", claims+"?watch=true&resourceVersion="+lost.ResourceVersion, "", 200, `"code":410`)
		s.expectHostFull()
		held = s.claim(fmt.Sprint("after-", attempt))
		if held.Status.Member != lost.Status.Member || held.Status.FencingToken <= lost.Status.FencingToken {
			t.Fatalf("after restore %d the member was handed out as %+v, and before it as %+v", attempt,
				held.Status, lost.Status)
		}
		awaitCached("default/" + held.Name)
	}
}

func TestRestoringTheEmbeddedEtcd(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	file := filepath.Join(t.TempDir(), "backup.db")
	berth := func(verb string, code int, mentions string) {
		t.Helper()
		result := s.Exec(t, "", harness.Build(t, "./cmd/berth"), verb, "--data-dir", s.DataDir, file)
		harness.Must(t, reply{code: result.Code, body: result.Stdout + result.Stderr}.is(code, mentions))
	}
	proveRestore(s, func() {
		berth("backup", 0, file)
		berth("restore", 1, "in use")
		etcd, moved := filepath.Join(s.DataDir, "etcd"), filepath.Join(s.DataDir, "etcd.old")
		s.Pause()
		defer s.Resume()
		harness.Must(t, os.Rename(etcd, moved))
		berth("restore", 1, "in use")
		harness.Must(t, os.Rename(moved, etcd))
	}, func(int) {
		berth("restore", 1, "already holds data")
		harness.Must(t, os.Rename(filepath.Join(s.DataDir, "etcd"), filepath.Join(t.TempDir(), "old")))
		berth("restore", 0, s.DataDir)
	})
}

func TestBackupWritesOnlyRegularFiles(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	pipe, link := filepath.Join(t.TempDir(), "pipe"), filepath.Join(t.TempDir(), "link")
	harness.Must(t, syscall.Mkfifo(pipe, 0o600))
	harness.Must(t, os.Symlink(harness.WriteFile(t, "target", nil), link))
	for _, file := range []string{pipe, link, "-"} {
		result := s.Exec(t, "", harness.Build(t, "./cmd/berth"), "backup", "--data-dir", s.DataDir, file)
		harness.Must(t, reply{code: result.Code, body: result.Stderr}.is(1, "regular file"))
	}
}

// The snapshot package is what etcdctl and etcdutl call.
func TestRestoringAnExternalEtcd(t *testing.T) {
	t.Parallel()
	bump, err := strconv.ParseUint(documented(t, "backup.md",
		`etcdutl snapshot restore .*--bump-revision (\d+) --mark-compacted`), 10,
		64)
	harness.Must(t, err)
	etcd := harness.StartEtcd(t, harness.EtcdOptions{Members: 3})
	var cluster []string
	for _, member := range etcd.Members {
		cluster = append(cluster, member.Name+"="+member.PeerURL)
	}
	file := filepath.Join(t.TempDir(), "backup.db")
	proveRestore(start(t, harness.BerthOptions{Etcd: etcd}), func() {
		_, err := snapshot.NewV3(zap.NewNop()).Save(t.Context(), clientv3.Config{Endpoints: etcd.Endpoints()[:1]}, file)
		harness.Must(t, err)
	}, func(attempt int) {
		etcd.Kill()
		for _, member := range etcd.Members {
			harness.Must(t, os.RemoveAll(member.DataDir))
			harness.Must(t, snapshot.NewV3(zap.NewNop()).Restore(snapshot.RestoreConfig{
				SnapshotPath: file, OutputDataDir: member.DataDir, RevisionBump: uint64(attempt) * bump, MarkCompacted: true,
				Name: member.Name, InitialCluster: strings.Join(cluster, ","), PeerURLs: []string{member.PeerURL},
				InitialClusterToken: "etcd-cluster",
			}))
		}
		etcd.Start(t)
	})
}
