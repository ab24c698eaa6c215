package core

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockFollowsTheCluster(t *testing.T) {
	for _, ahead := range []time.Duration{0, 400 * time.Millisecond, 5 * time.Minute, -5 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			clock := newClock()
			expectWithin := func(replies int, bound time.Duration) {
				for range replies {
					sent := time.Now()
					time.Sleep(7 * time.Millisecond)
					clock.correct(sent, time.Now().Add(ahead).Truncate(time.Second))
					time.Sleep(130 * time.Millisecond)
				}
				if off := clock.Until(time.Now().Add(ahead)).Abs(); off > min(bound, ahead.Abs()) {
					t.Errorf("with the cluster %v ahead, %d replies leave the clock %v off", ahead, replies, off)
				}
			}
			expectWithin(1, time.Second)
			expectWithin(100, 50*time.Millisecond)
		})
	}
}
