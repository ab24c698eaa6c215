package assign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/apiserver/pkg/util/dryrun"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/registry/internal/validation"
)

// ClaimSets serves claimsets. Each entry passes the authorization, admission and validation of a Claim sent alone.
type ClaimSets struct {
	createOnly
	Creator Creator
	// Claims is the storage of claims.
	Claims rest.Creater
	// Reserve keeps room in storage for a new object, until release is called.
	Reserve func(runtime.Object) (release func(), err error)
	// Admission may be nil.
	Admission admission.Interface
}

var _ creater = ClaimSets{}

// New implements rest.Storage.
func (ClaimSets) New() runtime.Object { return &v1alpha1.ClaimSet{} }

// GetSingularName implements rest.SingularNameProvider.
func (ClaimSets) GetSingularName() string { return "claimset" }

// Create implements rest.Creater.
func (c ClaimSets) Create(
	ctx context.Context, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	set := object.(*v1alpha1.ClaimSet)
	if set.Name == "" && set.GenerateName != "" {
		set.Name = names.SimpleNameGenerator.GenerateName(set.GenerateName)
	}
	for i := range set.Claims {
		set.Claims[i].Status = v1alpha1.ClaimStatus{}
	}
	if err := c.Creator.require(ctx, authorizer.AttributesRecord{Resource: "claims", Namespace: set.Namespace},
		"claimsets", set.Name, "a set needs the right to create claims"); err != nil {
		return nil, err
	}
	if errs := validation.ClaimSet(set); len(errs) > 0 {
		return nil, invalid("ClaimSet", set.Name, errs...)
	}
	if err := admit(ctx, set); err != nil {
		return nil, err
	}
	claims, err := c.prepareAll(ctx, set, options)
	if err != nil {
		return nil, err
	}
	release, err := c.Reserve(set)
	if err != nil {
		return nil, err
	}
	defer release()
	dryRun := dryrun.IsDryRun(options.DryRun)
	stored, err := c.Creator.withinQuota(ctx, set.Name, claims, dryRun, func(dryRun bool) ([]*v1alpha1.Claim, error) {
		return c.store(ctx, set, claims, dryRun)
	})
	if err != nil {
		return nil, err
	}
	set.Claims = entriesOf(stored, dryRun)
	return set, nil
}

func (c ClaimSets) store(
	ctx context.Context, set *v1alpha1.ClaimSet, claims []*v1alpha1.Claim, dryRun bool,
) ([]*v1alpha1.Claim, error) {
	answer, err := c.Creator.Ledger.CreateClaimSet(ctx,
		pool.ClaimSet{Name: set.Name, Claims: claims, Refuse: set.WhenEmpty == v1alpha1.WhenEmptyRefuse}, dryRun)
	if err != nil {
		return nil, failure(err)
	}
	if answer.Objection != world.NoObjection {
		return nil, setObjection(set.Name, claims[answer.Entry], &answer)
	}
	return answer.Claims, nil
}

func entriesOf(claims []*v1alpha1.Claim, dryRun bool) []v1alpha1.ClaimSetEntry {
	entries := make([]v1alpha1.ClaimSetEntry, len(claims))
	for i, claim := range claims {
		claim = replyWith(claim, dryRun)
		entries[i] = v1alpha1.ClaimSetEntry{ObjectMeta: claim.ObjectMeta, Spec: claim.Spec, Status: claim.Status}
	}
	return entries
}

func entryPath(i int) *field.Path { return field.NewPath("claims").Index(i) }

// prepareAll turns the entries into claims as they would be stored.
func (c ClaimSets) prepareAll(
	ctx context.Context, set *v1alpha1.ClaimSet, options *metav1.CreateOptions,
) ([]*v1alpha1.Claim, error) {
	claims := make([]*v1alpha1.Claim, len(set.Claims))
	var errs field.ErrorList
	for i := range set.Claims {
		claim := &v1alpha1.Claim{ObjectMeta: set.Claims[i].ObjectMeta, Spec: set.Claims[i].Spec}
		claim.Namespace, claim.ManagedFields, claim.Spec.WhenEmpty = set.Namespace, nil, set.WhenEmpty
		rest.WipeObjectMetaSystemFields(claim)
		var err error
		if claims[i], err = c.prepare(ctx, claim, options); err == nil {
			continue
		}
		own := fieldErrors(entryPath(i), err)
		if own == nil {
			return nil, err
		}
		errs = append(errs, own...)
	}
	if errs == nil {
		// Admission and generated names may have made two entries alike.
		prepared := *set
		prepared.Claims = entriesOf(claims, false)
		errs = validation.ClaimSet(&prepared)
	}
	if len(errs) > 0 {
		return nil, invalid("ClaimSet", set.Name, errs...)
	}
	return claims, nil
}

// errPrepared stops the storage of claims at its last step before it would store one.
var errPrepared = errors.New("the claim is stored with its set")

func (c ClaimSets) prepare(
	ctx context.Context, claim *v1alpha1.Claim, options *metav1.CreateOptions,
) (prepared *v1alpha1.Claim, err error) {
	caller, _ := request.UserFrom(ctx)
	version, interfaces := v1alpha1.SchemeGroupVersion, admission.NewObjectInterfacesFromScheme(scheme.Scheme)
	attributes := admission.NewAttributesRecord(claim, nil, version.WithKind("Claim"), claim.Namespace, claim.Name,
		version.WithResource("claims"), "", admission.Create, options, dryrun.IsDryRun(options.DryRun), caller)
	if mutating, ok := c.Admission.(admission.MutationInterface); ok && mutating.Handles(admission.Create) {
		if err := mutating.Admit(ctx, attributes, interfaces); err != nil {
			return nil, err
		}
	}
	admit := rest.AdmissionToValidateObjectFunc(c.Admission, attributes, interfaces)
	_, err = c.Claims.Create(ctx, claim, func(ctx context.Context, object runtime.Object) error {
		if err := admit(ctx, object); err != nil {
			return err
		}
		prepared = object.(*v1alpha1.Claim)
		return cmp.Or(c.Creator.noteCaller(ctx, prepared), errPrepared)
	}, options)
	if errors.Is(err, errPrepared) {
		return prepared, nil
	}
	return nil, err
}

// fieldErrors moves the causes of a claim's 422 to its place in the set.
// It returns nil for an error that names no field.
func fieldErrors(entry *field.Path, err error) (errs field.ErrorList) {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if cause.Field == "" {
			return nil
		}
		kind := field.ErrorType(cause.Type)
		detail := strings.TrimPrefix(strings.TrimPrefix(cause.Message, kind.String()), ": ")
		errs = append(errs, &field.Error{
			Type: kind, Field: entry.Child(cause.Field).String(), BadValue: field.OmitValueType{}, Detail: detail,
		})
	}
	return errs
}

// setObjection words an objection. The claim is the one that it is to, unless the set was refused.
func setObjection(name string, claim *v1alpha1.Claim, answer *pool.SetAnswer) error {
	if answer.Objection != world.Refused {
		attempt := claimCreation(claim)
		if answer.Objection != world.AlreadyExists {
			attempt.kind, attempt.resource, attempt.name, attempt.entry = "ClaimSet", "claimsets", name, entryPath(answer.Entry)
		}
		return attempt.objection(answer.Objection, nil)
	}
	causes := make([][]metav1.StatusCause, len(answer.Causes))
	for i := range causes {
		causes[i] = world.StatusCauses(answer.Causes[i], entryPath(i).String())
	}
	return conflict("claimsets", name, fmt.Sprintf("ClaimSet %q was refused, so no claim was made", name),
		slices.Concat(causes...))
}
