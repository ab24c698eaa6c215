package history

import (
	"errors"
	"fmt"
)

// AtRest returns nil if berth has nothing left to do, and agrees with the cluster.
func (o *Objects) AtRest() error {
	var errs []error
	for _, record := range o.Records {
		pod := o.Pods[record.PodName]
		if pod == nil || pod.UID != record.PodUID || !settled(record, pod) {
			errs = append(errs, fmt.Errorf("%w: the record %+v, of the pod %+v", ErrLeftOver, record, pod))
		}
	}
	for _, r := range o.Reservations {
		errs = append(errs, fmt.Errorf("%w: the reservation %+v", ErrLeftOver, r))
	}
	for name := range o.Hosts {
		if o.Nodes[name] == nil {
			errs = append(errs, fmt.Errorf("%w: the host %s", ErrLeftOver, name))
		}
	}
	for name := range o.Nodes {
		if got, want := o.Hosts[name], UsageOf(o.LiveOn(name)); got == nil || *got != want {
			errs = append(errs, fmt.Errorf("%w: %s reports %+v, and its pods take %+v", ErrUsage, name, got, want))
		}
	}
	return errors.Join(errs...)
}

func settled(record *Record, pod *Pod) bool {
	if record.Delivery == Delivered {
		return record.Node == pod.Node && record.Finished == pod.Finished
	}
	return record.Delivery == Released
}
