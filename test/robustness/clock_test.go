package robustness_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// skew is how far a clock is set off, and so how early the model lets a lease end. It is shorter than a long lease.
const skew = 5 * time.Minute

// moveClock sets one replica's clock ahead, then behind, and then right.
func moveClock(t *testing.T, r *round) string {
	victim, _ := r.victim()
	for _, offset := range []time.Duration{skew, -skew, 0} {
		r.clocks[victim].Set(t, offset)
		r.expectClock(t, victim, offset)
		r.run.Progress(t, 100, r.serving...)
		r.meanwhile(r.serving)
	}
	return fmt.Sprintf("replica %d stamped its decisions %v ahead, then as far behind, and then right", victim, skew)
}

// expectClock reads a replica's clock from the dry run of a new member.
func (r *round) expectClock(t *testing.T, replica int, offset time.Duration) {
	call(t, "the replica to go by its clock", func(ctx context.Context) error {
		member := &api.Member{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: api.MemberSpec{Pool: "none"}}
		before := time.Now().Truncate(time.Microsecond)
		err := r.clients[replica].Post().Resource("members").Param("dryRun", metav1.DryRunAll).Body(member).
			Do(ctx).Into(member)
		if err != nil {
			return err
		}
		stamp := member.Status.StateTime.Add(-offset)
		return unless(!stamp.Before(before) && !stamp.After(time.Now()), fmt.Sprint("it says ", member.Status.StateTime))
	})
}
