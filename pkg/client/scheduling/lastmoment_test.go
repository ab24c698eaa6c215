package scheduling

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestALeaseThatEndsInAGracePeriodBringsTheLastMomentForward(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, onLoss := withLastMoment(t.Context())
		onLoss(&DeadlineError{Ends: began.Add(5 * time.Minute)})
		time.Sleep(54 * time.Second)
		onLoss(&LeaseError{Ends: began.Add(time.Minute)})
		<-LastMoment(ctx)
		if took := time.Since(began); took != 57*time.Second {
			t.Errorf("it came after %v", took)
		}
	})
}
