package operations_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/version"

	"berth.dev/berth/test/internal/harness"
)

func TestVersionAndDoctor(t *testing.T) {
	t.Parallel()
	harness.Build(t, "./cmd/kubectl-berth")
	s := start(t, harness.BerthOptions{})
	var commit string
	if _, err := os.Stat(harness.Path(t, ".git")); err == nil {
		commit = strings.TrimSpace(s.Exec(t, "", "git", "rev-parse", "HEAD").Stdout)
	}
	build := strings.TrimPrefix(s.Exec(t, "", harness.Build(t, "./cmd/berth"), "version").Stdout, "berth ")
	if !strings.HasPrefix(build, "v") || !strings.Contains(build, commit) {
		t.Errorf("berth version says %q at the commit %q", build, commit)
	}
	if got, want := s.Kubectl(t, "berth", "version"), "Client: "+build+"Server: "+build; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	var info version.Info
	harness.Must(t, json.Unmarshal([]byte(s.Kubectl(t, "get", "--raw=/version")), &info))
	if info.GitCommit != commit {
		t.Errorf("/version has the commit %q, want %q", info.GitCommit, commit)
	}
	if result := s.TryKubectl(t, "", "version"); result.Code != 0 || result.Stderr != "" {
		t.Errorf("kubectl version: %+v", result)
	}
	if report := s.Kubectl(t, "berth", "doctor"); strings.Count("\n"+report, "\nok ") != 6 {
		t.Errorf("want six checks that pass, and got\n%s", report)
	}
	s.Kill()
	if result := s.TryKubectl(t, "", "berth", "doctor"); result.Code != 1 ||
		!strings.Contains(result.Stderr, "cannot reach") {
		t.Errorf("doctor without a server: %+v", result)
	}
}
