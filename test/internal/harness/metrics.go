package harness

import (
	"os"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// Metrics is one scrape. Its keys are series as they are exposed, such as `name{label="value"}`.
type Metrics map[string]float64

// Metrics scrapes berth's own metrics from the server that this user talks to.
func (u *User) Metrics(t T) Metrics {
	t.Helper()
	metrics := Metrics{}
	for line := range strings.Lines(u.Kubectl(t, "get", "--raw", "/metrics")) {
		if series, text, _ := strings.Cut(line, " "); strings.HasPrefix(series, "berth_") {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			Must(t, err)
			metrics[series] = value
		}
	}
	return metrics
}

var seriesSelector = regexp.MustCompile(`(berth_\w+)(?:\{(\w+)(?:=|!=|=~)"([^"]*)"\})?`)

// MustCoverAlerts fails t unless the scrape has every metric, label and label value that a group
// of the example alerts names.
func (m Metrics) MustCoverAlerts(t T, group string) {
	t.Helper()
	selectors := seriesSelector.FindAllStringSubmatch(alertText(t, group), -1)
	if len(selectors) == 0 {
		t.Fatalf("the alert group %q names no metric", group)
	}
	for _, selector := range selectors {
		name, label, values := selector[1], selector[2], selector[3]
		for value := range strings.SplitSeq(values, "|") {
			if !m.has(name, label, value) {
				t.Fatalf("an alert names %s, but /metrics has no %s with %s=%q", selector[0], name, label, value)
			}
		}
	}
}

func (m Metrics) has(name, label, value string) bool {
	for series := range m {
		got, labels, _ := strings.Cut(series, "{")
		if (got == name || got == name+"_bucket") &&
			(label == "" || strings.Contains(labels, label+"="+strconv.Quote(value))) {
			return true
		}
	}
	return false
}

// alertText is the expressions and the descriptions of a group's alerts.
func alertText(t T, group string) string {
	t.Helper()
	text, err := os.ReadFile(Path(t, "artifacts/monitoring/alerts.yaml"))
	Must(t, err)
	var file struct {
		Groups []struct {
			Name  string
			Rules []struct {
				Expr        string
				Annotations map[string]string
			}
		}
	}
	Must(t, yaml.Unmarshal(text, &file))
	var all []string
	for _, g := range file.Groups {
		for _, rule := range g.Rules {
			if g.Name == group {
				all = append(all, rule.Expr, rule.Annotations["description"])
			}
		}
	}
	return strings.Join(all, "\n")
}
