package cluster_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

var (
	queriedMetric = regexp.MustCompile(`berth_\w+`)
	queriedLabels = regexp.MustCompile(`by \(([^)]*)\)`)
)

func TestTheDashboardQueriesRealMetrics(t *testing.T) {
	s := parallelSite(t)
	s.apply(`{"apiVersion":"berth.dev/v1alpha1","kind":"Pool","metadata":{"name":"SITE"},"spec":{"namespaces":["*"]}}`)
	expect(t, "a binding", outcome(s.tryBind(s.addPod("large", "2").Name, s.addNode("n", "1"))), "InsufficientResource")
	var metrics harness.Metrics
	eventually(t, "the pool's metrics", func() bool {
		metrics = s.replicas[0].Metrics(t)
		_, found := metrics[`berth_pool_stalled{pool="`+s.ns+`"}`]
		return found
	}, true)
	metrics.MustCoverAlerts(t, "berth-pools")
	series := slices.Collect(maps.Keys(metrics))

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	harness.Must(t,
		json.Unmarshal(must(os.ReadFile(harness.Path(t, "artifacts/monitoring/dashboard.json")))(t), &dashboard))
	var rules []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules,
				fmt.Sprintf("{record: r%d, expr: %q}", len(rules), strings.ReplaceAll(target.Expr, "$__rate_interval", "5m")))
			name, labels := queriedMetric.FindString(target.Expr), []string(nil)
			if by := queriedLabels.FindStringSubmatch(target.Expr); by != nil {
				labels = slices.DeleteFunc(strings.Split(by[1], ", "), func(label string) bool { return label == "instance" })
			}
			if !slices.ContainsFunc(series, func(found string) bool {
				got, has, _ := strings.Cut(found, "{")
				return got == name && !slices.ContainsFunc(labels, func(label string) bool {
					return !strings.Contains(","+has, ","+label+"=")
				})
			}) {
				t.Errorf("/metrics has no %s with the labels %v", name, labels)
			}
		}
	}
	file := harness.WriteFile(t, "rules.yaml",
		[]byte("groups: [{name: dashboard, rules: ["+strings.Join(rules, ",")+"]}]"))
	if result := s.Admin.Exec(t, "", harness.Program(t, "promtool"), "check", "rules", file); result.Code != 0 ||
		len(rules) == 0 {
		t.Errorf("%d queries: %+v", len(rules), result)
	}
}
