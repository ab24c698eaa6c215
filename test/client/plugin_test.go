package client_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func (w *world) pluginArgs(args []string) []string {
	return slices.Concat([]string{"berth", args[0], "--namespace", w.name}, args[1:])
}

// plugin has real kubectl run the plugin, and checks the exit code.
func (w *world) plugin(code int, args ...string) harness.Result {
	w.t.Helper()
	result := w.server.TryKubectl(w.t, "", w.pluginArgs(args)...)
	if result.Code != code {
		w.t.Fatalf("kubectl berth %v: exit code %d, want %d\n%s%s", args, result.Code, code, result.Stdout, result.Stderr)
	}
	if strings.ContainsAny(result.Stderr, "\x1b\r") {
		w.t.Errorf("kubectl berth %v wrote control codes to a pipe: %q", args, result.Stderr)
	}
	return result
}

// expand puts the world's name in place of each @.
func (w *world) expand(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\n"), "@", w.name)
}

func TestPluginBind(t *testing.T) {
	w := newWorld(t)
	host, unfit := w.host("h", "2"), w.host("unfit", "1", tainted)
	w.pool(func(p *v1alpha1.Pool) { p.Spec.BindingMode = v1alpha1.BindWaitForHost })
	w.member("disk")
	_, err := w.api.Claims(w.name).Create(w.ctx, w.claim("data"), create)
	harness.Must(t, err)
	w.pod("web", "2", func(pod *v1alpha1.Pod) { pod.Spec.Claims = []string{"data"} })
	w.pod("db", "2")

	contains(t, w.plugin(0, "bind", "web", host, "--dry-run").Stdout, "(server dry run)")
	contains(t, w.plugin(1, "bind", "web", unfit, "--dry-run=server").Stderr,
		"would be refused, and the pod would be failed")
	contains(t, w.plugin(1, "bind", "web", unfit, "--failure-policy=Never").Stderr, "was refused\n",
		"  UntoleratedTaint: ", "  InsufficientResource: ")
	contains(t, w.plugin(1, "bind", "web", host, "--uid=another").Stderr, "PreconditionFailed")
	contains(t, w.plugin(1, "bind", "web", host, "-o", "nonsense").Stderr, "nonsense")
	equal(t, "phase", w.storedPod("web").Status.Phase, v1alpha1.PodPending)

	bound := w.plugin(0, "bind", "pod.berth.dev/web", "bhost/"+host, "--annotation", "note=a=b, c", "--label",
		"tier=front")
	equal(t, "stdout", bound.Stdout, w.expand("pod \"web\" bound to host \"@-h\"\n  claim \"data\" bound to \"@-disk\"\n"))
	pod := w.storedPod("web")
	equal(t, "pod", []string{pod.Spec.Host, pod.Annotations["note"], pod.Labels["tier"]},
		[]string{host, "a=b, c", "front"})
	equal(t, "again", w.plugin(0, "bind", "web", host, "-o", "jsonpath={.kind} {.status.result}").Stdout,
		"Binding AlreadyBound")

	contains(t, w.plugin(1, "bind", "db", unfit).Stderr, "was refused, and the pod was failed")
	equal(t, "phase", w.storedPod("db").Status.Phase, v1alpha1.PodFailed)
}

func TestPluginWhy(t *testing.T) {
	t.Parallel()
	// Whether a cause may pass depends on all of a server's hosts.
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{}))
	w.host("a", "4")
	w.host("b", "2")
	w.host("small", "1")
	w.host("unfit", "1", tainted)
	before, mine := w.pod("web", "2"), "--selector=world="+w.name

	contains(t, w.plugin(0, "why", "web", mine).Stdout, w.expand(`
2 of 4 hosts would take pod "web"
  @-a @-b

InsufficientResource: 2 hosts (waiting will not help)
  host "@-small" has too little cpu: requested 2, free 1
  host "@-unfit" has too little cpu: requested 2, free 1

UntoleratedTaint: 1 host (waiting will not help)
  host "@-unfit" `))
	equal(t, "-o name", w.plugin(0, "why", "web", mine, "-o", "name").Stdout,
		w.expand("host.berth.dev/@-a\nhost.berth.dev/@-b\n"))
	var list struct{ Items []v1alpha1.Binding }
	harness.Must(t, json.Unmarshal([]byte(w.plugin(0, "why", "web", mine, "-o", "json").Stdout), &list))
	var answers []string
	for _, item := range list.Items {
		answers = append(answers, fmt.Sprint(item.Target.Name, " ", item.Status.Result, " ", len(item.Status.Causes)))
	}
	equal(t, "-o json", strings.Join(answers, ", "),
		w.expand("@-a Bound 0, @-b Bound 0, @-small Refused 1, @-unfit Refused 2"))
	equal(t, "the pod's version", w.storedPod("web").ResourceVersion, before.ResourceVersion)

	for i := range 40 {
		w.host(fmt.Sprint("tiny-", i), "1")
	}
	contains(t, w.plugin(0, "why", "web", mine).Stdout, "2 of 44 hosts", "and 37 more")
	equal(t, "--all", strings.Count(w.plugin(0, "why", "web", mine, "--all").Stdout, "too little cpu"), 42)

	w.plugin(0, "bind", "web", w.name+"-b")
	equal(t, "bound", w.plugin(0, "why", "web", mine).Stdout, w.expand("pod \"web\" is already bound to host \"@-b\"\n"))
	contains(t, w.plugin(1, "why", "missing", mine).Stderr, `"missing" not found`)
	contains(t, w.plugin(1, "why", "member/m").Stderr, "neither a pod nor a claim")
}

func TestPluginTop(t *testing.T) {
	w := newWorld(t)
	w.host("a", "4", func(h *v1alpha1.Host) { h.Spec.Unschedulable = true })
	busy := w.host("b", "4")
	w.pod("web", "3", func(pod *v1alpha1.Pod) { pod.Spec.Host = busy })
	w.pool()
	w.member("m1")
	w.member("m2", func(m *v1alpha1.Member) { m.Spec.InitialState = v1alpha1.MemberInstalling })
	w.acquire(w.claim("job"))
	_, err := w.api.Claims(w.name).Create(w.ctx, w.claim("next"), create)
	harness.Must(t, err)

	want := w.expand(`
HOST     RESOURCE   USED   TOTAL   USAGE
@-b   cpu        3      4       ###############.....  75%
@-b   pods       1      -       no limit
@-a   cpu        0      4       ....................   0%  unschedulable

POOL   MEMBERS   CLAIMED   READY   OTHER   WAITING   USAGE
@   2         1         0       1       1         ##########..........  50%
`)
	harness.Eventually(t, "the figures", func() error {
		if got := w.plugin(0, "top", "-l", "world="+w.name, "--sort-by=usage").Stdout; got != want {
			return fmt.Errorf("got\n%s\nwant\n%s", got, want)
		}
		return nil
	})
	equal(t, "-o", w.plugin(0, "top", "hosts", busy, "-o", "jsonpath={.items[*].status.allocated.cpu}").Stdout, "3")
	contains(t, w.plugin(1, "top", "pools", "missing").Stderr, `pool "missing" not found`)
}

func TestPluginNamesTheMistake(t *testing.T) {
	w := newWorld(t)
	w.pool()
	for line, want := range map[string]string{
		"bind web":                              "expected POD and HOST",
		"bind web h --label tier":               `--label "tier" is not KEY=VALUE`,
		"bind web h --dry-run=client":           "--dry-run",
		"bind web h --failure-policy=Sometimes": "failurePolicy",
		"top pods":                              "expected hosts or pools",
		"claim @ make test":                     "put -- before a command",
		"claim @ -o json -- true":               "--output",
		"claim @ --request storage=lots":        "--request storage",
		"claim @ --lease=-1s":                   "--lease",
		"claim @ -l a>1":                        "--selector",
		"claim @ --member-annotation a=b":       "spec.memberAnnotations",
		"claim missing":                         `"missing"`,
		"claim @:0":                             "POOL:COUNT",
		"claim @:60 @:5":                        "at most 64",
		"claim @ --member=a --member=b":         "--member names 2 members",
		"claim @ --priority=1":                  "maxPriority",
		"cordon":                                "expected the name of a member",
		"cordon missing":                        `"missing" not found`,
		"why claim/missing":                     `"missing" not found`,
		"tend @":                                "expected --install, --clean or --teardown",
		"tend @ --clean=true --parallel=0":      "--parallel",
		"tend @ --clean=true&&false":            `--clean "true&&false": the operators`,
		"tend @ --install='true":                `--install "'true": a quote`,
		"tend missing --clean=true":             `"missing" not found`,
		"release":                               "expected the name of a claim",
		fmt.Sprintf("top --server=https://127.0.0.1:%d", harness.FreePort(t)): "cannot reach",
	} {
		contains(t, w.plugin(1, strings.Fields(w.expand(line))...).Stderr, "error: ", want)
	}
	equal(t, "claims", len(w.claims()), 0)
}

func TestPluginCompletion(t *testing.T) {
	w := newWorld(t)
	host := w.host("h", "4")
	w.pod("waiting", "1")
	w.pod("placed", "1", func(pod *v1alpha1.Pod) { pod.Spec.Host = host })
	w.pool()
	w.member("m")
	w.acquire(w.claim("job"))
	links := t.TempDir()
	harness.Must(t, os.Symlink(harness.Build(t, "./cmd/kubectl-berth"), filepath.Join(links, "kubectl_complete-berth")))

	for line, want := range map[string]string{
		"bind -n @ ":              "waiting",
		"bind -n @ waiting @":     "@-h",
		"bind --failure-policy N": "Never",
		"why -n @ w":              "waiting",
		"top pools @":             "@",
		"claim @":                 "@",
		"release -n @ ":           "job",
	} {
		args := append([]string{"-c", `PATH=$0:$PATH exec kubectl __complete berth "$@"`, links},
			strings.Split(w.expand(line), " ")...)
		equal(t, line, w.server.Exec(t, "", "sh", args...).Stdout, w.expand(want)+"\n:4\n")
	}
}
