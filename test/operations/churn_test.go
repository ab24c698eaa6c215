package operations_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

func TestChurnDoesNotStayInTheEmbeddedEtcd(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{Flags: []string{"--etcd-compaction-interval=1s"}})
	s.populate()
	// Each pod is written twice, once plainly and once by the ledger.
	const rounds, podBytes = 200, 250_000
	ballast := strings.Repeat("x", podBytes)
	for range rounds {
		s.expect("POST", pods, `{"metadata":{"name":"passing","annotations":{"ballast":"`+ballast+`"}}}`, 201)
		s.expect("POST", bindings, binding("passing"), 201)
		s.expect("DELETE", pods+"/passing", "", 200)
	}

	// The file keeps up to 32 MiB free, and grows 16 MiB ahead.
	const written, allowed = 2 * rounds * podBytes, 50 << 20
	beat := 0
	harness.Eventually(t, "the database to shed its history", func() error {
		// etcd counts freed pages only as writes go on.
		beat++
		s.expect("PATCH", pods+"/late", fmt.Sprintf(`{"metadata":{"labels":{"beat":"%d"}}}`, beat), 200)
		info, err := os.Stat(filepath.Join(s.DataDir, "etcd/member/snap/db"))
		harness.Must(t, err)
		if info.Size() > allowed {
			return fmt.Errorf("it has %d bytes, after %d were written", info.Size(), written)
		}
		return nil
	})
	s.expectHostFull()
}
