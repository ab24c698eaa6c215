package tend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const retryPause = 250 * time.Millisecond

var (
	errLost    = errors.New("lost the member")
	errGone    = fmt.Errorf("%w: it is gone", errLost)
	errChanged = errors.New("the member has changed")
)

// job is one task on one member.
type job struct {
	runner *Runner
	task   Task
	// member is the version that the job was made for. A report carries its fencing token.
	member     *v1alpha1.Member
	finalizers []string
	// alert asks for a heartbeat now, because the member seems to have changed.
	alert chan struct{}
	// outdated is true, after run, if the member is known to have a later version.
	outdated bool
}

func (j *job) log(format string, args ...any) {
	j.runner.Log(j.member.Name, strings.ToLower(string(j.task))+" "+fmt.Sprintf(format, args...))
}

func (j *job) owns(member *v1alpha1.Member) bool {
	return member.UID == j.member.UID &&
		reports.ParseTendLease(member.Annotations[v1alpha1.TendLeaseAnnotation]).Runner == j.runner.ID
}

// applies reports whether the member still needs this very work. A member that is Dirty again must be cleaned anew.
func (j *job) applies(member *v1alpha1.Member) bool {
	return taskOf(member, j.finalizers) == j.task && member.Status.FencingToken == j.member.Status.FencingToken &&
		(j.task != Clean || member.Status.State == v1alpha1.MemberCleaning)
}

func (j *job) run(ctx context.Context) error {
	taken := time.Now()
	member, err := j.take(ctx)
	if member == nil {
		if j.outdated = apierrors.IsConflict(err) || apierrors.IsNotFound(err); !j.outdated {
			j.log("could not start: %v", err)
			select {
			case <-ctx.Done():
			case <-time.After(j.runner.Lease / 10):
			}
		}
		return err
	}
	j.outdated = true
	if err == nil {
		j.log("started")
		err = j.work(ctx, member, taken)
	}
	if errors.Is(err, errRetryLater) {
		return nil
	}
	if err != nil {
		j.log("stopped: %v", err)
	}
	if unreturned := j.giveBack(ctx, err != nil); unreturned != nil && !errors.Is(unreturned, errLost) {
		j.log("could not give the member back, so it waits for the lease to end: %v", unreturned)
	}
	return err
}

// take returns the member if it got the lease, even if it then failed to mark it as Cleaning.
func (j *job) take(ctx context.Context) (*v1alpha1.Member, error) {
	// A write that was cut off by Ctrl-C could leave a lease that nobody gives back.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), j.runner.Lease/2)
	defer cancel()
	member := j.member.DeepCopy()
	j.stamp(member)
	member, err := j.runner.API.Members().Update(ctx, member, metav1.UpdateOptions{})
	if err != nil {
		return nil, err
	}
	if j.task != Clean || member.Status.State == v1alpha1.MemberCleaning {
		return member, nil
	}
	member.Status.State = v1alpha1.MemberCleaning
	_, err = j.runner.API.Members().UpdateStatus(ctx, member, metav1.UpdateOptions{})
	return member, err
}

func (j *job) stamp(member *v1alpha1.Member) {
	value, _ := json.Marshal(reports.TendLease{ // The type always encodes.
		Runner: j.runner.ID, Heartbeat: metav1.NowMicro(), Duration: metav1.Duration{Duration: j.runner.Lease},
	})
	metav1.SetMetaDataAnnotation(&member.ObjectMeta, v1alpha1.TendLeaseAnnotation, string(value))
}

// work runs the command and reports its result, unless it had to be stopped: then even success means nothing.
func (j *job) work(ctx context.Context, member *v1alpha1.Member, taken time.Time) error {
	secrets, err := j.secrets(ctx)
	if err != nil {
		return err
	}
	wanted, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// The heartbeats go on while a stopped command ends, so that nobody starts on the member before it has.
	running, ended := context.WithCancel(context.WithoutCancel(ctx))
	kill := make(chan struct{})
	var heart sync.WaitGroup
	heart.Go(func() {
		if err := j.keepLease(running, taken, stop); running.Err() == nil {
			stop(err)
			close(kill)
		}
	})
	installed, failure := j.runner.Commands[j.task](member, secrets, wanted.Done(), kill)
	ended()
	if heart.Wait(); wanted.Err() != nil {
		return context.Cause(wanted)
	}
	return j.report(ctx, installed, failure)
}

// secrets has none for a runner whose role leaves them out.
func (j *job) secrets(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, j.runner.Lease/3)
	defer cancel()
	secrets, err := j.runner.API.Members().GetSecrets(ctx, j.member.Name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		j.log("gets no secrets: %v", err)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return secrets.Data, nil
}

// keepLease fails a tenth before others may take over, and calls stop if the member no longer needs the work.
func (j *job) keepLease(ctx context.Context, last time.Time, stop func(error)) error {
	alert, length := j.alert, j.runner.Lease
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-alert:
		case <-time.After(time.Until(last.Add(length / 3))):
		}
		inTime, cancel := context.WithDeadline(ctx, last.Add(length-length/10))
		err := j.write(inTime, j.runner.API.Members().Update, func(member *v1alpha1.Member) error {
			if !j.applies(member) {
				alert = nil
				stop(changed(member))
			}
			last = time.Now()
			j.stamp(member)
			return nil
		})
		if cancel(); err != nil {
			return fmt.Errorf("the lease was not renewed: %w", err)
		}
	}
}

func changed(member *v1alpha1.Member) error {
	if member.DeletionTimestamp != nil && member.Status.Reason != v1alpha1.ReasonTimedOut {
		return fmt.Errorf("%w: it was deleted", errChanged)
	}
	return fmt.Errorf("%w: it is %s", errChanged, strings.TrimSpace(string(member.Status.State)+" "+member.Status.Reason))
}

type update func(context.Context, *v1alpha1.Member, metav1.UpdateOptions) (*v1alpha1.Member, error)

// write changes the latest version of the member, as long as the lease is the runner's. It tries until the
// context ends or the server says no.
func (j *job) write(ctx context.Context, send update, change func(*v1alpha1.Member) error) error {
	var last error
	err := wait.PollUntilContextCancel(ctx, retryPause, true, func(ctx context.Context) (bool, error) {
		// One request on a dead connection must not use up the lease.
		ctx, cancel := context.WithTimeout(ctx, j.runner.Lease/3)
		defer cancel()
		var member *v1alpha1.Member
		if member, last = j.runner.API.Members().Get(ctx, j.member.Name, metav1.GetOptions{}); last == nil {
			if !j.owns(member) {
				return false, fmt.Errorf("%w: its lease was taken over", errLost)
			}
			if err := change(member); err != nil {
				return false, err
			}
			_, last = send(ctx, member, metav1.UpdateOptions{})
		}
		switch {
		case apierrors.IsNotFound(last) && !apierrors.IsUnexpectedServerError(last):
			return false, errGone
		case apierrors.IsInvalid(last) || apierrors.IsForbidden(last) || apierrors.IsBadRequest(last):
			return false, last
		}
		return last == nil, nil
	})
	if wait.Interrupted(err) && last != nil {
		return last
	}
	return err
}
