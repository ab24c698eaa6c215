package operations_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

func (s server) berth(args ...string) reply {
	s.t.Helper()
	result := s.Exec(s.t, "", harness.Build(s.t, "./cmd/berth"), args...)
	return reply{code: result.Code, body: result.Stdout + result.Stderr}
}

// addUser returns the server as a new user sees it, once that user is admitted.
func (s server) addUser(args ...string) server {
	s.t.Helper()
	added := s.berth(append([]string{"user", "add", "--data-dir", s.DataDir}, args...)...)
	harness.Must(s.t, added.is(0))
	user, err := harness.LoadUser(harness.WriteFile(s.t, "kubeconfig", []byte(added.body)))
	harness.Must(s.t, err)
	client, err := rest.HTTPClientFor(user.Config)
	harness.Must(s.t, err)
	as := server{&harness.Berth{Process: s.Process, User: user, URL: user.Config.Host}, s.t, client}
	as.await("GET", group, "", 200)
	return as
}

func TestEachRoleAgainstEachVerb(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	roles := map[string]server{}
	for _, role := range []string{"scheduler", "pool-owner", "viewer", "monitor"} {
		roles[role] = s.addUser(role, "--role", role)
	}
	roles["tenant"] = s.addUser("tenant", "--role=tenant", "--namespace=default")

	const all, readers = "scheduler pool-owner tenant viewer", "scheduler viewer"
	const anyone = all + " monitor"
	may := map[string]string{
		"GET /apis": anyone, "GET /version": anyone, "GET /openapi/v3": anyone, "GET /readyz": anyone,
		"POST " + claims + "/x/report": "tenant", "GET " + claims + "/x/secrets": "tenant",
		"GET " + members + "/x/secrets": "pool-owner", "POST " + members + "/x/secrets": "pool-owner",
		"GET " + group + "/claimrecords": "pool-owner viewer", "GET " + group + "/poolviews": "pool-owner viewer",
		"GET " + group + "/namespaces/default/claimrecords": "pool-owner tenant viewer",
		"GET /metrics": "monitor", "GET /debug/pprof/heap": "", "PUT /debug/flags/v": "", "GET /readyz/etcd": "",
		"POST " + bindings: "scheduler", "POST " + sets: "scheduler", "POST " + pods + "/x/binding": "scheduler",
		"POST " + claims + "/x/renew": "tenant", "POST " + group + "/namespaces/default/claimsets": "tenant",
		"GET " + claims + "/x/why": "tenant viewer pool-owner", "PATCH " + members + "/x/status": "pool-owner",
		"PATCH " + pods + "/x/status": "", "PATCH " + claims + "/x/status": "", "GET " + events: "pool-owner",
	}
	for path, who := range map[string]struct{ read, write string }{
		hosts:                              {readers, ""},
		pools:                              {readers + " pool-owner", "pool-owner"},
		members:                            {readers + " pool-owner", "pool-owner"},
		pods:                               {readers + " tenant", "tenant"},
		claims:                             {all, "tenant"},
		group + "/namespaces/other/claims": {readers + " pool-owner", ""},
	} {
		for _, read := range []string{"", "/x", "?watch=true&resourceVersion=bad"} {
			may["GET "+path+read] = who.read
		}
		for _, write := range []string{"POST %s", "PUT %s/x", "PATCH %s/x", "DELETE %s/x", "DELETE %s"} {
			may[fmt.Sprintf(write, path)] = who.write
		}
	}
	may["DELETE "+claims+"/x"] += " pool-owner"
	may["DELETE "+group+"/namespaces/other/claims/x"] = "pool-owner"
	for role, user := range roles {
		for request, who := range may {
			method, path, _ := strings.Cut(request, " ")
			got := user.send(method, path, "")
			if want := slices.Contains(strings.Fields(who), role); got.code == 0 || got.code == 401 ||
				(got.code != 403) != want {
				t.Errorf("%s, %s: got %v, want allowed: %t", role, request, got, want)
			}
		}
		for _, as := range [][]string{{"--as=berth-admin"}, {"--as=" + role, "--as-group=berth:admins"}} {
			result := user.TryKubectl(t, "", append(as, "get", "--raw", hosts)...)
			harness.Must(t, reply{code: result.Code, body: result.Stderr}.is(1, "cannot impersonate"))
		}
	}
	s.Kubectl(t, "--as=viewer", "get", "bhost")
	roles["pool-owner"].Kubectl(t, "apply", "-f", harness.Path(t, "artifacts/examples/pool.yaml"))
	roles["tenant"].Kubectl(t, "apply", "-f", harness.Path(t, "artifacts/examples/claim.yaml"))
	roles["viewer"].expect("GET", claims+"/job-7", "", 200, `"requestedBy":"tenant"`)
}

func TestUsersComeAndGo(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	user := func(args ...string) reply {
		return s.berth(append([]string{"user", "--data-dir", s.DataDir}, args...)...)
	}
	alice := s.addUser("alice@example.com", "--role=viewer")
	for mentions, args := range map[string][]string{
		"exists":               {"add", "alice@example.com", "--role=tenant"},
		"--role":               {"add", "bob", "--role=server"},
		"--namespace is \"A\"": {"add", "bob", "--role=tenant", "--namespace=A"},
		"--namespace is empty": {"add", "bob", "--role=tenant", "--namespace="},
		"NAME":                 {"remove", "../token"},
		"administrator":        {"add", "berth-admin", "--role=viewer"},
		"--serving-cert-hosts": {"add", "bob", "--role=viewer", "--server=https://berth.example"},
		"no user":              {"remove", "bob"},
	} {
		harness.Must(t, user(args...).is(1, mentions))
	}
	harness.Must(t, user("list").is(0, "alice@example.com   viewer   *"))
	harness.Must(t,
		filepath.WalkDir(filepath.Join(s.DataDir, "users"), func(path string, entry fs.DirEntry, _ error) error {
			info, err := entry.Info()
			content, _ := os.ReadFile(path)
			if err == nil && (info.Mode()&0o077 != 0 || bytes.Contains(content, []byte(alice.Config.BearerToken))) {
				t.Errorf("%s has the mode %v, and holds %s", path, info.Mode(), content)
			}
			return err
		}))

	harness.Must(t, os.WriteFile(filepath.Join(s.DataDir, "users", "damaged"), []byte("{"), 0o600))
	harness.Must(t, user("list").is(1, "alice@example.com", "damaged"))
	s.Restart(t)
	watch, err := alice.client.Do(alice.request(t.Context(), "GET", hosts+"?watch=true", nil))
	harness.Must(t, err)
	defer watch.Body.Close()
	harness.Must(t, reply{code: watch.StatusCode}.is(200))
	harness.Must(t, user("remove", "alice@example.com").is(0))
	alice.await("GET", hosts, "", 401)
	_, _ = io.Copy(io.Discard, watch.Body) // A watch that went on would last for half an hour.
	s.addUser("alice@example.com", "--role=viewer")
	alice.expect("GET", hosts, "", 401)
}

func TestLikelySlipsWithUsersAreNamed(t *testing.T) {
	t.Parallel()
	harness.Build(t, "./cmd/kubectl-berth")
	s := start(t, harness.BerthOptions{})
	harness.Must(t, s.berth("user", "list", "--data-dir", s.DataDir+"x").is(0, "Warning: no server has run on"))
	harness.Must(t, s.berth("user", "add", "lab", "--data-dir", s.DataDir, "--role=pool-owner", "--namespace=lab").
		is(1, "--namespace cannot confine the role pool-owner"))
	if got := s.TryKubectl(t, "", "berth", "doctor", "--token=removed"); !strings.Contains(got.Stderr, "does not accept") {
		t.Errorf("doctor with a token that the server does not know: %+v", got)
	}
}

func TestAUserHasEveryRoleAndNamespaceThatWasAskedFor(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	bob := s.addUser("bob", "--role", "tenant", "-n", "a", "-n", "b", "--role", "pool-owner")
	bob.create(pools, "pool", `{"namespaces":["*"]}`)
	for namespace, code := range map[string]int{"a": 201, "b": 201, "c": 403} {
		bob.expect("POST", group+"/namespaces/"+namespace+"/claims", object("job", `{"pool":"pool"}`), code)
	}
	harness.Must(t, os.WriteFile(filepath.Join(s.DataDir, "users", "old"), fmt.Appendf(nil,
		`{"role":"tenant","namespace":"a","created":"2026-01-01T00:00:00Z","tokenSHA256":"%x"}`, sha256.Sum256([]byte("t"))),
		0o600))
	harness.Eventually(t, "a user of the last release to be admitted", func() error {
		got := s.TryKubectl(t, "", "--token=t", "get", "bclaim", "-n", "a")
		return reply{code: got.Code, body: got.Stdout}.is(0, "job")
	})
	harness.Must(t, reply{body: s.TryKubectl(t, "", "--token=t", "get", "bclaim", "-n", "b").Stderr}.is(0, "Forbidden"))
}

func TestServingOnAnotherAddress(t *testing.T) {
	t.Parallel()
	berth := harness.NewBerth(t, harness.BerthOptions{Flags: []string{"--bind-address=127.0.0.2"}})
	berth.URL = fmt.Sprint("https://127.0.0.2:", berth.Port)
	berth.Start(t)
	user := server{Berth: berth, t: t}.addUser("remote", "--role=viewer")
	if config := user.Config; config.Host != berth.URL || config.ServerName != "" || config.Insecure {
		t.Errorf("the kubeconfig has %v", config)
	}
	user.Kubectl(t, "get", "bhost")
}
