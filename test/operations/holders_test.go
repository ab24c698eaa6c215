package operations_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func (s server) doctor() reply {
	s.t.Helper()
	harness.Build(s.t, "./cmd/kubectl-berth")
	result := s.TryKubectl(s.t, "", "berth", "doctor")
	return reply{code: result.Code, body: result.Stdout + result.Stderr}
}

func (s server) awaitDoctor(code int, mentions ...string) {
	s.t.Helper()
	harness.Eventually(s.t, "doctor", func() error { return s.doctor().is(code, mentions...) })
}

func TestAnOutageLongerThanALeaseCostsNoHolderItsMember(t *testing.T) {
	t.Parallel()
	const lease = 10 * time.Second
	for name, outage := range map[string]struct{ begin, end func(server, *harness.Etcd) }{
		"berth is killed": {
			func(s server, _ *harness.Etcd) { s.Kill() }, func(s server, _ *harness.Etcd) { s.Launch(s.t) },
		},
		"berth is frozen": {
			func(s server, _ *harness.Etcd) { s.Pause() }, func(s server, _ *harness.Etcd) { s.Resume() },
		},
		"berth is slow to shut down": {
			func(s server, _ *harness.Etcd) { s.holdUpload(s.t.Context(), 100); s.Signal(syscall.SIGTERM) },
			func(s server, _ *harness.Etcd) { s.Kill(); s.Launch(s.t) },
		},
		"etcd is killed": {
			func(_ server, etcd *harness.Etcd) { etcd.Kill() },
			func(s server, etcd *harness.Etcd) { etcd.Members[0].Launch(s.t) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			etcd := harness.StartEtcd(t, harness.EtcdOptions{})
			s := start(t, harness.BerthOptions{Etcd: etcd})
			s.populate()
			s.create(members, "other", `{"pool":"pool"}`)
			for _, holder := range []string{"alive", "dead"} {
				s.create(claims, holder, fmt.Sprintf(`{"pool":"pool","leaseDuration":%q}`, lease))
			}
			s.claim("waiter")
			s.claim("next")

			outage.begin(s, etcd)
			time.Sleep(lease + 2*time.Second)
			outage.end(s, etcd)
			harness.Eventually(t, "the dead holder's member to move on", func() error {
				renewal := s.send("POST", claims+"/alive/renew", "{}")
				if renewal.code == 409 {
					t.Fatalf("the holder that kept trying got %v", renewal)
				}
				return s.send("GET", claims+"/waiter", "").is(200, `"phase":"Bound"`)
			})
			s.expect("POST", claims+"/alive/renew", "{}", 201)
			s.expect("GET", claims+"/dead", "", 200, `"phase":"Expired"`)
			s.expect("GET", claims+"/next", "", 200, `"phase":"Pending"`)
		})
	}
}

func TestStorageNeverGetsTooFullToEmpty(t *testing.T) {
	t.Parallel()
	quota := []string{fmt.Sprint("--quota-backend-bytes=", 24<<20)}
	for name, options := range map[string]func(*testing.T) harness.BerthOptions{
		"embedded": func(*testing.T) harness.BerthOptions { return harness.BerthOptions{Flags: quota} },
		"external": func(t *testing.T) harness.BerthOptions {
			return harness.BerthOptions{Etcd: harness.StartEtcd(t, harness.EtcdOptions{Flags: quota})}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, options(t))
			s.populate()
			large := func(name, spec string) string {
				return fmt.Sprintf(`{"metadata":{"name":%q,"annotations":{"a":%q}},"spec":{"pool":"pool"%s}}`,
					name, strings.Repeat("x", 100_000), spec)
			}
			s.expect("POST", claims, large("held", `,"leaseDuration":"1h"`), 201)
			s.awaitDoctor(0, "storage")

			// A refusal may be for history, which goes, so it goes on until one lasts.
			stored := 0
			for refusals := 0; refusals < 120; {
				switch got := s.send("POST", claims, large(fmt.Sprint("c", stored), "")); {
				case got.code == 201 && stored < 250:
					stored, refusals = stored+1, 0
				case got.is(507, "--quota-backend-bytes") == nil:
					refusals++
					time.Sleep(100 * time.Millisecond)
				default:
					t.Fatalf("claim %d got %v", stored, got)
				}
			}
			if stored < 100 {
				t.Errorf("only %d claims of 100 KB fit in 24 MiB", stored)
			}
			s.awaitDoctor(1, "storage is full")
			s.expect("GET", "/readyz", "", 200)

			// The renewals alone write more than the quota.
			for range 300 {
				s.expect("POST", claims+"/held/renew", "{}", 201)
			}
			s.Restart(t)
			s.expect("DELETE", claims+"/held", "", 200)
			s.await("GET", claims+"/c0", "", 200, `"phase":"Bound"`)
			s.expect("DELETE", claims, "", 200)
			s.await("POST", claims, large("after", ""), 201)
			s.awaitDoctor(0)
		})
	}
}

// copyOf copies the data of an etcd that is stopped, and returns what puts the copy back.
func copyOf(t *testing.T, dir string) (putBack func()) {
	saved := filepath.Join(t.TempDir(), "copy")
	harness.Must(t, os.CopyFS(saved, os.DirFS(dir)))
	return func() {
		harness.Must(t, os.RemoveAll(dir))
		harness.Must(t, os.CopyFS(dir, os.DirFS(saved)))
	}
}

// claimOften leaves a claim "lost" with the member, and returns its token.
func (s server) claimOften() int64 {
	for range 20 {
		s.claim("passing")
		s.expect("DELETE", claims+"/passing", "", 200)
		s.await("GET", claims+"/passing", "", 404)
	}
	return s.claim("lost").Status.FencingToken
}

func (s server) expectTokenAbove(lost int64) {
	s.t.Helper()
	harness.Eventually(s.t, "a claim", func() error {
		if got := s.send("POST", claims, object("after", `{"pool":"pool"}`)); got.code != 409 {
			return got.is(201)
		}
		return nil
	})
	var claim api.Claim
	harness.Must(s.t, json.Unmarshal([]byte(s.expect("GET", claims+"/after", "", 200).body), &claim))
	if claim.Status.FencingToken <= lost {
		s.t.Errorf("after the token %d came %+v", lost, claim.Status)
	}
	for _, path := range []string{claims, claims + "?resourceVersion=0", members, members + "?resourceVersion=0"} {
		if got := s.expect("GET", path, "", 200); strings.Contains(got.body, `"lost"`) {
			s.t.Errorf("%s shows what was lost: %s", path, got.body)
		}
	}
}

func TestEtcdGoesBackUnderARunningServer(t *testing.T) {
	t.Parallel()
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	s := start(t, harness.BerthOptions{Etcd: etcd})
	s.populate()
	etcd.Stop(t)
	putBack := copyOf(t, etcd.Members[0].DataDir)
	etcd.Start(t)
	s.await("GET", "/readyz", "", 200)
	paused := start(t, harness.BerthOptions{Etcd: etcd})
	lost := s.claimOften()
	watch := s.StartKubectl(t, "get", "bclaim", "--watch")
	harness.Eventually(t, "the watch", func() error { return reply{body: watch.Log()}.is(0, "lost") })

	paused.Pause()
	etcd.Kill()
	putBack()
	etcd.Start(t)
	watch.Wait(t)
	s.expectTokenAbove(lost)
	harness.Must(t, reply{body: s.Log()}.is(0, "gone back to an older copy"))
	s.awaitDoctor(1, "etcd went back to an older copy")

	// This one never sees the revision fall.
	paused.Resume()
	paused.await("GET", claims+"?resourceVersion=0", "", 200, `"after"`)
	paused.await("GET", claims+"/lost?resourceVersion=0", "", 404)
}

func TestEtcdGoesBackUnderAStoppedServer(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	s.populate()
	s.Stop(t)
	putBack := copyOf(t, filepath.Join(s.DataDir, "etcd"))
	s.Start(t)
	lost := s.claimOften()
	s.Stop(t)
	putBack()
	s.Start(t)
	s.expectTokenAbove(lost)
}

func TestADamagedDataDirectoryIsNamedAndCanBeRestored(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	s.populate()
	backup, dir := filepath.Join(t.TempDir(), "backup.db"), filepath.Join(s.DataDir, "etcd")
	harness.Must(t, s.berth("backup", "--data-dir", s.DataDir, backup).is(0))
	s.Stop(t)
	logs, err := filepath.Glob(filepath.Join(dir, "member", "wal", "*.wal"))
	harness.Must(t, err)
	for _, size := range []int64{2000, 0} {
		harness.Must(t, os.Truncate(logs[0], size))
		expectNoStart(t, s.Berth, dir, "berth restore")
	}
	harness.Must(t, os.Rename(dir, dir+".damaged"))
	harness.Must(t, s.berth("restore", "--data-dir", s.DataDir, backup).is(0))
	s.Start(t)
	s.expectHostFull()
}

func TestARenewalPassesWhenOthersHaveTakenEverySeat(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{Flags: []string{"--max-mutating-requests-inflight=1"}})
	s.populate()
	s.create(claims, "held", `{"pool":"pool","leaseDuration":"1h"}`)
	s.holdUpload(t.Context(), 100)
	s.expect("POST", hosts, object("new", "{}"), 429)
	s.expect("POST", claims+"/held/renew", "{}", 201)
}
