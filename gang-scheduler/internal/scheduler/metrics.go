package scheduler

import (
	"errors"
	"sync"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"berth.dev/berth/pkg/client/scheduling"
)

var (
	commits = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "berth_gang_commits_total", Help: "Sets that the gang scheduler sent to berth, by result.",
	}, []string{"result"})
	victims = metrics.NewCounter(&metrics.CounterOpts{
		Name: "berth_gang_victims_total", Help: "Pods that the gang scheduler had preempted.",
	})
	waitingGangs = metrics.NewGauge(&metrics.GaugeOpts{
		Name: "berth_gangs_waiting", Help: "Gangs with a pod that is not placed.",
	})
)

var registerMetrics = sync.OnceFunc(func() {
	legacyregistry.MustRegister(commits, victims, waitingGangs)
	for _, result := range []string{"Bound", "Refused", "Error"} {
		commits.WithLabelValues(result)
	}
})

func countCommit(err error, preempted int) {
	switch _, refused := errors.AsType[*scheduling.Refusal](err); {
	case err == nil:
		commits.WithLabelValues("Bound").Inc()
		victims.Add(float64(preempted))
	case refused:
		commits.WithLabelValues("Refused").Inc()
	default:
		commits.WithLabelValues("Error").Inc()
	}
}
