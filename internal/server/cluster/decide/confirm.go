package decide

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// confirmTime leaves most of the webhook's timeout to kube-apiserver, which is slow whenever these reads are.
	confirmTime = time.Second
	// liveWatchAge is how lately a watch must have delivered something to be taken as working.
	liveWatchAge = 5 * time.Second
)

var errSlowCluster = errors.New("the cluster is too slow to confirm a refusal")

// confirm runs the reads by which the guard makes sure of a refusal. A call that outlasts the webhook's timeout lets
// through the very write that berth has found wrong. So slow reads are given up, and the caches' refusal stands.
//
// That takes a working watch, which last delivered something when heardAt says. A replica that is cut off from the
// cluster would otherwise refuse for ever on what it once saw, where the failure policy should decide.
func confirm(ctx context.Context, heardAt func() time.Time, read func(context.Context) error) error {
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	start := time.Now()
	go wait.UntilWithContext(reading, func(context.Context) {
		if time.Since(start) >= confirmTime && start.Sub(heardAt()) < liveWatchAge {
			stop(errSlowCluster)
		}
	}, pollPause)
	if err := read(reading); !errors.Is(context.Cause(reading), errSlowCluster) {
		return err
	}
	return nil
}
