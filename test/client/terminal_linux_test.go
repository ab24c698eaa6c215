package client_test

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// onTerminal starts the plugin with its output on a pseudo-terminal. The function that it returns
// waits until that shows some text, and returns all that it has shown.
func (w *world) onTerminal(args ...string) (*harness.Process, func(string) string) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	harness.Must(w.t, err)
	master := os.NewFile(uintptr(fd), "terminal")
	harness.Must(w.t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	harness.Must(w.t, err)
	// Reading fails once nobody has the other end open.
	other, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	harness.Must(w.t, err)
	record, err := os.Create(harness.WriteFile(w.t, "screen", nil))
	harness.Must(w.t, err)
	go func() { _, _ = io.Copy(record, master) }()
	w.t.Cleanup(func() { _, _, _ = master.Close(), other.Close(), record.Close() })

	p := harness.NewProcess(w.t, "the plugin", "sh",
		append([]string{"-c", `exec kubectl "$@" >"$0" 2>&1`, other.Name()}, w.pluginArgs(args)...), nil)
	p.Env = append(w.server.Environ(w.t), "TERM=xterm", "LC_ALL=C.UTF-8", "NO_COLOR=")
	p.Start(w.t)
	return p, func(text string) string {
		w.t.Helper()
		var shown []byte
		harness.Eventually(w.t, fmt.Sprintf("the terminal to show %q", text), func() error {
			if shown, _ = os.ReadFile(record.Name()); !strings.Contains(string(shown), text) {
				return fmt.Errorf("it shows %q", shown)
			}
			return nil
		})
		return string(shown)
	}
}

func TestPluginAtATerminal(t *testing.T) {
	w := newWorld(t)
	w.pool()
	pipe, awaitClosed := heldPipe(w)
	p, await := w.onTerminal("claim", w.name, "--wait", "--name=job", "--grace-period=1s", "--", "sh", "-c",
		`exec 3>"$0"; (trap '' TERM; echo started; sleep 300) & wait`, pipe)
	await("waiting: pool")
	w.member("m", func(m *v1alpha1.Member) { m.Spec.Details = map[string]string{"motd": "\x1b[2J\u009b2J."} })
	contains(t, await("started"), "\r\x1b[Kclaim \"job\" holds")

	_, awaitTop := w.onTerminal("top", "pools", w.name)
	contains(t, awaitTop("%"), "\x1b[3")

	w.plugin(0, "release", "job")
	equal(t, "exit code", p.Wait(t), 125)
	awaitClosed()

	_, await = w.onTerminal("claim", w.name, "--wait", "-o", "jsonpath={.status.details.motd}")
	await(`\x1b[2J\u009b2J.`)
}

func TestTopFitsEightyColumns(t *testing.T) {
	w := newWorld(t)
	w.host("ip-10-120-131-142.ap-southeast-2.compute.internal", "4", func(h *v1alpha1.Host) {
		h.Spec.Allocatable["ephemeral-storage"], h.Spec.Unschedulable = h.Spec.Allocatable["cpu"], true
	})
	w.pool()
	p, await := w.onTerminal("top", "-l", "world="+w.name)
	equal(t, "exit code", p.Wait(t), 0)
	shown := regexp.MustCompile(`\x1b\[\d+m|\r`).ReplaceAllString(await("WAITING"), "")
	contains(t, shown, w.name+"-ip...", "ternal", "0%  unschedulable")
	for _, line := range strings.Split(shown, "\n") {
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("this line wraps: %s", line)
		}
	}
}

func TestKilledPluginTakesTheCommandAlong(t *testing.T) {
	w := newWorld(t)
	w.pool()
	member := w.member("m")
	pipe, awaitClosed := heldPipe(w)
	w.startPlugin("started\n", "claim", w.name, "--lease="+shortLease.String(), "--", "sh", "-c",
		`exec 3>"$0"; sleep 300 & sleep 1; echo started; wait`, pipe).Kill()
	awaitClosed()
	w.until("the lease to free the member", func() bool { return w.storedMember(member).Status.ClaimRef == nil })
}
