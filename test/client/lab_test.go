package client_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
	"berth.dev/berth/pkg/client/usage"
	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/lab"
)

// The restart is that of a lost disk: the users' kubeconfigs must work on what the backup brings back.
func TestAWeekInALab(t *testing.T) {
	t.Parallel()
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{}))
	berth := func(args ...string) {
		result := w.server.Exec(t, "", w.server.Program, append(args, "--data-dir", w.server.DataDir)...)
		if result.Code != 0 {
			t.Fatalf("%+v", result)
		}
	}
	lab.Play(t, lab.People{
		Olga: w.user("olga", "--role=pool-owner", "--role=tenant", "-n=lab"),
		Ann:  w.user("ann", "--role=tenant", "-n=android"), Bob: w.user("bob", "--role=tenant", "-n=android", "-n=ios"),
		Cy: w.user("cy", "--role=tenant", "-n=web"),
	}, func() {
		backup := filepath.Join(t.TempDir(), "backup.db")
		berth("backup", backup)
		w.server.Kill()
		harness.Must(t, os.RemoveAll(w.server.DataDir))
		berth("restore", backup)
		w.server.Launch(t)
	})
}

func (w *world) setSecrets(member string, data map[string]string, options metav1.CreateOptions) error {
	_, err := w.api.Members().SetSecrets(w.ctx, member, &v1alpha1.MemberSecrets{Data: data}, options)
	return err
}

func TestNoOtherWayLeadsToASecret(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	auditLog := filepath.Join(t.TempDir(), "audit.log")
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{Flags: []string{
		"-v=10", "--audit-log-path=" + auditLog, "--audit-policy-file=" + harness.WriteFile(t, "audit.yaml",
			[]byte("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: RequestResponse}]")),
	}}))
	w.pool()
	member := w.member("m")
	watches := []*harness.Process{
		w.server.StartKubectl(t, "get", "bmember", "--watch", "-o", "yaml"),
		w.server.StartKubectl(t, "get", "bclaim", "-A", "--watch", "-o", "yaml"),
	}
	harness.Must(t, w.setSecrets(member, map[string]string{"key": secret}, create))

	var seen []string
	for field, bad := range map[string]map[string]string{
		"data: Forbidden": {secret + " is no key": "x"}, "data[nul]": {"nul": secret + "\x00"},
		"data[key]": {"KEY": secret}, "data: Too long": {"large": secret + strings.Repeat("x", 64<<10)},
	} {
		err := w.setSecrets(member, bad, create)
		contains(t, fmt.Sprint(err), field)
		seen = append(seen, fmt.Sprintf("%#v", err))
	}
	path := "/apis/berth.dev/v1alpha1/members/" + member + "/secrets"
	for _, body := range []string{
		`{"data": {"key": ["%s"]}}`, `{"data": "%s"}`, `{"date": {"key": "%s"}}`, `{"data": {"key": "%s`, `%s`,
		`{"apiVersion": "v1", "kind": "Secret", "stringData": {"key": "%s"}}`,
	} {
		result := w.server.TryKubectl(t, fmt.Sprintf(body, secret), "create", "--raw", path, "-f", "-")
		equal(t, "the exit code for "+body, result.Code, 1)
		seen = append(seen, result.Stdout+result.Stderr)
	}
	harness.Must(t, w.setSecrets(member, map[string]string{"key": "dry"}, metav1.CreateOptions{DryRun: []string{"All"}}))
	rehearsed, err := w.api.Claims(w.name).Create(w.ctx, w.claim("job"), metav1.CreateOptions{DryRun: []string{"All"}})
	harness.Must(t, err)

	holder := w.acquire(w.claim("job", leased(3*time.Second)))
	got, err := w.client.Secrets(w.ctx, holder)
	harness.Must(t, err)
	equal(t, "the holder's secrets", got, map[string]string{"key": secret})
	for _, role := range []string{"viewer", "scheduler"} {
		for _, path := range []string{path, "/apis/berth.dev/v1alpha1/namespaces/" + w.name + "/claims/job/secrets"} {
			contains(t, w.user(role+fmt.Sprint(len(path)), "--role="+role).TryKubectl(t, "", "get", "--raw", path).Stderr,
				"Forbidden")
		}
	}
	w.acquire(w.claim("next")) // The first has expired.
	expectLost := func(what string) {
		if got, err := w.client.Secrets(w.ctx, holder); !errors.Is(err, scheduling.ErrClaimLost) {
			t.Errorf("%s: got %v, %v", what, got, err)
		}
	}
	expectLost("an expired claim")
	harness.Must(t, w.client.Release(w.ctx, holder))
	_, err = w.api.Claims(w.name).Create(w.ctx, w.claim("job"), create)
	harness.Must(t, err)
	expectLost("a waiting claim of the same name")

	seen = append(seen, fmt.Sprint(rehearsed), w.server.Kubectl(t, "get", "berth,events,claimrecords", "-A", "-o", "yaml"),
		w.server.Kubectl(t, "describe", "bmember"))
	w.server.Kubectl(t, "delete", "bclaim", "--all", "-n", w.name)
	w.server.Kubectl(t, "delete", "bmember", member)
	reborn, err := w.api.Members().GetSecrets(w.ctx, w.member("m"), metav1.GetOptions{})
	harness.Must(t, err)
	equal(t, "the secrets of a new member of the same name", len(reborn.Data), 0)
	for _, watch := range watches {
		w.awaitLog(watch, "name: next")
		watch.Kill()
		seen = append(seen, watch.Log())
	}
	w.server.Stop(t)
	audited, err := os.ReadFile(auditLog)
	harness.Must(t, err)
	contains(t, string(audited), `"subresource":"secrets"`, `"responseObject"`)
	for _, text := range append(seen, string(audited), w.server.Log()) {
		for _, form := range []string{secret, fmt.Sprintf("%x", secret)} {
			if at := strings.Index(text, form); at >= 0 {
				t.Errorf("the secret is in: %s", text[max(0, at-300):min(len(text), at+100)])
			}
		}
	}
}

func TestTendStoresSecretsAndKeepsThemOutOfMessages(t *testing.T) {
	w := newWorld(t)
	w.pool(tended)
	member, garbled := w.member("m", installing), w.member("garbled", installing)
	p := w.launchPlugin("tend", w.name, "--shell", `--clean=echo "cannot log in with $BERTH_SECRET_PIN" >&2; false`,
		`--install=printf '{"url": "u", "secrets": {"pin": 867530}'; [ $BERTH_MEMBER = `+garbled+` ] || echo '}'`)
	equal(t, "details", w.awaitState(member, v1alpha1.MemberRunning).Spec.Details, map[string]string{"url": "u"})
	equal(t, "the command's output", w.plugin(0, "claim", w.name, "--", "printenv", "BERTH_SECRET_PIN").Stdout, "867530\n")
	messages := w.awaitState(member, v1alpha1.MemberBroken).Status.Message +
		w.awaitState(garbled, v1alpha1.MemberBroken).Status.Message
	contains(t, messages, "cannot log in with [secret]", "not JSON")
	equal(t, "whether it leaked", strings.Contains(messages+p.Log(), "867530"), false)

	p.Stop(t)
	contains(t, w.plugin(0, "repair", member, garbled).Stdout, `m" is Dirty`, `garbled" is Installing`)
	contains(t, w.plugin(1, "repair", member).Stderr, "is Dirty, not Broken")
	w.startPlugin("no worker is seen tending them", "claim", w.name, "--wait")
}

func TestRepairInAPoolWithoutAWorker(t *testing.T) {
	w := newWorld(t)
	w.pool(func(p *v1alpha1.Pool) {
		p.Spec.Timeouts = map[v1alpha1.MemberState]metav1.Duration{v1alpha1.MemberResuming: {Duration: time.Second}}
	})
	reported := w.member("reported")
	claim := w.acquire(w.claim("job"))
	harness.Must(t, w.client.Report(w.ctx, claim, "it smokes"))
	harness.Must(t, w.client.Release(w.ctx, claim))
	contains(t, fmt.Sprint(w.client.Report(w.ctx, claim, "late")), "not found")
	asleep := w.member("asleep", func(m *v1alpha1.Member) { m.Spec.InitialState = v1alpha1.MemberResuming })
	w.awaitState(asleep, v1alpha1.MemberBroken)
	w.plugin(0, "repair", reported, asleep)
	w.plugin(0, "claim", w.name+":2", "--", "true")
}

func TestHistoryComesInPages(t *testing.T) {
	w := newWorld(t)
	w.pool()
	w.member("m")
	var want, got []string
	var half time.Time
	for i := range 6 {
		if i == 3 {
			half = time.Now()
		}
		want = append(want, fmt.Sprint("c", 9-i))
		harness.Must(t, w.client.Release(w.ctx, w.acquire(w.claim(want[i]))))
	}
	equal(t, "in pages of two", strings.Fields(w.server.Kubectl(t, "get", "claimrecords", "-n", w.name, "--chunk-size=2",
		"-o=jsonpath={.items[*].metadata.name}")), want)
	for record, err := range usage.History(w.ctx, w.api, usage.Query{Pool: w.name, Since: half}, "") {
		harness.Must(t, err)
		got = append(got, record.Name)
	}
	equal(t, "since", got, want[3:])
	_, err := w.api.ClaimRecords(w.name).List(w.ctx, metav1.ListOptions{FieldSelector: "since=Tuesday"})
	equal(t, "a bad time is refused", apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "since"), true)
}
