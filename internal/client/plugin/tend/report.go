package tend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// errRetryLater leaves the lease on a member that still needs the work, so that every runner pauses until it ends.
var errRetryLater = errors.New("the task failed")

// report stores a command's result, also after Ctrl-C.
func (j *job) report(ctx context.Context, installed Installed, failure error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), j.runner.Lease)
	defer cancel()
	members := j.runner.API.Members()
	if failure == nil {
		if err := j.storeOutput(ctx, installed); apierrors.IsInvalid(err) {
			failure = fmt.Errorf("the output is too large, or otherwise unfit for details or secrets: %w", err)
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

// storeOutput comes before the member is Running, so that no holder finds it without its credentials.
func (j *job) storeOutput(ctx context.Context, installed Installed) error {
	members := j.runner.API.Members()
	if installed.Details != nil {
		err := j.writeResult(ctx, members.Update, func(member *v1alpha1.Member) { member.Spec.Details = installed.Details })
		if err != nil {
			return err
		}
	}
	if len(installed.Secrets) == 0 {
		return nil
	}
	setSecrets := func(ctx context.Context, member *v1alpha1.Member, _ metav1.UpdateOptions) (*v1alpha1.Member, error) {
		change := &v1alpha1.MemberSecrets{ObjectMeta: metav1.ObjectMeta{UID: member.UID}, Data: installed.Secrets}
		_, err := members.SetSecrets(ctx, member.Name, change, metav1.CreateOptions{})
		return member, err
	}
	return j.write(ctx, setSecrets, func(member *v1alpha1.Member) error {
		if !j.applies(member) {
			return changed(member)
		}
		return nil
	})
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
		status.State, status.Reason, status.Message = v1alpha1.MemberBroken, j.task.Failed(), failure.Error()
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
		delete(member.Annotations, v1alpha1.TendLeaseAnnotation)
		return nil
	})
}
