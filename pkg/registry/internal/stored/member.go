package stored

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/registry/internal/validation"
)

func members(commit Committer[*v1alpha1.Member], tell func(world.Event)) *kind[*v1alpha1.Member] {
	return &kind[*v1alpha1.Member]{
		name: "Member", plural: "members", singular: "member", short: "bmember", protected: true,
		newObject:      func() *v1alpha1.Member { return &v1alpha1.Member{} },
		newList:        func() runtime.Object { return &v1alpha1.MemberList{} },
		columns:        memberColumns,
		selectable:     scheme.MemberFields,
		copySpec:       func(to, from *v1alpha1.Member) { to.Spec = from.Spec },
		copyStatus:     func(to, from *v1alpha1.Member) { to.Status = from.Status },
		keepAssignment: keepHolder,
		keepStatus:     keepMemberStatus,
		misplaced:      misplacedState,
		validate:       validation.Member,
		validateUpdate: validation.MemberUpdate,
		validateStatus: validation.MemberStatus,
		commit:         commit,
		// The event is in the namespace default, so it leaves out the message, which is for the owner.
		reported: func(member, old *v1alpha1.Member) {
			if member.Status.State == v1alpha1.MemberBroken && old.Status.State != v1alpha1.MemberBroken {
				tell(world.Event{
					About: world.Reference(member), Type: corev1.EventTypeWarning, Reason: string(v1alpha1.MemberBroken),
					Message: strings.TrimSuffix("the member is Broken: "+member.Status.Reason, ": "),
				})
			}
		},
	}
}

func misplacedState(member *v1alpha1.Member) string {
	if member.Status.State == "" || member.Status.State == member.Spec.InitialState {
		return ""
	}
	return "status.state is ignored at creation, so the member is " + string(member.Spec.InitialState) +
		": set spec.initialState"
}

func keepHolder(k *keeper, member, old *v1alpha1.Member) {
	keep(k, "claimRef", &member.Status.ClaimRef, old.Status.ClaimRef)
	keep(k, "fencingToken", &member.Status.FencingToken, old.Status.FencingToken)
	for key, value := range member.Annotations {
		if before, had := old.Annotations[key]; fromClaim(key) && (!had || value != before) {
			k.forbid(field.NewPath("metadata", "annotations").Key(key))
			delete(member.Annotations, key)
		}
	}
	for key, value := range old.Annotations {
		if fromClaim(key) {
			metav1.SetMetaDataAnnotation(&member.ObjectMeta, key, value)
		}
	}
}

func fromClaim(annotation string) bool {
	return strings.HasPrefix(annotation, v1alpha1.MemberAnnotationPrefix)
}

func keepMemberStatus(k *keeper, member, old *v1alpha1.Member) {
	status, before := &member.Status, &old.Status
	keep(k, "sequence", &status.Sequence, before.Sequence)
	keep(k, "serverMade", &status.ServerMade, before.ServerMade)
	keep(k, "templateHash", &status.TemplateHash, before.TemplateHash)
	keep(k, "report", &status.Report, before.Report)
	keep(k, "history", &status.History, before.History)
	keep(k, "stateTime", &status.StateTime, before.StateTime)
	keep(k, "uninstalled", &status.Uninstalled, before.Uninstalled)
	status.CleanedToken = cmp.Or(status.CleanedToken, before.CleanedToken)
	status.State = cmp.Or(status.State, before.State)
	if status.State == before.State {
		return
	}
	status.Uninstalled = pool.Uninstalled(before, status.State)
	status.StateTime = &metav1.MicroTime{Time: time.Now().Truncate(time.Microsecond)}
	// A patch of the state alone carries the words for the last state along.
	uncleaned := status.State == v1alpha1.MemberDirty || status.State == v1alpha1.MemberCleaning
	if status.Reason == before.Reason && (status.Reason != v1alpha1.ReasonNotInstalled || !uncleaned) {
		status.Reason = ""
	}
	if status.Message == before.Message {
		status.Message = ""
	}
}
