package doctor

import (
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"
)

func TestTheShippedRequestsSuitASmallClusterAndNoMore(t *testing.T) {
	for file, s := range map[string]sizing{"berth": serverSizing, "etcd": etcdSizing} {
		manifest, err := os.ReadFile("../../../artifacts/base/" + file + ".yaml")
		var workload appsv1.StatefulSet // A Deployment has its template in the same place.
		if _, last, _ := strings.Cut(string(manifest), "\n---\n"); err == nil {
			err = yaml.Unmarshal([]byte(last), &workload)
		}
		if err != nil {
			t.Fatal(err)
		}
		for pods, outgrown := range map[int64]bool{0: false, 15_000: false, 15_001: true, 150_000: true} {
			if got := s.shortfall(file, &workload.Spec.Template.Spec, pods); (got != nil) != outgrown {
				t.Errorf("%s with %d pods: %q", file, pods, got)
			}
		}
		if got := s.mebibytes(150_000); got != s.large {
			t.Errorf("%s needs %d MiB for 150,000 pods", file, got)
		}
	}
}
