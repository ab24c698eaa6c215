package embedded

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// written is a directory with enough writes that etcd has taken a snapshot, or with too few.
func written(t *testing.T, writes int) string {
	dir := t.TempDir()
	server, err := Start(t.Context(), dir, DefaultLimits())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	client, err := clientv3.New(server.ClientConfig())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	for i := range writes {
		if _, err := client.Put(t.Context(), fmt.Sprint("key", i), strings.Repeat("x", 500)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestADamagedDirectoryIsRefused(t *testing.T) {
	used := func(data []byte) []byte { return bytes.TrimRight(data, "\x00") }
	damages := map[string]func([]byte) []byte{
		"cut in half": func(data []byte) []byte { return data[:len(used(data))/2] },
		"emptied":     func([]byte) []byte { return []byte{} },
		"zeroed":      func(data []byte) []byte { return make([]byte, len(used(data))) },
		"removed":     func([]byte) []byte { return nil },
		"overwritten": func(data []byte) []byte {
			data = used(data)
			copy(data[len(data)/4:], bytes.Repeat([]byte("junk"), len(data)/8))
			return data
		},
	}
	for _, writes := range []int{100, 1100} {
		intact := written(t, writes)
		for _, pattern := range []string{"wal/*.wal", "snap/db"} {
			for name, damage := range damages {
				t.Run(fmt.Sprint(writes, " writes, ", filepath.Dir(pattern), " ", name), func(t *testing.T) {
					dir := filepath.Join(t.TempDir(), "copy")
					if err := os.CopyFS(dir, os.DirFS(intact)); err != nil {
						t.Fatal(err)
					}
					files, _ := filepath.Glob(filepath.Join(dir, dataName, pattern))
					data, err := os.ReadFile(files[0])
					if data = damage(data); data == nil {
						err = os.Remove(files[0])
					} else if err == nil {
						err = os.WriteFile(files[0], data, 0o600)
					}
					if err != nil {
						t.Fatal(err)
					}
					server, err := Start(t.Context(), dir, DefaultLimits())
					if err == nil {
						server.Close()
					}
					if text := fmt.Sprint(err); !strings.Contains(text, dir) || !strings.Contains(text, "berth restore") {
						t.Errorf("got %v", err)
					}
				})
			}
		}
	}
}
