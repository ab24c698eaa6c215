package delivery

import (
	"context"
	"slices"
	"time"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/record"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// timedHold ends core.WriteTime after this replica first saw it, so that no clock that is ahead can end it early.
type timedHold struct {
	api.Hold
	ends time.Time
}

func timeHolds(known []timedHold, holds []api.Hold, now time.Time) (timed []timedHold) {
	for _, hold := range holds {
		ends := now.Add(core.WriteTime)
		if i := slices.IndexFunc(known, func(k timedHold) bool { return record.SameHold(k.Hold, hold) }); i >= 0 {
			ends = known[i].ends
		}
		timed = append(timed, timedHold{hold, ends})
	}
	return timed
}

// followHolds settles the holds whose writes have landed, and ends those whose writes no longer can.
func (t *task) followHolds(ctx context.Context) error {
	var expired []api.Hold
	for _, hold := range t.holds {
		if left := time.Until(hold.ends); left > 0 {
			t.queue.AddAfter(job{t.podRef, true}, left)
		} else {
			expired = append(expired, hold.Hold)
		}
	}
	// A pod that is about to be created is missing for a good reason.
	awaited := record.Unborn(t.record) && len(expired) < len(t.holds)
	pod := t.cachedPod()
	if pod == nil && !awaited || expired != nil && (pod == nil || pod.Spec.Host == "") {
		var err error
		if pod, err = t.readPod(ctx); err != nil {
			return err
		}
	}
	switch {
	case pod == nil && !awaited:
		return t.forget(ctx, "")
	case pod != nil && pod.Spec.Host != "":
		return t.commit(ctx, func(tx *world.Tx) { record.Land(tx, t.record, &pod.Pod) })
	case expired != nil:
		return t.commit(ctx, func(tx *world.Tx) { record.Expire(tx, t.record, expired) })
	}
	return nil
}
