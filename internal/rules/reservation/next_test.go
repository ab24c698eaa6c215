package reservation_test

import (
	"testing"

	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
)

func TestNext(t *testing.T) {
	type (
		seen     = reservation.Subject
		observed = reservation.Observed
	)
	binding := &world.Reservation{Write: world.Placement, Host: "n", Version: "10"}
	creation := &world.Reservation{Write: world.Placement, Host: "n"}
	allocation := &world.Reservation{Write: world.DeviceAllocation, Version: "10"}
	resize := &world.Reservation{Write: world.Resize, Version: "10"}
	const overdue = reservation.WriteTime
	for name, c := range map[string]struct {
		r    *world.Reservation
		o    observed
		want reservation.Action
	}{
		"on its way":              {binding, observed{Watched: &seen{Version: "11"}}, reservation.Wait},
		"on its node":             {binding, observed{Watched: &seen{Host: "n"}}, reservation.Landed},
		"deleted on its node":     {binding, observed{Watched: &seen{Host: "n", Deleted: true}}, reservation.Landed},
		"on another node":         {binding, observed{Watched: &seen{Host: "m"}}, reservation.Void},
		"terminating without one": {binding, observed{Watched: &seen{Terminating: true}}, reservation.Void},
		"deleted without one":     {binding, observed{Watched: &seen{Deleted: true}}, reservation.Void},
		"newer than the watch":    {binding, observed{Reached: "9"}, reservation.Wait},
		"gone from the watch":     {binding, observed{Reached: "10"}, reservation.Void},
		"not created yet":         {creation, observed{Reached: "99"}, reservation.Wait},
		"overdue":                 {creation, observed{Age: overdue}, reservation.Read},
		"missed by one read":      {creation, observed{Age: overdue, Misses: 1}, reservation.Read},
		"missed by two":           {creation, observed{Age: overdue, Misses: 2}, reservation.Void},
		"seen after all":          {creation, observed{Misses: 2, Watched: &seen{Host: "n"}}, reservation.Landed},
		"a claim as it was":       {allocation, observed{Watched: &seen{Version: "10"}}, reservation.Wait},
		"an earlier allocation":   {allocation, observed{Watched: &seen{Version: "9", Allocated: true}}, reservation.Wait},
		"the judged allocation":   {allocation, observed{Watched: &seen{Version: "10", Allocated: true}}, reservation.Landed},
		"a later version":         {allocation, observed{Watched: &seen{Version: "11"}}, reservation.Landed},
		"a pod before its resize": {resize, observed{Watched: &seen{Version: "10", Host: "n"}}, reservation.Wait},
		"a pod after it":          {resize, observed{Watched: &seen{Version: "11", Host: "n"}}, reservation.Landed},
	} {
		if got := reservation.Next(c.r, c.o); got != c.want {
			t.Errorf("%s: the action is %d, and not %d", name, got, c.want)
		}
	}
}
