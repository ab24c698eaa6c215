package cluster_test

import (
	"cmp"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"berth.dev/berth/test/internal/harness"
)

// berth's own pods name no scheduler, and one that binds through berth could not start them.
func TestTheExampleSchedulerIsNotTheDefault(t *testing.T) {
	var config struct {
		Profiles []struct{ SchedulerName string }
	}
	harness.Must(t, yaml.Unmarshal(must(os.ReadFile(harness.Path(t, "artifacts/scheduler/config.yaml")))(t), &config))
	var names []string
	for _, profile := range config.Profiles {
		names = append(names, cmp.Or(profile.SchedulerName, corev1.DefaultSchedulerName))
	}
	expect(t, "the profiles", names, []string{"berth"})
}
