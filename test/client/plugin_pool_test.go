package client_test

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// user adds one, and returns once the server knows it.
func (w *world) user(name string, flags ...string) *harness.User {
	w.t.Helper()
	added := w.server.Exec(w.t, "", w.server.Program,
		append([]string{"user", "add", name, "--data-dir", w.server.DataDir}, flags...)...)
	if added.Code != 0 {
		w.t.Fatalf("user add: %s", added.Stderr)
	}
	user, err := harness.LoadUser(harness.WriteFile(w.t, "kubeconfig", []byte(added.Stdout)))
	harness.Must(w.t, err)
	harness.Eventually(w.t, "the server to know the user", func() error { return harness.Probe(user.Config, "/apis") })
	return user
}

// as returns the same world, whose plugin is run by a new user of one role.
func (w *world) as(role string, flags ...string) *world {
	w.t.Helper()
	other, server := *w, *w.server
	other.server, server.User = &server, w.user(w.name+"-"+role, append(flags, "--role", role)...)
	return &other
}

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("%q does not match:\n%s", pattern, text)
	}
}

func TestPluginClaimsFromSeveralPools(t *testing.T) {
	w := newWorld(t)
	phones := w.name + "-phones"
	phone := func(m *v1alpha1.Member) {
		m.Spec.Pool, m.Spec.Details = phones, map[string]string{"serial": "of " + m.Name}
	}
	w.pool()
	w.pool(func(p *v1alpha1.Pool) { p.Name = phones })
	cluster := w.member("cluster")
	w.member("p1", phone)
	tenant := w.as("tenant", "--namespace", w.name)

	contains(t, tenant.plugin(1, "claim", w.name, phones+":2").Stderr, "NoMemberAvailable", phones, "--wait")
	equal(t, "claims", len(w.claims()), 0)
	p := tenant.startPlugin("waiting: ", "claim", w.name, phones+":2", "--wait", "--name=job", "--", "sh", "-c",
		`echo "$BERTH_MEMBERS|$BERTH_MEMBER|$BERTH_2_CLAIM|$BERTH_2_POOL|$BERTH_1_DETAIL_SERIAL|$BERTH_2_DETAIL_SERIAL"`)
	equal(t, "the holder while the set waits", w.storedMember(cluster).Status.ClaimRef, nil)
	w.member("p2", phone)
	equal(t, "exit code", p.Wait(t), 0)
	contains(t, p.Log(), w.expand("@-cluster @-p1 @-p2|@-cluster|job-2|@-phones|of @-p1|of @-p2\n"))
	w.awaitNoClaims()

	names := strings.Fields(tenant.plugin(0, "claim", phones+":2", "-o", "name").Stdout)
	equal(t, "claims", len(names), 2)
	tenant.plugin(0, append([]string{"release"}, names...)...)
	w.awaitNoClaims()
}

func TestPluginShowsTheQueueAndTheHolders(t *testing.T) {
	w := newWorld(t)
	w.pool(func(p *v1alpha1.Pool) { p.Spec.MaxPriority = 5 })
	w.member("m")
	tenant := w.as("tenant", "--namespace", w.name)
	tenant.plugin(0, "claim", w.name, "--name=holder")
	_, err := w.api.Claims(w.name).Create(w.ctx, w.claim("routine"), create)
	harness.Must(t, err)
	tenant.startPlugin("number 2 in the queue", "claim", w.name, "--wait", "--name=late")
	urgent := tenant.startPlugin("number 1 in the queue", "claim", w.name, "--wait", "--name=urgent", "--priority=5")

	contains(t, tenant.plugin(0, "why", "claim/late").Stdout,
		"number 3 in the queue", "1 claimed", "NoMemberAvailable (may pass later)")
	equal(t, "-o", tenant.plugin(0, "why", "claim/routine", "-o", "jsonpath={.position}").Stdout, "2")
	matches(t, w.plugin(0, "top", "pools", w.name).Stdout, w.expand(`\n@-m +Running +@/holder +@-tenant +for \d`))
	tenant.plugin(0, "release", "holder")
	equal(t, "exit code", urgent.Wait(t), 0)
}

func TestPluginSaysWhatCanNeverBeServed(t *testing.T) {
	w := newWorld(t)
	w.pool(func(p *v1alpha1.Pool) { p.Spec.MaxPerNamespace = new(int32(1)) })
	contains(t, w.plugin(1, "claim", w.name+":2").Stderr,
		w.expand(`the set asks for 2 members of pool "@", whose maxPerNamespace is 1`))
	w.startPlugin(`has no usable member "typo"`, "claim", w.name, "--member=typo", "--wait", "--name=job")
	contains(t, w.plugin(0, "why", "claim/job").Stdout, "NoMemberAvailable (waiting will not help)")
}

func TestPluginCordon(t *testing.T) {
	w := newWorld(t)
	w.pool(tended)
	member, owner := w.member("m"), w.as("pool-owner")
	equal(t, "stdout", owner.plugin(0, "cordon", member).Stdout, w.expand("member \"@-m\" cordoned\n"))
	contains(t, w.plugin(1, "claim", w.name).Stderr, "NoMemberAvailable")
	w.plugin(0, "claim", w.name, "--member", member, "--name=repair")
	contains(t, owner.plugin(0, "uncordon", "bmember/"+member).Stdout, w.expand("uncordoned; claim @/repair holds it"))
	w.plugin(0, "release", "repair")
	owner.startPlugin("clean done", "tend", w.name, "--clean=true")
	w.plugin(0, "claim", w.name)
}

func TestATenantAsksWhyOfItsOwnPod(t *testing.T) {
	t.Parallel()
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{}))
	large := w.host("large", "4")
	w.host("small", "1")
	w.pod("web", "2")
	w.pod("huge", "64")
	tenant := w.as("tenant", "--namespace", w.name)

	const causes = `
InsufficientResource: 1 host (waiting will not help)
  host "@-small" has too little cpu: requested 2, free 1
`
	equal(t, "an administrator's answer", w.plugin(0, "why", "web").Stdout,
		w.expand("1 of 2 hosts would take pod \"web\"\n  @-large\n"+causes))
	equal(t, "a tenant's answer", tenant.plugin(0, "why", "web").Stdout,
		w.expand("1 of 2 hosts would take pod \"web\"\n\nInsufficientResource: 1 host (waiting will not help)\n"))
	contains(t, tenant.plugin(0, "why", "huge").Stdout, "0 of 2 hosts", "2 hosts (waiting will not help)")

	w.pod("db", "3", func(pod *v1alpha1.Pod) { pod.Spec.Host = large })
	contains(t, tenant.plugin(0, "why", "web").Stdout, "2 hosts (may pass later)")
	matches(t, w.plugin(0, "top", "hosts", large).Stdout, w.expand(`\n@-large +@/db +Bound +cpu=3\n$`))
	harness.Must(t, w.api.Pods(w.name).Delete(w.ctx, "web", metav1.DeleteOptions{}))
	contains(t, tenant.plugin(1, "why", "web").Stderr, `"web" not found`)
}
