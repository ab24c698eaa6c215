package tend

import (
	"slices"
	"time"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Task is a kind of work on a member.
type Task string

// The tasks.
const (
	Install  Task = "Install"
	Clean    Task = "Clean"
	Teardown Task = "Teardown"
)

// Failed is the reason of a member that the task left Broken.
func (t Task) Failed() string { return string(t) + "Failed" }

// taskOf is empty for a member that needs nothing. finalizers are those that a teardown removes.
func taskOf(member *v1alpha1.Member, finalizers []string) Task {
	switch state, free := member.Status.State, member.Status.ClaimRef == nil; {
	case free && member.DeletionTimestamp != nil:
		if slices.ContainsFunc(member.Finalizers, func(f string) bool { return slices.Contains(finalizers, f) }) {
			return Teardown
		}
	case state == v1alpha1.MemberInstalling:
		return Install
	case free && state == v1alpha1.MemberDirty:
		return Clean
	// One that is Cleaning without a lease was taken by a cleaner of another kind.
	case free && state == v1alpha1.MemberCleaning && member.Annotations[v1alpha1.TendLeaseAnnotation] != "":
		return Clean
	}
	return ""
}

func waitingSince(member *v1alpha1.Member) time.Time {
	switch {
	case member.DeletionTimestamp != nil:
		return member.DeletionTimestamp.Time
	case member.Status.StateTime != nil:
		return member.Status.StateTime.Time
	}
	return member.CreationTimestamp.Time
}

// durationOf goes by the lease's holder, who may have been given another duration than the observer.
func durationOf(text string, otherwise time.Duration) time.Duration {
	if d := reports.ParseTendLease(text).Duration.Duration; d > 0 {
		return d
	}
	return otherwise
}
