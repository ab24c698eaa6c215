package client_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func (w *world) awaitMetric(series string, least, most float64) {
	w.t.Helper()
	harness.Eventually(w.t, series, func() error {
		if got, ok := w.server.Metrics(w.t)[series]; !ok || got < least || got > most {
			return fmt.Errorf("it is %v (present: %t), want %v to %v", got, ok, least, most)
		}
		return nil
	})
}

func TestMetricsBehindTheAlerts(t *testing.T) {
	t.Parallel()
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}))
	countsBindings(w)
	countsWaitingClaims(w)
	countsStaleCommits(w, etcd)
	showsASilentEtcd(w, etcd)
	w.server.Metrics(t).MustCoverAlerts(t, "berth")
}

func countsBindings(w *world) {
	host, unfit := w.host("h", "1"), w.host("unfit", "1", tainted)
	w.pool()
	w.member("disk", func(m *v1alpha1.Member) { m.Spec.Host = host })
	w.acquire(w.claim("data"))
	w.pod("web", "1")
	w.pod("picky", "1", func(pod *v1alpha1.Pod) {
		pod.Spec.Claims, pod.Spec.HostSelector = []string{
			"data",
		}, &metav1.LabelSelector{MatchLabels: map[string]string{"zone": "a"}}
	})
	before := w.server.Metrics(w.t)
	for _, options := range []metav1.CreateOptions{{DryRun: []string{metav1.DryRunAll}}, create, create} {
		_, err := w.client.Bind(w.ctx, w.binding("web", host), options)
		harness.Must(w.t, err)
	}
	_, err := w.client.Bind(w.ctx, w.binding("picky", unfit), create)
	_ = refusalOf(w.t, err)

	after := w.server.Metrics(w.t)
	for series, want := range map[string]float64{
		`berth_bindings_total{result="Bound"}`:                     1,
		`berth_bindings_total{result="AlreadyBound"}`:              1,
		`berth_bindings_total{result="Refused"}`:                   1,
		`berth_refusal_causes_total{cause="UntoleratedTaint"}`:     1,
		`berth_refusal_causes_total{cause="HostSelectorMismatch"}`: 1,
		`berth_refusal_causes_total{cause="ClaimHostMismatch"}`:    1,
		`berth_commits_total{outcome="Unknown"}`:                   0,
		`berth_decision_duration_seconds_count`:                    4,
		`berth_queue_rejections_total`:                             0,
		`berth_unavailable_requests_total`:                         0,
	} {
		equal(w.t, "the rise of "+series, after[series]-before[series], want)
	}
	// The server's own status writes add to these.
	for _, series := range []string{
		`berth_commits_total{outcome="Committed"}`, "berth_commit_duration_seconds_count", "berth_commit_batch_size_sum",
	} {
		if rise := after[series] - before[series]; rise < 2 {
			w.t.Errorf("%s rose by %v for a bound pod and a failed one", series, rise)
		}
	}
}

func countsWaitingClaims(w *world) {
	w.awaitMetric("berth_waiting_claims", 0, 0)
	_, err := w.api.Claims(w.name).Create(w.ctx, w.claim("next"), create)
	harness.Must(w.t, err)
	w.awaitMetric("berth_waiting_claims", 1, 1)
	w.member("spare")
	w.awaitMetric("berth_waiting_claims", 0, 0)
}

// showsASilentEtcd sends a binding that fits, and then one set more than the queue has room for.
func showsASilentEtcd(w *world, etcd *harness.Etcd) {
	w.pod("stalled", "0")
	// A refusal waits for the view to be current, so the pod is known before etcd stops.
	_, err := w.client.Bind(w.ctx, w.binding("missing", "h"), create)
	_ = refusalOf(w.t, err)
	etcd.Members[0].Pause()
	defer etcd.Members[0].Resume()
	for range 2 {
		const unanswered = "berth_unavailable_requests_total"
		before := w.server.Metrics(w.t)[unanswered]
		_, err = w.api.Pods(w.name).Bind(w.ctx, "stalled", w.binding("stalled", w.name+"-h"), create)
		if !apierrors.IsServiceUnavailable(err) && !apierrors.IsTimeout(err) {
			w.t.Fatalf("got %v, want 503 or 504", err)
		}
		w.awaitMetric(unanswered, before+1, forever)
	}

	set := v1alpha1.BindingSet{ObjectMeta: metav1.ObjectMeta{Name: "s"}}
	for i := range v1alpha1.MaxBindingSetSize {
		b := w.binding(fmt.Sprint("p", i), "h")
		set.Bindings = append(set.Bindings, v1alpha1.BindingSetEntry{ObjectMeta: b.ObjectMeta, Target: b.Target})
	}
	ctx, cancel := context.WithCancel(w.ctx)
	var senders sync.WaitGroup
	defer senders.Wait()
	defer cancel()
	for range 17 {
		senders.Go(func() {
			for range 20 {
				_, _ = w.api.BindingSets(w.name).Create(ctx, new(set), create)
			}
		})
	}
	w.awaitMetric("berth_queue_depth", 8193, 16384)
	w.awaitMetric("berth_queue_rejections_total", 1, forever)
	cancel()
	etcd.Members[0].Resume()
	w.awaitMetric("berth_queue_depth", 0, 0)
}

// countsStaleCommits races two replicas until one has overtaken the other.
func countsStaleCommits(w *world, etcd *harness.Etcd) {
	other := worldOn(w.t, harness.StartBerth(w.t, harness.BerthOptions{Etcd: etcd}))
	defer other.server.Kill()
	before, round := w.server.Metrics(w.t), 0
	w.until("a stale commit", func() bool {
		var bindings []*v1alpha1.Binding
		for i := range 16 {
			bindings = append(bindings, w.binding(w.pod(fmt.Sprint("r", round, "-", i), "0").Name, w.name+"-h"))
		}
		var racers sync.WaitGroup
		for i, binding := range bindings {
			racers.Go(func() {
				if _, err := []*world{w, other}[i%2].client.Bind(w.ctx, binding, create); err != nil {
					w.t.Error(err)
				}
			})
		}
		racers.Wait()
		round++
		after := w.server.Metrics(w.t)
		const stale, retries = `berth_commits_total{outcome="Stale"}`, "berth_stale_retries_total"
		return after[stale] > before[stale] && after[retries] > before[retries]
	})
}
