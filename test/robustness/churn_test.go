package robustness_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"berth.dev/berth/test/internal/harness"
)

var churn = flag.Int("churn", 0, "make and delete every kind of object at least so many times, ten times a second")

const (
	// cyclePeriod bounds the watch caches, which keep all the changes of the last 75 seconds.
	cyclePeriod     = 100 * time.Millisecond
	cyclesAtOnce    = 32
	samplesPerStage = 9
	// A churn has three stages. Caches may grow late on a machine that gets faster, so it may go on for some more.
	leastStages, mostStages = 3, 6
	// tolerance is how much a measure may grow in a stage.
	tolerance = 0.05
)

// cycle uses names, labels and a namespace that no other cycle does, and leaves only the records of its claims.
// Each @ is its number.
var cycle = []struct {
	method, path, body string
	status             int
}{
	{"POST", "pools", `{"metadata":{"name":"p@"},"spec":{"namespaces":["n@"],"maxPerNamespace":2}}`, 201},
	{"POST", "members", `{"metadata":{"name":"m@","labels":{"k@":"v"}},"spec":{"pool":"p@"}}`, 201},
	{"POST", "hosts", `{"metadata":{"name":"h@","labels":{"k@":"v"}},"spec":{"allocatable":{"x.io/r@":"1"}}}`, 201},
	{"POST", "namespaces/n@/claims", `{"metadata":{"name":"c@"},"spec":{"pool":"p@","leaseDuration":"1h"}}`, 201},
	{"POST", "namespaces/n@/claimsets", `{"metadata":{"name":"s@"},"claims":[` +
		`{"metadata":{"name":"w@"},"spec":{"pool":"p@","selectors":[{"matchLabels":{"k@":"v"}}]}}]}`, 201},
	{"POST", "namespaces/n@/pods", `{"metadata":{"name":"a@"},"spec":{"requests":{"x.io/r@":"1"},"claims":["c@"]}}`, 201},
	{"POST", "namespaces/n@/bindings", `{"metadata":{"name":"a@"},"target":{"name":"none"}}`, 409},
	{"POST", "namespaces/n@/bindings", `{"metadata":{"name":"a@"},"target":{"name":"h@"}}`, 201},
	{"DELETE", "namespaces/n@/pods/a@", "", 200},
	{"DELETE", "namespaces/n@/claims/c@", "", 200},
	{"DELETE", "namespaces/n@/claims/w@", "", 200},
	{"DELETE", "hosts/h@", "", 200},
	{"DELETE", "members/m@", "", 200},
	{"DELETE", "pools/p@", "", 200},
}

func (s *site) playCycle(ctx context.Context, n int) error {
	numbered := strings.NewReplacer("@", strconv.Itoa(n)).Replace
	client := s.clients[n%len(s.clients)]
	watch, err := client.Get().Namespace(numbered("n@")).Resource("pods").Param("watch", "true").Watch(ctx)
	if err != nil {
		return err
	}
	defer watch.Stop()
	for _, step := range cycle {
		request, status := client.Verb(step.method).Suffix(numbered(step.path)), 0
		if step.method == http.MethodPost {
			request.SetHeader("Content-Type", "application/json").Body([]byte(numbered(step.body)))
		}
		if err := request.Do(ctx).StatusCode(&status).Error(); status != step.status {
			return errors.Join(fmt.Errorf("%s %s got %d", step.method, numbered(step.path), status), err)
		}
	}
	return nil
}

// measures has each measure's samples in one stage.
type measures map[string][]float64

func (m measures) sample(t *testing.T, s *site) {
	for n, client := range s.clients {
		read := func(name, profile, pattern string) {
			text, err := client.Get().AbsPath("/debug/pprof", profile).Param("gc", "1").Param("debug", "1").DoRaw(t.Context())
			harness.Must(t, err)
			match := regexp.MustCompile(pattern).FindSubmatch(text)
			if match == nil {
				t.Fatalf("the %s profile has no %s", profile, pattern)
			}
			value, err := strconv.ParseFloat(string(match[1]), 64)
			harness.Must(t, err)
			name = fmt.Sprintf("replica %d's %s", n, name)
			m[name] = append(m[name], value)
		}
		read("live bytes", "heap", `# HeapAlloc = (\d+)`)
		read("goroutines", "goroutine", `profile: total (\d+)`)
	}
	status, err := s.direct.Status(t.Context(), s.etcd.Members[0].URL)
	harness.Must(t, err)
	m["etcd's bytes"] = append(m["etcd's bytes"], float64(status.DbSize))
}

func (m measures) median(name string) float64 {
	return slices.Sorted(slices.Values(m[name]))[len(m[name])/2]
}

// grown names the measures that have not levelled off.
func (m measures) grown(before measures) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(name string) bool {
		return m.median(name) <= before.median(name)*(1+tolerance)
	})
}

func TestChurnLevelsOff(t *testing.T) {
	if *churn == 0 {
		t.Skip("it takes minutes, and runs with -churn")
	}
	// The quota bounds the records of claims, here to about 800, which the first stage reaches.
	etcd := harness.EtcdOptions{Flags: []string{fmt.Sprint("--quota-backend-bytes=", 16<<20)}}
	s := startPlainSite(t, 2, etcd, "--etcd-compaction-interval=5s", "--event-ttl=5s", "--profiling")
	pace := time.NewTicker(cyclePeriod)
	defer pace.Stop()
	var before measures
	for stage, cycles := 1, 0; ; stage++ {
		now := measures{}
		for range samplesPerStage {
			group, ctx := errgroup.WithContext(t.Context())
			group.SetLimit(cyclesAtOnce)
			for range *churn/leastStages/samplesPerStage + 1 {
				<-pace.C
				n := cycles
				group.Go(func() error { return s.playCycle(ctx, n) })
				cycles++
			}
			harness.Must(t, group.Wait())
			now.sample(t, s)
		}
		for _, name := range slices.Sorted(maps.Keys(now)) {
			t.Logf("after %d cycles, %s: %.0f", cycles, name, now.median(name))
		}
		if stage >= leastStages && len(now.grown(before)) == 0 {
			return
		}
		if stage == mostStages {
			t.Fatalf("these still grow: %q", now.grown(before))
		}
		before = now
	}
}

func TestASteadyRiseIsGrowthAndOnePeakIsNot(t *testing.T) {
	before := measures{"rising": {100, 104, 108}, "peaking": {100, 100, 100}}
	after := measures{"rising": {112, 116, 120}, "peaking": {100, 300, 101}}
	if got := after.grown(before); !slices.Equal(got, []string{"rising"}) {
		t.Errorf("got %q", got)
	}
}
