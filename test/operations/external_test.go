package operations_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"berth.dev/berth/test/internal/harness"
)

func serversFlag(etcd *harness.Etcd) string {
	return "--etcd-servers=" + strings.Join(etcd.Endpoints(), ",")
}

func loseData(t *testing.T, etcd *harness.Etcd) {
	etcd.Kill()
	for _, member := range etcd.Members {
		harness.Must(t, os.RemoveAll(member.DataDir))
	}
	etcd.Start(t)
}

const newStore = "this is a new, empty store"

// The first restore is over the running data, and the second into an etcd that has lost everything.
func TestRestoringIntoARunningEtcd(t *testing.T) {
	t.Parallel()
	etcd := harness.StartEtcd(t, harness.EtcdOptions{DefaultLimits: true})
	s, dir := start(t, harness.BerthOptions{Etcd: etcd}), t.TempDir()
	var file string
	proveRestore(s, func() {
		for i := range 200 {
			s.create(hosts, fmt.Sprint("idle-", i), "{}")
		}
		s.create(pools, "queue", `{"namespaces":["*"]}`)
		s.create(group+"/namespaces/queue/claims", "z-older", `{"pool":"queue"}`)
		s.expect("DELETE", hosts+"/idle-0", "", 200)
		harness.Must(t, s.berth("backup", serversFlag(etcd), "--keep=2", filepath.Join(t.TempDir(), "new")).is(0, "holds"))
		for _, old := range []string{"berth-20260101-000000.db", "berth-20260102-000000.db", "notes"} {
			harness.Must(t, os.WriteFile(filepath.Join(dir, old), nil, 0o600))
		}
		harness.Must(t, s.berth("backup", serversFlag(etcd), "--keep=2", dir).is(0, "holds berth-20260102-000000.db berth-"))
		left, err := filepath.Glob(filepath.Join(dir, "*"))
		if err != nil || len(left) != 3 {
			t.Fatalf("the directory holds %v: %v", left, err)
		}
		file = left[1]
		harness.Must(t, s.berth("restore", serversFlag(etcd), dir).is(1, filepath.Base(file)))
		harness.Must(t, s.berth("restore", serversFlag(etcd), left[0]).is(1, "damaged"))
		harness.Must(t, s.berth("restore", serversFlag(etcd), "--etcd-prefix=/other", file).is(1, `"/other"`))
	}, func(attempt int) {
		if attempt == 2 {
			loseData(t, etcd)
		}
		harness.Must(t, s.berth("restore", serversFlag(etcd), file).is(0))
	})
	s.expect("GET", hosts+"/idle-0", "", 404)
	s.expect("GET", hosts+"/idle-199", "", 200)
	s.create(group+"/namespaces/queue/claims", "a-newer", `{"pool":"queue"}`)
	s.create(members, "first", `{"pool":"queue"}`)
	s.await("GET", members+"/first", "", 200, "z-older")

	harness.Must(t, s.berth("restore", serversFlag(etcd), file).is(0))
	harness.Must(t, reply{code: s.Wait(t), body: s.Log()}.is(1, "berth: stopping: "))
	_, err := etcdClient(t, etcd).Put(t.Context(), "/berth/format", "restoring")
	harness.Must(t, err)
	expectNoStart(t, s.Berth, "a restore has begun and not ended")
}

func TestTokensGrowAcrossLossesAndRestores(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	var last int64
	claim := func(when string) {
		token := s.claim("claim").Status.FencingToken
		if token <= last || token >= 1<<53 {
			t.Fatalf("%s the token is %d, after %d", when, token, last)
		}
		last = token
	}
	file := filepath.Join(t.TempDir(), "backup.db")
	s.populate()
	harness.Must(t, s.berth("backup", "--data-dir", s.DataDir, file).is(0))
	claim("at first")
	for _, restore := range []bool{false, true, false} {
		s.Stop(t)
		harness.Must(t, os.RemoveAll(filepath.Join(s.DataDir, "etcd")))
		if restore {
			harness.Must(t, s.berth("restore", "--data-dir", s.DataDir, file).is(0))
		}
		s.Start(t)
		if !restore {
			s.populate()
		}
		claim(fmt.Sprint("with a restore: ", restore))
	}
	if got := strings.Count(s.Log(), newStore); got != 2 {
		t.Errorf("two losses were reported %d times", got)
	}
}

// Its offset is that of the lost store, so its tokens would be too low.
func TestAReplicaDoesNotOutliveItsStore(t *testing.T) {
	t.Parallel()
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	old := start(t, harness.BerthOptions{Etcd: etcd, Flags: []string{"--shutdown-delay-duration=1h"}})
	defer old.Kill()
	old.Pause()
	loseData(t, etcd)
	fresh := start(t, harness.BerthOptions{Etcd: etcd})
	harness.Must(t, reply{body: fresh.Log()}.is(0, newStore))
	old.Resume()
	old.await("GET", "/readyz/format", "", 500, "the data was replaced")
	if got := old.send("POST", hosts, object("host", "{}")); got.code == 201 {
		t.Errorf("the old replica wrote: %v", got)
	}
	fresh.expect("GET", hosts+"/host", "", 404)
}

func TestAFullEtcdRecovers(t *testing.T) {
	t.Parallel()
	etcd := harness.StartEtcd(t, harness.EtcdOptions{Members: 3, Flags: []string{"--quota-backend-bytes=4194304"}})
	s := start(t, harness.BerthOptions{Etcd: etcd})
	s.populate()
	s.claim("held")
	client := etcdClient(t, etcd)
	var err error
	for i := 0; i < 1000 && !errors.Is(err, rpctypes.ErrNoSpace); i++ {
		_, err = client.Put(t.Context(), "history", strings.Repeat("x", 256<<10))
	}
	s.await("DELETE", claims+"/held", "", 503, "out of space")
	s.Args = append(s.Args, "--etcd-maintenance")
	s.Restart(t)
	s.await("POST", hosts, object("after", "{}"), 201)
	s.send("DELETE", claims+"/held", "")
	s.await("GET", claims+"/held", "", 404)
}
