package assign

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Creator stores the new objects that may assign something.
type Creator struct {
	Ledger     *ledger.Ledger
	Authorizer authorizer.UnconditionalAuthorizer
	// Quota is nil without a cluster.
	Quota Quota
}

// Pod stores a pod that names its host, if the caller could also have bound it.
func (c Creator) Pod(ctx context.Context, pod *v1alpha1.Pod, dryRun bool) (*v1alpha1.Pod, error) {
	if err := c.mayBind(ctx, pod); err != nil {
		return nil, err
	}
	answer, err := c.Ledger.CreatePod(ctx, pod, dryRun)
	if err != nil {
		return nil, failure(err)
	}
	return answer.Object.DeepCopy(), creation{kind: "Pod", resource: "pods", name: pod.Name}.objection(answer.Objection,
		answer.Causes)
}

func (c Creator) mayBind(ctx context.Context, pod *v1alpha1.Pod) error {
	right := authorizer.AttributesRecord{
		Resource: "pods", Subresource: "binding", Namespace: pod.Namespace, Name: pod.Name,
	}
	return c.require(ctx, right, "pods", pod.Name, "setting spec.host needs the right to create pods/binding")
}

// require forbids the creation of an object unless the caller may also create something else of berth's.
func (c Creator) require(ctx context.Context, right authorizer.AttributesRecord, resource, name, why string) error {
	right.Verb = "create"
	if allowed, err := may(ctx, c.Authorizer, right); allowed || err != nil {
		return err
	}
	return apierrors.NewForbidden(v1alpha1.Resource(resource), name,
		errors.New(why+" in the API group "+v1alpha1.GroupName))
}

// Member stores a member.
func (c Creator) Member(ctx context.Context, member *v1alpha1.Member, dryRun bool) (*v1alpha1.Member, error) {
	answer, err := c.Ledger.CreateMember(ctx, member, dryRun)
	if err != nil {
		return nil, failure(err)
	}
	if answer.Warning != "" {
		warning.AddWarning(ctx, "", answer.Warning)
	}
	attempt := creation{kind: "Member", resource: "members", name: member.Name, pool: member.Spec.Pool}
	if err := attempt.objection(answer.Objection, answer.Causes); err != nil {
		return nil, err
	}
	created := answer.Object.DeepCopy()
	if dryRun {
		created.Status.FencingToken = 0
	}
	return created, nil
}

// Claim stores a claim.
func (c Creator) Claim(ctx context.Context, claim *v1alpha1.Claim, dryRun bool) (*v1alpha1.Claim, error) {
	if err := c.noteCaller(ctx, claim); err != nil {
		return nil, err
	}
	store := func(dryRun bool) ([]*v1alpha1.Claim, error) {
		answer, err := c.Ledger.CreateClaim(ctx, claim, dryRun)
		if err != nil {
			return nil, failure(err)
		}
		return []*v1alpha1.Claim{answer.Object}, claimCreation(claim).objection(answer.Objection, answer.Causes)
	}
	created, err := c.withinQuota(ctx, claim.Name, []*v1alpha1.Claim{claim}, dryRun, store)
	if err != nil {
		return nil, err
	}
	return replyWith(created[0], dryRun), nil
}

// replyWith copies a claim for its sender. A dry run holds no member, so it gets nothing by which to use one.
func replyWith(claim *v1alpha1.Claim, dryRun bool) *v1alpha1.Claim {
	claim = claim.DeepCopy()
	if dryRun {
		claim.Status.Details, claim.Status.FencingToken = nil, 0
	}
	return claim
}

// noteCaller writes into a new claim's status what depends on who sent it.
func (c Creator) noteCaller(ctx context.Context, claim *v1alpha1.Claim) (err error) {
	if caller, known := request.UserFrom(ctx); known {
		claim.Status.RequestedBy = caller.GetName()
	}
	if claim.Spec.Member != "" {
		claim.Status.IgnoresCordon, err = may(ctx, c.Authorizer,
			authorizer.AttributesRecord{Verb: "update", Resource: "members", Name: claim.Spec.Member})
	}
	return err
}

// creation is what an objection needs to say about the object that was not created.
type creation struct {
	kind, resource, namespace, name, pool string
	// entry is nil unless the objection is to an entry of a set.
	entry *field.Path
}

func claimCreation(claim *v1alpha1.Claim) creation {
	return creation{kind: "Claim", resource: "claims", namespace: claim.Namespace, name: claim.Name, pool: claim.Spec.Pool}
}

func (c creation) objection(objection world.Objection, causes []world.Cause) error {
	resource, poolPath := v1alpha1.Resource(c.resource), c.entry.Child("spec", "pool")
	switch objection {
	case world.NoObjection:
		return nil
	case world.AlreadyExists:
		return apierrors.NewAlreadyExists(resource, c.name)
	case world.PoolNotFound:
		return invalid(c.kind, c.name, field.NotFound(poolPath, c.pool))
	case world.PoolClosed:
		return apierrors.NewForbidden(resource, c.name,
			fmt.Errorf("%s: pool %q is not open to namespace %q", poolPath, c.pool, c.namespace))
	case world.PoolTerminating:
		return apierrors.NewForbidden(resource, c.name, fmt.Errorf("%s: pool %q is being deleted", poolPath, c.pool))
	case world.PriorityTooHigh:
		return apierrors.NewForbidden(resource, c.name,
			fmt.Errorf("%s: is above the maxPriority of pool %q", c.entry.Child("spec", "priority"), c.pool))
	case world.PoolWaitsForHost:
		return invalid(c.kind, c.name, field.Invalid(poolPath, c.pool, "a set cannot claim from a WaitForHost pool"))
	default:
		return conflict(c.resource, c.name, fmt.Sprintf("%s %q was refused", c.kind, c.name), world.StatusCauses(causes, ""))
	}
}
