package client_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// launchPlugin leaves out kubectl, which would double the cost of a start.
func (w *world) launchPlugin(args ...string) *harness.Process {
	w.t.Helper()
	p := harness.NewProcess(w.t, "kubectl berth "+args[0], harness.Build(w.t, "./cmd/kubectl-berth"),
		w.pluginArgs(args)[1:], nil)
	p.Env = w.server.Environ(w.t)
	p.Start(w.t)
	return p
}

// startPlugin returns once the plugin has printed some text.
func (w *world) startPlugin(text string, args ...string) *harness.Process {
	w.t.Helper()
	p := w.server.StartKubectl(w.t, w.pluginArgs(args)...)
	w.awaitLog(p, text)
	return p
}

func (w *world) awaitLog(p *harness.Process, text string) {
	w.t.Helper()
	w.until(fmt.Sprintf("the plugin to print %q", text), func() bool { return strings.Contains(p.Log(), text) })
}

// heldPipe returns a named pipe for a command to keep open, and a function that waits until no
// process has it open any more.
func heldPipe(w *world) (string, func()) {
	name := filepath.Join(w.t.TempDir(), "pipe")
	harness.Must(w.t, syscall.Mkfifo(name, 0o600))
	closed := make(chan error, 1)
	go func() {
		_, err := os.ReadFile(name)
		closed <- err
	}()
	return name, func() {
		w.t.Helper()
		w.until("the command and all that it started to end", func() bool { return len(closed) > 0 })
		harness.Must(w.t, <-closed)
	}
}

func TestPluginClaimAndRelease(t *testing.T) {
	w := newWorld(t)
	w.pool()
	shaped := func(os, size string) func(*v1alpha1.Member) {
		return func(m *v1alpha1.Member) {
			m.Labels, m.Spec.Capacity = map[string]string{"os": os}, corev1.ResourceList{"storage": resource.MustParse(size)}
			m.Spec.Details = map[string]string{"url": "https://" + m.Name}
		}
	}
	w.member("windows", shaped("windows", "10Gi"))
	w.member("small", shaped("linux", "1Gi"))
	large := w.member("large", shaped("linux", "20Gi"))

	picky := []string{"claim", w.name, "-l", "os=plan9", "-l", "os!=windows", "--request", "storage=5Gi"}
	claimed := w.plugin(0, append(picky, "--name=job", "--lifetime=1h", "--member-annotation=claim.berth.dev/job=7")...)
	contains(t, claimed.Stdout, w.expand("claim \"job\" holds member \"@-large\"\n  url: https://@-large\n"), "expires: ")
	equal(t, "annotation", w.storedMember(large).Annotations["claim.berth.dev/job"], "7")
	equal(t, "a lease that nobody would renew", w.claims()[0].Spec.LeaseDuration, nil)
	contains(t, w.plugin(1, picky...).Stderr, "NoMemberAvailable", "--wait")
	contains(t, w.plugin(1, "claim", w.name, "--name=job").Stderr, "already exists")

	second := strings.TrimSpace(w.plugin(0, "claim", w.name, "-o", "name").Stdout)
	released := w.plugin(1, "release", "job", "missing", second)
	contains(t, released.Stdout, w.expand(`claim "job" released; it held member "@-large"`))
	contains(t, released.Stderr, `"missing" not found`)
	w.awaitNoClaims()
	w.plugin(0, "release", "job", "--ignore-not-found")
}

func TestPluginRunsACommand(t *testing.T) {
	w := newWorld(t)
	w.pool()
	member := w.member("m")
	result := w.server.TryKubectl(t, "from stdin\n", w.pluginArgs([]string{"claim", w.name, "--name=job", "--", "sh", "-c",
		`cat; echo "$BERTH_NAMESPACE/$BERTH_CLAIM $BERTH_POOL/$BERTH_MEMBER $BERTH_FENCING_TOKEN $BERTH_DETAILS ` +
			`$1"; exit 7`, "sh", "--wait"})...)
	equal(t, "exit code", result.Code, 7)
	equal(t, "stdout", result.Stdout,
		w.expand(fmt.Sprintf("from stdin\n@/job @/@-m %d {} --wait\n", w.storedMember(member).Status.FencingToken)))
	w.awaitNoClaims()

	w.plugin(128+int(syscall.SIGKILL), "claim", w.name, "--", "sh", "-c", "kill -KILL $$")
	w.awaitNoClaims()
	token := w.storedMember(member).Status.FencingToken
	w.plugin(127, "claim", w.name, "--", "no-such-program")
	w.plugin(126, "claim", w.name, "--", harness.WriteFile(t, "text", nil))
	equal(t, "the token after commands that cannot run", w.storedMember(member).Status.FencingToken, token)
	w.acquire(w.claim("another"))
	equal(t, "stdout without a member", w.plugin(125, "claim", w.name, "--", "echo", "ran").Stdout, "")
}

func TestPluginKeepsDetailsAsText(t *testing.T) {
	w := newWorld(t)
	w.pool()
	marker := filepath.Join(t.TempDir(), "ran")
	details := map[string]string{
		"api-url": "$(touch " + marker + ") `touch " + marker + "`; \x1b]0;title\a\u009b2J\r\nforged: line",
		"PATH":    "/nowhere",
	}
	w.member("m", func(m *v1alpha1.Member) { m.Spec.Details = details })

	script := `printf '%s|%s' "$BERTH_DETAIL_API_URL" "$BERTH_DETAILS"; test "$PATH" != /nowhere`
	value, encoded, _ := strings.Cut(w.plugin(0, "claim", w.name, "--", "sh", "-c", script).Stdout, "|")
	var decoded map[string]string
	harness.Must(t, json.Unmarshal([]byte(encoded), &decoded))
	equal(t, "BERTH_DETAIL_API_URL", value, details["api-url"])
	equal(t, "BERTH_DETAILS", decoded, details)
	if _, err := os.Stat(marker); err == nil {
		t.Error("a detail was run as a command")
	}
	contains(t, w.plugin(0, "claim", w.name, "--wait").Stdout, `\x1b]0;title\a\u009b2J\r\nforged: line`)
}

func TestPluginWaits(t *testing.T) {
	w := newWorld(t)
	w.pool()
	contains(t, w.plugin(1, "claim", w.name, "--wait", "--timeout=1s").Stderr, "gave up")
	w.awaitNoClaims()

	const why = "waiting: pool"
	equal(t, "exit code", w.startPlugin(why, "claim", w.name, "--wait").Stop(t), 128+int(syscall.SIGTERM))
	w.awaitNoClaims()

	p := w.startPlugin(why, "claim", w.name, "--wait", "--", "printenv", "BERTH_MEMBER")
	member := w.member("m")
	equal(t, "exit code", p.Wait(t), 0)
	contains(t, p.Log(), "\n"+member+"\n")
	equal(t, "control codes in a log", strings.ContainsAny(p.Log(), "\x1b\r"), false)
}

func TestPluginDoesNotWaitUnasked(t *testing.T) {
	w := newWorld(t)
	w.pool(func(p *v1alpha1.Pool) { p.Spec.BindingMode = v1alpha1.BindWaitForHost })
	w.member("m")
	contains(t, w.plugin(1, "claim", w.name).Stderr, "binds with the first pod", "--wait")
	w.awaitNoClaims()
}

func TestPluginRenewsAndPassesOnASignal(t *testing.T) {
	w := newWorld(t)
	w.pool()
	w.member("m")
	pipe, awaitClosed := heldPipe(w)
	p := w.startPlugin("started\n", "claim", w.name, "--lease="+shortLease.String(), "--grace-period=3s", "--", "sh", "-c",
		`exec 3>"$0"; trap 'exit 42' TERM; sleep 300 & echo started; wait`, pipe)
	w.awaitLeaseOutlived()
	equal(t, "exit code", p.Stop(t), 42)
	awaitClosed()
	w.awaitNoClaims()
}

func TestPluginStopsTheCommandWhenTheClaimIsLost(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"obedient":                      `exec 3>"$0"; sleep 300 & echo started; wait`,
		"stubborn":                      `exec 3>"$0"; trap '' TERM; sleep 300 & echo started; wait`,
		"a stubborn child":              `exec 3>"$0"; (trap '' TERM; echo started; sleep 300) & wait`,
		"a child in a group of its own": `exec 3>"$0"; timeout 300 sh -c 'echo started; sleep 300'; true`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.pool()
			w.member("m")
			pipe, awaitClosed := heldPipe(w)
			p := w.startPlugin("started\n", "claim", w.name, "--name=job", "--grace-period=1s", "--", "sh", "-c", script, pipe)
			w.plugin(0, "release", "job")
			equal(t, "exit code", p.Wait(t), 125)
			contains(t, p.Log(), `lost the claim "job": it was deleted`)
			awaitClosed()
		})
	}
}

func TestPluginCutsTheGraceShortWhenRenewalsFail(t *testing.T) {
	t.Parallel()
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{}))
	w.pool()
	w.member("m")
	pipe, awaitClosed := heldPipe(w)
	p := w.startPlugin("started\n", "claim", w.name, "--lease="+shortLease.String(), "--grace-period=1h", "--", "sh", "-c",
		`exec 3>"$0"; trap '' TERM; sleep 3600 & echo started; wait`, pipe)
	w.server.Pause()
	defer w.server.Resume()
	awaitClosed()
	w.server.Resume()
	equal(t, "exit code", p.Wait(t), 125)
	contains(t, p.Log(), "could not be renewed")
}

func TestAnInterruptedPluginDiesOfTheSignal(t *testing.T) {
	w := newWorld(t)
	w.pool()
	interrupt := func(p *harness.Process) {
		p.Signal(os.Interrupt)
		equal(t, "exit code, which is -1 for a signal", p.Wait(t), -1)
		w.awaitNoClaims()
	}
	interrupt(w.startPlugin("waiting: pool", "claim", w.name, "--wait"))
	w.member("m")
	interrupt(w.startPlugin("started\n", "claim", w.name, "--", "sh", "-c", "echo started; exec sleep 300"))
	w.plugin(130, "claim", w.name, "--wait", "--", "sh", "-c", "exit 130")
}

func TestPluginWaitsThroughARestartThatOutlastsTheLease(t *testing.T) {
	t.Parallel()
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{}))
	w.pool()
	p := w.startPlugin("waiting: pool", "claim", w.name, "--wait", "--name=job", "--lease="+shortLease.String(),
		"--", "printenv", "BERTH_MEMBER")
	later := w.claim("later")
	_, err := w.api.Claims(w.name).Create(w.ctx, later, create)
	harness.Must(t, err)
	w.server.Stop(t)
	time.Sleep(shortLease + 2*time.Second)
	w.server.Start(t)
	member := w.member("m") // The plugin has kept its place, or it would wait behind the later claim for ever.
	equal(t, "exit code", p.Wait(t), 0)
	contains(t, p.Log(), "\n"+member+"\n")
}

func TestPluginsThatStartDuringARestartWaitForTheServer(t *testing.T) {
	t.Parallel()
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{}))
	w.pool()
	member := w.member("m", installing)
	w.server.Stop(t)
	contains(t, w.plugin(1, "tend", w.name, "--install=true", "--timeout=1s").Stderr, "cannot reach")
	claim := w.startPlugin("waiting for", "claim", w.name, "--wait", "--", "printenv", "BERTH_MEMBER")
	w.startPlugin("waiting for", "tend", w.name, "--install=true")
	w.server.Start(t)
	equal(t, "exit code", claim.Wait(t), 0)
	contains(t, claim.Log(), "\n"+member+"\n")
	contains(t, w.plugin(1, "claim", w.name, "--wait", "--token=wrong").Stderr, "Unauthorized")
}

func TestPluginStopsWhatACommandLeavesRunning(t *testing.T) {
	w := newWorld(t)
	w.pool()
	w.member("m")
	// timeout makes a process group of its own.
	for _, script := range []string{"sleep 300 &", "timeout 300 sleep 300 &", "timeout 300 sleep 300 & sleep 1"} {
		pipe, awaitClosed := heldPipe(w)
		w.plugin(0, "claim", w.name, "--wait", "--", "sh", "-c", `exec 3>"$0" >/dev/null 2>&1; `+script, pipe)
		awaitClosed()
	}
}

func TestPluginsLetGoThoughNobodyReadsTheirOutput(t *testing.T) {
	w := newWorld(t)
	w.pool(tended)
	member := w.dirtyMember("dirty")
	w.member("free")
	// Each command fills the pipe, and then says so.
	const flood = `head -c 300000 /dev/zero | tr '\0' '\n' >&2 & sleep 1; touch "$FLOODED"; sleep 300`
	for _, args := range [][]string{
		{"tend", w.name, "--shell", "--lease=1h", "--clean=" + flood},
		{"claim", w.name, "--lease=1h", "--", "sh", "-c", flood},
	} {
		reader, writer, err := os.Pipe()
		harness.Must(t, err)
		defer reader.Close()
		flooded := filepath.Join(t.TempDir(), "flooded")
		plugin := exec.CommandContext(w.ctx, harness.Build(t, "./cmd/kubectl-berth"), w.pluginArgs(args)[1:]...)
		plugin.Env = append(os.Environ(), append(w.server.Environ(t), "FLOODED="+flooded)...)
		plugin.Stdout, plugin.Stderr = writer, writer
		harness.Must(t, errors.Join(plugin.Start(), writer.Close()))
		harness.Eventually(t, "the flood", func() error { _, err := os.Stat(flooded); return err })
		harness.Must(t, plugin.Process.Signal(syscall.SIGTERM))
		_ = plugin.Wait() // It ends as its command did.
		harness.Must(t, w.ctx.Err())
	}
	equal(t, "the member's state", w.storedMember(member).Status.State, v1alpha1.MemberDirty)
	w.awaitNoClaims()
}
