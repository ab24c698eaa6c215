package ledger

import (
	"sync"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/storage"
)

var (
	seconds = metrics.ExponentialBuckets(0.0005, 2, 15)

	commits = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "berth_commits_total",
		Help: "etcd transactions sent by the ledger, by outcome. Unknown means that etcd failed to answer.",
	}, []string{"outcome"})
	batchSize = metrics.NewHistogram(&metrics.HistogramOpts{
		Name: "berth_commit_batch_size", Help: "Objects written by each committed transaction.",
		Buckets: metrics.ExponentialBuckets(1, 2, 13),
	})
	commitDuration = metrics.NewHistogram(&metrics.HistogramOpts{
		Name: "berth_commit_duration_seconds", Help: "Time that etcd took over each transaction.", Buckets: seconds,
	})
	requestDuration = metrics.NewHistogram(&metrics.HistogramOpts{
		Name: "berth_decision_duration_seconds", Help: "Time from a request's arrival at the ledger to its answer.",
		Buckets: seconds,
	})
	staleRetries = metrics.NewCounter(&metrics.CounterOpts{
		Name: "berth_stale_retries_total", Help: "Requests decided again because their transaction was stale.",
	})
	queueDepth = metrics.NewGauge(&metrics.GaugeOpts{
		Name: "berth_queue_depth", Help: "Requests waiting for the ledger's answer. A set counts once per entry.",
	})
	overloads = metrics.NewCounter(&metrics.CounterOpts{
		Name: "berth_queue_rejections_total", Help: "Requests turned away because the ledger's queue was full.",
	})
	unanswered = metrics.NewCounter(&metrics.CounterOpts{
		Name: "berth_unavailable_requests_total",
		Help: "Requests that the ledger could not answer, its own included. Cancelled ones are not counted.",
	})
	bindingsByResult = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "berth_bindings_total", Help: "Bindings and entries of sets, by result. Dry runs are not counted.",
	}, []string{"result"})
	refusals = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "berth_refusal_causes_total",
		Help: "Causes given in refusals of bindings and claims. Dry runs are not counted.",
	}, []string{"cause"})

	// bindings saves a look-up by label for each binding.
	bindings = map[api.BindingResult]metrics.CounterMetric{}
)

var registerMetrics = sync.OnceFunc(func() {
	legacyregistry.MustRegister(commits, batchSize, commitDuration, requestDuration, staleRetries, queueDepth, overloads,
		unanswered, bindingsByResult, refusals)
	// A series that first appears at 1 shows no increase.
	for _, outcome := range []storage.Outcome{
		storage.Committed, storage.Stale, storage.Unknown, storage.TooManyOps, storage.TooManyBytes,
	} {
		commits.WithLabelValues(outcome.String())
	}
	for _, result := range []api.BindingResult{api.ResultBound, api.ResultAlreadyBound, api.ResultRefused} {
		bindings[result] = bindingsByResult.WithLabelValues(string(result))
	}
})

func countRefusal(causes []world.Cause) {
	for _, cause := range causes {
		refusals.WithLabelValues(string(cause.Type)).Inc()
	}
}
