package client_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

const teardownFinalizer = "example.com/teardown"

func tended(p *v1alpha1.Pool) {
	p.Spec.ReclaimPolicy, p.Spec.Template.Finalizers = v1alpha1.ReclaimClean, []string{teardownFinalizer}
}

func installing(m *v1alpha1.Member) { m.Spec.InitialState = v1alpha1.MemberInstalling }

// dirtyMember needs a pool without another free member.
func (w *world) dirtyMember(suffix string, edits ...func(*v1alpha1.Member)) string {
	w.t.Helper()
	member := w.member(suffix, edits...)
	harness.Must(w.t, w.client.Release(w.ctx, w.acquire(w.claim("soil"))))
	return member
}

func (w *world) awaitState(name string, state v1alpha1.MemberState) (member *v1alpha1.Member) {
	w.t.Helper()
	w.until(name+" to be "+string(state), func() bool {
		member = w.storedMember(name)
		return member.Status.State == state
	})
	return member
}

func TestTendReportsWhatAnInstallDid(t *testing.T) {
	w := newWorld(t)
	w.pool(tended)
	// Each member carries its own script, which only an explicit eval runs.
	install := func(suffix, script string) string {
		return w.member(suffix, installing, func(m *v1alpha1.Member) { m.Spec.Details = map[string]string{"do": script} })
	}
	p := w.launchPlugin("tend", w.name, "--shell", `--install=eval "$BERTH_DETAIL_DO"`)

	typed := install("typed", `echo working >&2; echo '{"url": "https://a", "port": 22, "tags": ["x"]}'`)
	equal(t, "details", w.awaitState(typed, v1alpha1.MemberRunning).Spec.Details,
		map[string]string{"url": "https://a", "port": "22", "tags": `["x"]`})
	equal(t, "details after no output", w.awaitState(install("silent", "true"), v1alpha1.MemberRunning).Spec.Details,
		map[string]string{"do": "true"})
	for member, want := range map[string]string{
		install("fails", `(seq 2000; printf 'x\377y') >&2; exit 3`): "1999\n2000\nxy",
		install("killed", `kill -KILL $$`):                          "exit code 137",
		install("text", `echo Creating...; echo '{}'`):              `not JSON, or not one object; it starts "Creating...`,
		install("list", `echo '[1]'`):                               "not one object",
		install("flood", `head -c 5000000 /dev/zero`):               "the output is too large: over 256 KiB",
		install("bulky", `printf '{"a": "%0200000d"}' 0`):           "too large, or otherwise unfit for details",
	} {
		status := w.awaitState(member, v1alpha1.MemberBroken).Status
		equal(t, "reason", status.Reason, "InstallFailed")
		contains(t, status.Message, want)
	}
	equal(t, "exit code", p.Stop(t), 0)
	contains(t, p.Log(), typed+"| working\n", typed+": install done\n")
}

func TestTendRunsNoShellUnasked(t *testing.T) {
	w := newWorld(t)
	w.pool(tended)
	marker := filepath.Join(t.TempDir(), "ran")
	text := "$(touch " + marker + "); `touch " + marker + "`"
	member := w.dirtyMember("m", func(m *v1alpha1.Member) { m.Spec.Details = map[string]string{"note": text} })
	w.plugin(127, "tend", w.name, "--clean=no-such-program")
	script := harness.WriteFile(t, "clean", []byte(`printf '[%s]' "$@" "$BERTH_DETAIL_NOTE"`))
	p := w.startPlugin("clean done", "tend", w.name, "--clean=sh "+script+` $BERTH_DETAIL_NOTE 'a; b' *`)

	contains(t, p.Log(), member+"| [$BERTH_DETAIL_NOTE][a; b][*]["+text+"]\n")
	if _, err := os.Stat(marker); err == nil {
		t.Error("a detail was run as a command")
	}
	equal(t, "the next holder's member", w.acquire(w.claim("next")).Status.Member, member)
}

func TestAnInterruptedTendGivesItsMembersBack(t *testing.T) {
	w := newWorld(t)
	w.pool(tended)
	dirty, fresh := w.dirtyMember("dirty"), w.member("fresh", installing)
	pipe, awaitClosed := heldPipe(w)
	// A command that ends well because it was stopped has still not done its work.
	script := `exec 3>"` + pipe + `"; trap 'exit 0' TERM; sleep 300 & echo working >&2; wait`
	p := w.startPlugin(dirty+"| working", "tend", w.name, "--shell", "--lease=1h", "--install="+script, "--clean="+script)
	w.awaitLog(p, fresh+"| working")
	equal(t, "state", w.storedMember(dirty).Status.State, v1alpha1.MemberCleaning)

	p.Signal(os.Interrupt)
	equal(t, "exit code", p.Wait(t), 0)
	awaitClosed()
	equal(t, "state", w.storedMember(dirty).Status.State, v1alpha1.MemberDirty)
	equal(t, "state", w.storedMember(fresh).Status.State, v1alpha1.MemberInstalling)

	// A lease that was left behind would keep this one away for an hour.
	w.launchPlugin("tend", w.name, "--install=true", "--clean=true")
	w.awaitState(dirty, v1alpha1.MemberRunning)
	w.awaitState(fresh, v1alpha1.MemberRunning)
}

func TestTendInstallsAMemberThatWasReleasedHalfInstalled(t *testing.T) {
	w := newWorld(t)
	w.pool(tended)
	name := w.member("m")
	claim, member := w.acquire(w.claim("short")), w.storedMember(name)
	member.Status.State = v1alpha1.MemberInstalling
	_, err := w.api.Members().UpdateStatus(w.ctx, member, metav1.UpdateOptions{})
	harness.Must(t, err)
	harness.Must(t, w.client.Release(w.ctx, claim))

	// The member must not forget it over a cleaning that was cut short.
	equal(t, "exit code", w.startPlugin("clean started", "tend", w.name, "--clean=sleep 300").Stop(t), 0)
	// Nor over one that failed.
	failing := w.launchPlugin("tend", w.name, "--clean=false")
	w.awaitState(name, v1alpha1.MemberBroken)
	failing.Stop(t)
	w.plugin(0, "repair", name)
	w.launchPlugin("tend", w.name, "--clean=true", `--install=echo '{"url": "https://a"}'`)
	member = w.awaitState(name, v1alpha1.MemberRunning)
	equal(t, "details", member.Spec.Details, map[string]string{"url": "https://a"})
	equal(t, "reason", member.Status.Reason, "")
}

func TestTendStopsACleanerThatOverstays(t *testing.T) {
	w := newWorld(t)
	w.pool(tended, func(p *v1alpha1.Pool) {
		p.Spec.Timeouts = map[v1alpha1.MemberState]metav1.Duration{v1alpha1.MemberCleaning: {Duration: time.Second}}
	})
	member := w.dirtyMember("m")
	p := w.startPlugin("clean stopped", "tend", w.name, "--shell", `--clean=trap 'exit 0' TERM; sleep 300 & wait`)
	equal(t, "exit code", p.Stop(t), 0)
	status := w.storedMember(member).Status
	equal(t, "state", string(status.State)+" "+status.Reason, "Broken TimedOut")
}

func TestTendRepeatsATeardownThatHangs(t *testing.T) {
	w := newWorld(t)
	w.pool(tended, func(p *v1alpha1.Pool) {
		p.Spec.Timeouts = map[v1alpha1.MemberState]metav1.Duration{v1alpha1.TimeoutTerminating: {Duration: 3 * time.Second}}
	})
	member := w.member("m", func(m *v1alpha1.Member) { m.Finalizers = []string{teardownFinalizer} })
	mended := filepath.Join(t.TempDir(), "mended")
	p := w.launchPlugin("tend", w.name, "--lease=2s", "--shell", "--teardown=ls '"+mended+"' || sleep 300")
	harness.Must(t, w.api.Members().Delete(w.ctx, member, metav1.DeleteOptions{}))
	w.awaitLog(p, "teardown stopped")
	equal(t, "reason", w.storedMember(member).Status.Reason, v1alpha1.ReasonTimedOut)
	harness.Must(t, os.WriteFile(mended, nil, 0o600))
	w.awaitLog(p, "teardown done")
}

func TestTendRepeatsAFailedTeardown(t *testing.T) {
	w := newWorld(t)
	w.pool(tended)
	const others = "example.com/audit"
	member := w.member("m", func(m *v1alpha1.Member) { m.Finalizers = []string{teardownFinalizer, others} })
	harness.Must(t, w.api.Members().Delete(w.ctx, member, metav1.DeleteOptions{}))
	mended := filepath.Join(t.TempDir(), "mended")
	p := w.launchPlugin("tend", w.name, "--lease=2s", "--teardown=ls '"+mended+"'")
	broken := w.awaitState(member, v1alpha1.MemberBroken)
	equal(t, "reason", broken.Status.Reason, "TeardownFailed")
	contains(t, strings.Join(broken.Finalizers, " "), teardownFinalizer)

	harness.Must(t, os.WriteFile(mended, nil, 0o600))
	w.awaitLog(p, "teardown done")
	equal(t, "finalizers", w.storedMember(member).Finalizers, []string{others})
}

func TestTendRecognisesAReportWhoseReplyWasLost(t *testing.T) {
	w := newWorld(t)
	w.pool(tended)
	w.member("m", installing)
	lossy := w.proxy(http.MethodPut, "/status", 1, afterCommit(hangUp))
	p := w.startPlugin("install done", "tend", w.name, "--install=true",
		"--server="+lossy.url, "--insecure-skip-tls-verify")
	equal(t, "the log", p.Log(), w.expand("@-m: install started\n@-m: install done\n"))
}

func TestTendThatIsCutOffKillsItsCommandAndCarriesOn(t *testing.T) {
	t.Parallel()
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{}))
	w.pool(tended)
	member := w.dirtyMember("m")
	pipe, awaitClosed := heldPipe(w)
	once := filepath.Join(t.TempDir(), "once")
	w.startPlugin("| working", "tend", w.name, "--shell", "--lease=2s", "--grace-period=1h",
		`--clean=mkdir "`+once+`" || exit 0; exec 3>"`+pipe+`"; trap '' TERM; sleep 3600 & echo working; wait`)
	w.server.Pause()
	defer w.server.Resume()
	awaitClosed()
	w.server.Resume()
	w.awaitState(member, v1alpha1.MemberRunning)
}

func TestTendRepeatsWorkThatARestoreUndid(t *testing.T) {
	t.Parallel()
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{}))
	w.pool(tended)
	member := w.member("m", installing)
	backup := filepath.Join(t.TempDir(), "backup.db")
	berth := func(verb string) {
		equal(t, verb, w.server.Exec(t, "", w.server.Program, verb, "--data-dir", w.server.DataDir, backup).Code, 0)
	}
	berth("backup")
	w.startPlugin("install done", "tend", w.name, "--install=true")
	w.server.Stop(t)
	harness.Must(t, os.RemoveAll(filepath.Join(w.server.DataDir, "etcd")))
	berth("restore")
	w.server.Restart(t)
	w.awaitState(member, v1alpha1.MemberRunning)
}
