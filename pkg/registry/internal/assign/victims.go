package assign

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// GuardVictims keeps a binding from failing a pod of berth's own that its sender could not delete. Only a decision
// shows which victims are such pods, so it asks about those, and then decides again.
func GuardVictims(bind Bind, rights authorizer.UnconditionalAuthorizer) Bind {
	return func(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error) {
		for {
			verdicts, err := bind(ctx, set, dryRun)
			if err != nil || verdicts[0].Unauthorized == nil {
				return verdicts, err
			}
			for _, i := range verdicts[0].Unauthorized {
				if err := mayDelete(ctx, rights, &set.Victims[i]); err != nil {
					return nil, err
				}
				set.Victims[i].MayFail = true
			}
		}
	}
}

func mayDelete(ctx context.Context, rights authorizer.UnconditionalAuthorizer, victim *fit.Victim) error {
	caller, _ := request.UserFrom(ctx)
	decision, _, err := rights.Authorize(ctx, authorizer.AttributesRecord{
		User: caller, Verb: "delete", ResourceRequest: true, APIGroup: v1alpha1.GroupName,
		APIVersion: v1alpha1.SchemeGroupVersion.Version,
		Resource:   "pods", Namespace: victim.Namespace, Name: victim.Name,
	})
	if decision == authorizer.DecisionAllow {
		return nil
	}
	if err != nil {
		return apierrors.NewInternalError(fmt.Errorf("authorizing victims: %w", err))
	}
	return apierrors.NewForbidden(v1alpha1.Resource("pods"), victim.Name,
		fmt.Errorf("victims: user %q cannot delete it in namespace %q", caller.GetName(), victim.Namespace))
}

func victimsFor(namespace string, victims []v1alpha1.Victim) []fit.Victim {
	all := make([]fit.Victim, len(victims))
	for i, v := range victims {
		all[i] = fit.Victim{Namespace: cmp.Or(v.Namespace, namespace), Name: v.Name, UID: v.UID}
	}
	return all
}
