// Package lab plays a week in a device lab with real commands, on a standalone server or through a cluster.
package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"berth.dev/berth/pkg/client/usage"
	"berth.dev/berth/test/internal/harness"
)

// People have the shipped roles and no other right. Ann and Bob are tenants in the namespace android, and Cy in web.
// Olga owns the pool, may read its events, and is a tenant in lab.
type People struct{ Olga, Ann, Bob, Cy *harness.User }

type person struct {
	*harness.User
	t         *testing.T
	namespace string
}

func (p person) command(args []string) []string {
	if p.namespace == "" {
		return append([]string{"berth"}, args...)
	}
	return append([]string{"berth", args[0], "--namespace", p.namespace}, args[1:]...)
}

func (p person) try(stdin string, code int, args []string, patterns []string) (string, error) {
	result := p.TryKubectl(p.t, stdin, p.command(args)...)
	if result.Code != code {
		return "", fmt.Errorf("kubectl berth %q: want the exit code %d, and got %+v", args, code, result)
	}
	return result.Stdout, matches(result.Stdout+result.Stderr, patterns...)
}

func matches(text string, patterns ...string) error {
	for _, pattern := range patterns {
		wanted, absent := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile(wanted).MatchString(text) == absent {
			return fmt.Errorf("%q does not hold of:\n%s", pattern, text)
		}
	}
	return nil
}

// run takes a line whose arguments are separated by spaces. A pattern that starts with ! must not match the output.
func (p person) run(code int, line string, patterns ...string) string {
	p.t.Helper()
	stdout, err := p.try("", code, strings.Fields(line), patterns)
	harness.Must(p.t, err)
	return stdout
}

func (p person) await(code int, line string, patterns ...string) {
	p.t.Helper()
	harness.Eventually(p.t, line, func() error {
		_, err := p.try("", code, strings.Fields(line), patterns)
		return err
	})
}

// job starts a script under a claim.
func (p person) job(claim, script string) *harness.Process {
	return p.StartKubectl(p.t, p.command(append(strings.Fields("claim "+claim+" -- sh -c"), script))...)
}

func (p person) raw(path string, patterns ...string) {
	p.t.Helper()
	result := p.TryKubectl(p.t, "", "get", "--raw", "/apis/berth.dev/v1alpha1/"+path)
	harness.Must(p.t, matches(result.Stdout+result.Stderr, patterns...))
}

type week struct {
	*testing.T
	olga, ann, bob, cy person
	dir                string
}

func (w *week) awaitLog(p *harness.Process, patterns ...string) {
	w.Helper()
	harness.Eventually(w.T, "the output", func() error { return matches(p.Log(), patterns...) })
}

func (w *week) expectExit(p *harness.Process, code int, patterns ...string) {
	w.Helper()
	if got := p.Wait(w.T); got != code {
		w.Fatalf("the exit code is %d, want %d", got, code)
	}
	harness.Must(w.T, matches(p.Log(), patterns...))
}

// gate returns a command that waits, and what lets it go on.
func (w *week) gate(name string) (wait string, open func()) {
	file := filepath.Join(w.dir, name)
	return "until [ -e '" + file + "' ]; do sleep 0.1; done", func() { harness.Must(w.T, os.WriteFile(file, nil, 0o600)) }
}

const phones = `
apiVersion: berth.dev/v1alpha1
kind: Pool
metadata: {name: phones}
spec:
  namespaces: [android, web, lab]
  maxLifetime: 1h
  maxPerNamespace: 1
  maxByNamespace: {android: 3}
  defaultLeaseDuration: 30m
`

// Play calls restart once, late in the week.
func Play(t *testing.T, people People, restart func()) {
	harness.Build(t, "./cmd/kubectl-berth")
	w := &week{
		t, person{people.Olga, t, ""}, person{people.Ann, t, "android"}, person{people.Bob, t, "android"},
		person{people.Cy, t, "web"}, t.TempDir(),
	}
	manifest := phones
	for _, name := range []string{"a1", "b1", "b2"} {
		manifest += fmt.Sprintf("---\n{apiVersion: berth.dev/v1alpha1, kind: Member, "+
			"metadata: {name: %s, labels: {model: %.1[1]s}}, spec: {pool: phones, details: {serial: serial-%[1]s}}}\n", name)
	}
	w.olga.KubectlIn(t, manifest, "apply", "-f", "-")
	w.setPassword("first-password\r\n")
	w.olga.StartKubectl(t, "berth", "tend", "phones", "--clean=true")
	w.teamsShareThePool()
	w.jobsEndInTime()
	w.aPhoneIsFlaky()
	w.thePasswordIsRotated()
	restart()
	w.theOwnerLooksBack()
}

func (w *week) setPassword(line string) {
	_, err := w.olga.try(line, 0, strings.Fields("secret set a1 password"), []string{"!-password"})
	harness.Must(w.T, err)
}

func (w *week) teamsShareThePool() {
	w.cy.run(0, "top pools phones", `(?m)^a1 +Running +false +model=a$`, "!serial")
	w.ann.run(1, "claim phones -l model=a phones -l model=b", "phones@model=a phones@model=b")
	wait, open := w.gate("monday")
	job := w.ann.job("phones@model=a phones:2@model=b --name=matrix --member-annotation=claim.berth.dev/job=7",
		`echo "on $BERTH_MEMBERS with [$BERTH_0_SECRET_PASSWORD][$BERTH_1_SECRET_PASSWORD]"; `+wait)
	w.awaitLog(job, `on a1 b. b. with \[first-password\]\[\]`)

	w.cy.run(1, "claim phones@model=a --wait --timeout=1s", "gave up")
	waiter := w.cy.StartKubectl(w.T, w.cy.command(strings.Fields("claim phones@model=a --wait --name=next"))...)
	w.awaitLog(waiter, `number 1 in the queue: .*1 claimed.*first holder's time is up at \d`, "!matrix")
	w.cy.run(0, "why claim/next", "!matrix")
	w.olga.run(0, "why claim/next -n web", "Held by: android/matrix-0")
	w.olga.run(0, "top pools phones --by model", `(?m)^a +1 +1 +1 .*100%$`)
	open()
	w.expectExit(job, 0)
	w.expectExit(waiter, 0, `holds member "a1"`, "expires: ")
	w.cy.raw("namespaces/web/claims/next", `"leaseDuration":"30m0s"`)
	w.cy.run(1, "claim phones", `namespace "web" holds 1 .* maxPerNamespace is 1`)
	w.olga.run(0, "release next -n web")
}

func (w *week) jobsEndInTime() {
	// It would take far too long to clean up, and writes to the phone for as long as it lives.
	phone := "'" + filepath.Join(w.dir, "phone") + "'"
	use := func(who string) string { return "echo " + who + " >>" + phone + "; sleep 0.05" }
	stubborn := `trap 'echo stopping' TERM; echo "until $BERTH_EXPIRES_AT"; while :; do ` + use("first") + "; done"
	for _, ending := range []struct {
		flags string
		bring func()
	}{
		{"--lifetime=8s --name=slow", func() {}},
		{"--grace-period=3s --name=hog", func() { w.olga.run(0, "release hog -n android", "once its holder has stopped") }},
	} {
		first := w.ann.job("phones@model=a --wait "+ending.flags, stubborn)
		w.awaitLog(first, `until \d{4}-`)
		second := w.cy.job("phones@model=a --wait", "for i in 1 2 3 4 5 6 7 8 9; do "+use("second")+"; done")
		ending.bring()
		w.expectExit(first, 125, "(?m)^stopping$")
		w.expectExit(second, 0)
		users := w.olga.Exec(w.T, "", "sh", "-c", "uniq "+phone+"; rm "+phone).Stdout
		harness.Must(w.T, matches(users, `^first\nsecond\n$`))
	}

	// Without the extension it would be stopped after 10 seconds.
	long := w.ann.job("phones@model=a --wait --lifetime=20s --name=long",
		`kubectl berth extend -n android long 2h; kubectl berth extend -n android "$BERTH_CLAIM" 30m && sleep 12`)
	w.expectExit(long, 0, "spec.lifetime: .*at most the pool's maxLifetime, 1h", "has a lifetime of 30m20s")
}

func (w *week) aPhoneIsFlaky() {
	wait, open := w.gate("thursday")
	job := w.ann.job("phones --wait --member=b1 --name=flaky",
		`kubectl berth report -n android "$BERTH_CLAIM" --broken "$(printf 'dark \033[2Jscreen')"; `+wait)
	w.awaitLog(job, `member "b1" will be Broken`)
	w.olga.run(1, "drain b1 --timeout=1s --reason=cable", "claim android/flaky holds it", "stays cordoned")
	w.olga.run(0, "top pools phones", `b1 +Running,Unschedulable +android/flaky +ann .* cable`)
	drain := w.olga.StartKubectl(w.T, "berth", "drain", "b1")
	open()
	w.expectExit(job, 0)
	w.expectExit(drain, 0, `"b1" drained`)

	w.olga.run(0, "uncordon -l model=b")
	w.olga.run(1, "doctor", `PROBLEM +members`, `b1 of pool phones: Reported: dark \\x1b\[2Jscreen`)
	harness.Eventually(w.T, "the pool and its events to show it", func() error {
		return matches(w.olga.Kubectl(w.T, "get", "bpool")+w.olga.Kubectl(w.T, "get", "events", "--namespace=default"),
			`BROKEN .*\nphones .* 1 +\S+\n`, `Reported +member/b1`, "!screen")
	})
	w.olga.run(0, "cordon b1")
	w.olga.run(0, "repair b1", `"b1" is Dirty`, "still cordoned")
	w.olga.await(0, "claim phones -n lab --member=b1 -- true")
	w.ann.run(1, "claim phones --member=b1", `"b1" is cordoned`)
	w.olga.run(0, "uncordon b1")
	w.ann.run(0, "claim phones --wait --member=b1 -- true")

	//nolint:misspell // The user makes a typo.
	slip := w.cy.StartKubectl(w.T, w.cy.command(strings.Fields("claim phones@modle=a --wait"))...)
	w.olga.await(0, "doctor", "claims wait that no member suits")
	slip.Stop(w.T)
}

func (w *week) thePasswordIsRotated() {
	const secrets, hidden = "namespaces/android/claims/job/secrets", "!-password"
	w.ann.run(0, "claim phones@model=a --wait --name=job", hidden)
	w.ann.raw(secrets, `"password":"first-password"`)
	w.bob.raw(secrets, "Forbidden", hidden)
	w.ann.raw("members/a1/secrets", "Forbidden", hidden)
	w.ann.run(0, "release job")
	w.setPassword("second-password")
	w.bob.run(0, "claim phones@model=a --wait --name=job")
	w.ann.raw(secrets, "Forbidden", hidden)
	w.bob.raw(secrets, `"password":"second-password"`)
	w.olga.run(0, "secret list a1", `^password\n$`)
	for _, path := range []string{"members", "members/a1", "claims", "claimrecords", "poolviews"} {
		w.olga.raw(path, `"kind":"\w+"`, hidden)
	}
	w.bob.run(0, "release job")
}

func (w *week) theOwnerLooksBack() {
	w.olga.await(0, "history phones a1 --since 7d", `(?s)a1 +android/matrix-0 +ann .* Released +claim.berth.dev/job=7`+
		`.*web/next +cy .*android/slow +ann [^\n]* Overran.*android/hog +ann [^\n]* Released.*android/job +bob `, "!b1")
	w.olga.run(0, "history phones", `- +web/\S+ +cy .* GaveUp`, `android/flaky .* reported "dark \\x1b`)
	w.cy.run(0, "history phones", "web/next", "!android")
	w.cy.raw("claimrecords", "Forbidden")

	var report struct{ Groups []usage.Group }
	harness.Must(w.T, json.Unmarshal([]byte(w.olga.run(0, "top pools phones --since 7d --by model -o json")), &report))
	if g := report.Groups; len(g) != 3 || g[1].Value != "a" || g[1].GaveUp != 1 || g[1].Claims != 10 ||
		g[1].LongestWait.Duration == 0 || g[1].Use <= g[2].Use || g[2].Claims != 5 || g[2].GaveUp != 0 || g[0].GaveUp != 1 {
		w.Fatalf("the model to buy is a, and the report says %+v", g)
	}
	w.cy.run(0, "top pools phones --since 7d --by model", `(?m)^a +1 +0 +0 +4 +1 `, `(?m)^b +2 +0 +0 +0 +0 `)
}
