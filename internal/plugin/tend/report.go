package tend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// errRetryLater leaves the lease on a member that still needs the work, so that every runner pauses until it ends.
var errRetryLater = errors.New("the task failed")

// report stores a command's result, also after Ctrl-C.
func (j *job) report(ctx context.Context, details map[string]string, failure error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), j.runner.Lease)
	defer cancel()
	members := j.runner.API.Members()
	if failure == nil && details != nil {
		err := j.writeResult(ctx, members.Update, func(member *v1alpha1.Member) { member.Spec.Details = details })
		if apierrors.IsInvalid(err) {
			failure = fmt.Errorf("the output is too large, or otherwise unfit for details: %w", err)
		} else if err != nil {
			return err
		}
	}
	if failure != nil {
		return j.reportFailure(ctx, failure)
	}
	send, change := update(members.UpdateStatus), j.markDone
	if j.task == Teardown {
		send, change = members.Update, j.dropFinalizers
	}
	err := j.writeResult(ctx, send, change)
	if err == nil {
		j.log("done")
	}
	return err
}

func (j *job) markDone(member *v1alpha1.Member) {
	member.Status.State = v1alpha1.MemberRunning
	if j.task == Clean && j.member.Status.Reason == v1alpha1.ReasonNotInstalled {
		member.Status.State = v1alpha1.MemberInstalling
	}
	// A member that was provisioned for a claim is installed while it is held.
	if member.Status.ClaimRef == nil {
		member.Status.CleanedToken = j.member.Status.FencingToken
	}
}

func (j *job) dropFinalizers(member *v1alpha1.Member) {
	member.Finalizers = slices.DeleteFunc(member.Finalizers, func(f string) bool {
		return slices.Contains(j.finalizers, f)
	})
}

func (j *job) reportFailure(ctx context.Context, failure error) error {
	headline, _, _ := strings.Cut(failure.Error(), "\n")
	j.log("failed: %s", headline)
	err := j.writeResult(ctx, j.runner.API.Members().UpdateStatus, func(member *v1alpha1.Member) {
		status := &member.Status
		status.State, status.Reason, status.Message = v1alpha1.MemberBroken, string(j.task)+"Failed", failure.Error()
	})
	if err == nil && j.task == Teardown {
		return errRetryLater
	}
	return err
}

// writeResult also succeeds if it finds the result stored, as it does after a reply was lost.
func (j *job) writeResult(ctx context.Context, send update, change func(*v1alpha1.Member)) error {
	err := j.write(ctx, send, func(member *v1alpha1.Member) error {
		before := member.DeepCopy()
		if change(member); j.applies(before) || equality.Semantic.DeepEqual(before, member) {
			return nil
		}
		return changed(before)
	})
	if j.task == Teardown && errors.Is(err, errGone) {
		return nil
	}
	return err
}

// giveBack ends the lease. A member whose cleaning was cut short turns Dirty first.
func (j *job) giveBack(ctx context.Context, unfinished bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), j.runner.Lease)
	defer cancel()
	members := j.runner.API.Members()
	if unfinished && j.task == Clean {
		err := j.write(ctx, members.UpdateStatus, func(member *v1alpha1.Member) error {
			if member.Status.State != v1alpha1.MemberCleaning {
				return errChanged
			}
			member.Status.State = v1alpha1.MemberDirty
			return nil
		})
		if err != nil && !errors.Is(err, errChanged) {
			return err
		}
	}
	return j.write(ctx, members.Update, func(member *v1alpha1.Member) error {
		delete(member.Annotations, leaseAnnotation)
		return nil
	})
}
