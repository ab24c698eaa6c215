package assign

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"

	"berth.dev/berth/internal/ledger"
	"berth.dev/berth/internal/world"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Creator stores the new objects that may assign something.
type Creator struct {
	Ledger     *ledger.Ledger
	Authorizer authorizer.UnconditionalAuthorizer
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
	caller, _ := request.UserFrom(ctx)
	decision, _, err := c.Authorizer.Authorize(ctx, authorizer.AttributesRecord{
		User: caller, Verb: "create", ResourceRequest: true,
		APIGroup: v1alpha1.GroupName, APIVersion: v1alpha1.SchemeGroupVersion.Version,
		Resource: "pods", Subresource: "binding", Namespace: pod.Namespace, Name: pod.Name,
	})
	if decision == authorizer.DecisionAllow {
		return nil
	}
	if err != nil {
		return apierrors.NewInternalError(fmt.Errorf("authorizing spec.host: %w", err))
	}
	return apierrors.NewForbidden(v1alpha1.Resource("pods"), pod.Name,
		errors.New("setting spec.host needs the right to create pods/binding in the API group "+v1alpha1.GroupName))
}

// Member stores a member.
func (c Creator) Member(ctx context.Context, member *v1alpha1.Member, dryRun bool) (*v1alpha1.Member, error) {
	answer, err := c.Ledger.CreateMember(ctx, member, dryRun)
	if err != nil {
		return nil, failure(err)
	}
	attempt := creation{kind: "Member", resource: "members", name: member.Name, pool: member.Spec.Pool}
	return answer.Object.DeepCopy(), attempt.objection(answer.Objection, answer.Causes)
}

// Claim stores a claim.
func (c Creator) Claim(ctx context.Context, claim *v1alpha1.Claim, dryRun bool) (*v1alpha1.Claim, error) {
	answer, err := c.Ledger.CreateClaim(ctx, claim, dryRun)
	if err != nil {
		return nil, failure(err)
	}
	attempt := creation{
		kind: "Claim", resource: "claims", namespace: claim.Namespace, name: claim.Name, pool: claim.Spec.Pool,
	}
	return answer.Object.DeepCopy(), attempt.objection(answer.Objection, answer.Causes)
}

// creation is what an objection needs to say about the object that was not created.
type creation struct{ kind, resource, namespace, name, pool string }

func (c creation) objection(objection world.Objection, causes []world.Cause) error {
	resource := v1alpha1.Resource(c.resource)
	switch objection {
	case world.NoObjection:
		return nil
	case world.AlreadyExists:
		return apierrors.NewAlreadyExists(resource, c.name)
	case world.PoolNotFound:
		return invalid(c.kind, c.name, field.NotFound(field.NewPath("spec", "pool"), c.pool))
	case world.PoolClosed:
		return apierrors.NewForbidden(resource, c.name,
			fmt.Errorf("spec.pool: pool %q is not open to namespace %q", c.pool, c.namespace))
	case world.PoolTerminating:
		return apierrors.NewForbidden(resource, c.name, fmt.Errorf("spec.pool: pool %q is being deleted", c.pool))
	default:
		return conflict(c.resource, c.name, fmt.Sprintf("%s %q was refused", c.kind, c.name), statusCauses(causes, ""))
	}
}
