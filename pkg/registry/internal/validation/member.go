package validation

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var memberStates = []v1alpha1.MemberState{
	v1alpha1.MemberRunning, v1alpha1.MemberResuming, v1alpha1.MemberHibernating,
	v1alpha1.MemberInstalling, v1alpha1.MemberDirty, v1alpha1.MemberCleaning, v1alpha1.MemberBroken,
}

// Member checks a member's spec.
func Member(member *v1alpha1.Member) field.ErrorList {
	spec := &member.Spec
	return slices.Concat(
		objectName(specPath.Child("pool"), spec.Pool),
		resources(specPath.Child("capacity"), spec.Capacity),
		selector(specPath.Child("hostSelector"), spec.HostSelector),
		optionalName(specPath.Child("host"), spec.Host),
		details(specPath.Child("details"), spec.Details),
		oneOf(specPath.Child("initialState"), spec.InitialState, memberStates...),
	)
}

func details(path *field.Path, entries map[string]string) field.ErrorList {
	if world.TextSize(entries) > maxDetailsBytes {
		return field.ErrorList{field.TooLong(path, "", maxDetailsBytes)}
	}
	return nil
}

// MemberUpdate checks a change to a member's spec.
func MemberUpdate(member, old *v1alpha1.Member) field.ErrorList {
	return unchanged(specPath.Child("pool"), member.Spec.Pool, old.Spec.Pool, "cannot change")
}

// MemberStatus checks a report about a member. It is what keeps a late report from handing on a dirty member.
func MemberStatus(member, old *v1alpha1.Member) field.ErrorList {
	status := &member.Status
	errs := slices.Concat(
		oneOf(statusPath.Child("state"), status.State, memberStates...),
		bounded(statusPath.Child("reason"), status.Reason, maxReasonBytes),
		bounded(statusPath.Child("message"), status.Message, maxMessageBytes),
	)
	if old.Status.State == v1alpha1.MemberBroken && old.Status.Reason == v1alpha1.ReasonTimedOut &&
		status.State.Choosable() {
		return append(errs, field.Invalid(statusPath.Child("state"), string(status.State),
			"the member timed out: it must be Installing, Dirty or Cleaning before it is used again"))
	}
	if status.CleanedToken != old.Status.CleanedToken {
		errs = append(errs, cleanedToken(status)...)
	}
	if len(errs) == 0 && status.ClaimRef == nil && status.State.Choosable() && status.CleanedToken != status.FencingToken {
		why := fmt.Sprintf(
			"the member is not cleaned since its release: status.cleanedToken must equal status.fencingToken, %d",
			status.FencingToken)
		errs = append(errs, field.Invalid(statusPath.Child("state"), string(status.State), why))
	}
	return errs
}

func bounded(path *field.Path, text string, limit int) field.ErrorList {
	if len(text) > limit {
		return field.ErrorList{field.TooLong(path, "", limit)}
	}
	return nil
}

func cleanedToken(status *v1alpha1.MemberStatus) field.ErrorList {
	path := statusPath.Child("cleanedToken")
	if status.ClaimRef != nil {
		return field.ErrorList{field.Forbidden(path, "cannot change while the member is claimed")}
	}
	if status.CleanedToken != status.FencingToken {
		return field.ErrorList{
			field.Invalid(path, status.CleanedToken, fmt.Sprintf("must equal status.fencingToken, %d", status.FencingToken)),
		}
	}
	return nil
}
