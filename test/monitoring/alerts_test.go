// Package monitoring_test holds artifacts/monitoring to promtool.
package monitoring_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

func TestAlerts(t *testing.T) {
	rules, cases := harness.Path(t, "artifacts/monitoring/alerts.yaml"), harness.Path(t,
		"artifacts/monitoring/alerts_test.yaml")
	for _, args := range [][]string{{"check", "rules", rules}, {"test", "rules", cases}} {
		if out, err := exec.Command(harness.Program(t, "promtool"), args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
	alerts, err := os.ReadFile(rules)
	harness.Must(t, err)
	tested, err := os.ReadFile(cases)
	harness.Must(t, err)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(alerts), -1) {
		if !strings.Contains(string(tested), `alertname="`+alert[1]+`"`) {
			t.Errorf("%s fires in no case of %s", alert[1], cases)
		}
	}
}
