package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/util/wait"
)

var chunk = strings.Repeat("x", 256<<10)

func startSmall(t *testing.T, quota int64) (*clientv3.Client, string) {
	dir := t.TempDir()
	server, err := Start(t.Context(), dir,
		Limits{QuotaBytes: quota, MinFreeBytes: 1 << 20, CheckEvery: 100 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	client, err := clientv3.New(server.ClientConfig())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client, filepath.Join(dir, dataName, "snap", "db")
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, 2*time.Minute, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func TestChurnDoesNotGrowTheFile(t *testing.T) {
	client, file := startSmall(t, 1<<30)
	size := func() int64 {
		info, err := os.Stat(file)
		if err != nil {
			t.Fatal(err)
		}
		return info.Size()
	}
	for range 2 {
		var revision int64
		for range 160 {
			response, err := client.Put(t.Context(), "key", chunk)
			if err != nil {
				t.Fatal(err)
			}
			revision = response.Header.Revision
		}
		eventually(t, "the file to hold 40 MiB of history", func() bool { return size() > 40<<20 })
		if _, err := client.Compact(t.Context(), revision); err != nil {
			t.Fatal(err)
		}
		// bbolt allocates 16 MiB ahead.
		eventually(t, "the file to shrink", func() bool {
			// Freed pages are counted only as writes go on.
			_, err := client.Put(t.Context(), "small", "")
			return err == nil && size() < 20<<20
		})
	}
}

func TestFullDatabaseRecoversOnceThereIsRoom(t *testing.T) {
	client, _ := startSmall(t, 4<<20)
	var err error
	for i := 0; i < 1000 && err == nil; i++ {
		_, err = client.Put(t.Context(), fmt.Sprint("live/", i), chunk)
	}
	if !errors.Is(err, rpctypes.ErrNoSpace) {
		t.Fatalf("filling the quota: %v", err)
	}
	if _, err := client.Delete(t.Context(), "live/", clientv3.WithPrefix()); err != nil {
		t.Fatal(err)
	}
	eventually(t, "writes to succeed", func() bool {
		_, err := client.Put(t.Context(), "key", chunk)
		return err == nil
	})
}
