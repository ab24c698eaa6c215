package scheduling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// FromCore takes the Binding that a scheduler would send to Kubernetes, unchanged, for Bind or
// BindGang. As in Kubernetes, its metadata.uid and metadata.resourceVersion are preconditions on
// the pod.
func FromCore(binding *corev1.Binding) *v1alpha1.Binding {
	return &v1alpha1.Binding{ObjectMeta: *binding.ObjectMeta.DeepCopy(), Target: binding.Target}
}

// Bind assigns the pod that the binding's namespace and name identify to its target, and returns
// the binding with its status. The result is AlreadyBound if an earlier call or attempt did the
// work. Give the pod's UID, so that a retry cannot bind a newer pod of the same name.
//
// If the request had to be repeated, and the pod has finished, gone or changed by then, or its binding is
// being withdrawn, the error is ErrOutcomeUnknown and no Refusal: the earlier attempt may have bound it.
func (c *Client) Bind(
	ctx context.Context, binding *v1alpha1.Binding, options metav1.CreateOptions,
) (*v1alpha1.Binding, error) {
	if err := errors.Join(checkName("metadata.namespace", binding.Namespace),
		checkName("metadata.name", binding.Name)); err != nil {
		return nil, err
	}
	var reply *v1alpha1.Binding
	err := c.commit(ctx, []*v1alpha1.Binding{binding}, options, func(ctx context.Context) (err error) {
		// Encoding sets the kind for a moment, and the caller may be sharing the binding.
		reply, err = c.api.Pods(binding.Namespace).Bind(ctx, binding.Name, new(*binding), options)
		return err
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

// BindGang assigns pods of one namespace in one transaction: all of them or none. A refusal has
// the causes of every binding and fails no pod. The name goes into each pod's status.bindingSet.
// The set has the victims of all the bindings, and the shortest of their delivery timeouts.
// The entries of the reply are in the order of the bindings. As with Bind, a repeated request that
// finds a pod finished, gone or changed is ErrOutcomeUnknown: the other pods may be bound. So is
// one that is refused while some of its pods are bound.
func (c *Client) BindGang(
	ctx context.Context, name string, bindings []*v1alpha1.Binding, options metav1.CreateOptions,
) (*v1alpha1.BindingSet, error) {
	set, err := gang(name, bindings)
	if err != nil {
		return nil, err
	}
	return c.BindSet(ctx, set, options)
}

// BindSet is BindGang for a set that the caller has made, with fields such as preflight and whenBroken.
// An Independent set is never refused as a whole: see the status of each entry of the reply.
func (c *Client) BindSet(
	ctx context.Context, set *v1alpha1.BindingSet, options metav1.CreateOptions,
) (*v1alpha1.BindingSet, error) {
	if err := checkName("metadata.namespace", set.Namespace); err != nil {
		return nil, err
	}
	bindings := make([]*v1alpha1.Binding, len(set.Bindings))
	for i := range set.Bindings {
		entry := &set.Bindings[i]
		bindings[i] = &v1alpha1.Binding{
			ObjectMeta: entry.ObjectMeta, Target: entry.Target, Preconditions: entry.Preconditions,
		}
		bindings[i].Namespace = set.Namespace
	}
	var reply *v1alpha1.BindingSet
	err := c.commit(ctx, bindings, options, func(ctx context.Context) (err error) {
		reply, err = c.api.BindingSets(set.Namespace).Create(ctx, new(*set), options)
		return err
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

// hidesCommit lists the causes that a binding can get although it was committed earlier.
var hidesCommit = []metav1.CauseType{
	v1alpha1.CausePodFinished, v1alpha1.CausePodTerminating, v1alpha1.CausePodNotFound,
	v1alpha1.CausePreconditionFailed, v1alpha1.CauseMetadataMismatch, v1alpha1.CauseReleasePending,
}

// commit retries a request for these bindings, and returns a *Refusal only if no attempt can have bound them.
func (c *Client) commit(
	ctx context.Context, bindings []*v1alpha1.Binding, options metav1.CreateOptions, request func(context.Context) error,
) error {
	repeated, err := retryNoting(ctx, request)
	answer := asRefusal(err, bindings...)
	refusal, refused := errors.AsType[*Refusal](answer)
	if refused && repeated && len(options.DryRun) == 0 &&
		(slices.ContainsFunc(hidesCommit, refusal.Has) || len(bindings) > 1 && !c.noneBound(ctx, bindings)) {
		return fmt.Errorf("%w: an earlier attempt may have been committed; the last: %w", ErrOutcomeUnknown, err)
	}
	return answer
}

// noneBound makes sure that a refused gang is not what is left of a broken one: a pod whose binding was withdrawn is
// judged afresh, and can get any cause, while its peers stay delivered.
func (c *Client) noneBound(ctx context.Context, bindings []*v1alpha1.Binding) bool {
	set, err := gang("", bindings)
	if err != nil {
		return false
	}
	set.Mode = v1alpha1.ModeIndependent
	reply, err := c.api.BindingSets(set.Namespace).Create(ctx, set,
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err == nil && !slices.ContainsFunc(reply.Bindings, func(entry v1alpha1.BindingSetEntry) bool {
		return entry.Status != nil && entry.Status.Result == v1alpha1.ResultAlreadyBound
	})
}

func gang(name string, bindings []*v1alpha1.Binding) (*v1alpha1.BindingSet, error) {
	if len(bindings) == 0 {
		return nil, errors.New("bindings: a gang needs at least one")
	}
	if err := checkName("bindings[0].metadata.namespace", bindings[0].Namespace); err != nil {
		return nil, err
	}
	set := &v1alpha1.BindingSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: bindings[0].Namespace},
		Mode:       v1alpha1.ModeAtomic,
	}
	for i, binding := range bindings {
		if binding.Namespace != set.Namespace {
			return nil, fmt.Errorf("bindings[%d].metadata.namespace is %q: a gang's pods must all be in one namespace", i,
				binding.Namespace)
		}
		preconditions, err := preconditionsOf(binding)
		if err != nil {
			return nil, fmt.Errorf("bindings[%d].%w", i, err)
		}
		for _, victim := range binding.Victims {
			if victim.Namespace = cmp.Or(victim.Namespace, set.Namespace); !slices.Contains(set.Victims, victim) {
				set.Victims = append(set.Victims, victim)
			}
		}
		if limit := binding.DeliveryTimeout; limit != nil &&
			(set.DeliveryTimeout == nil || limit.Duration < set.DeliveryTimeout.Duration) {
			set.DeliveryTimeout = limit
		}
		set.Bindings = append(set.Bindings, v1alpha1.BindingSetEntry{
			ObjectMeta:    metav1.ObjectMeta{Name: binding.Name, Annotations: binding.Annotations, Labels: binding.Labels},
			Target:        binding.Target,
			Preconditions: preconditions,
			FailurePolicy: binding.FailurePolicy,
		})
	}
	return set, nil
}

// preconditionsOf gathers the preconditions in one place, since only pods/binding reads them from metadata.
func preconditionsOf(binding *v1alpha1.Binding) (*metav1.Preconditions, error) {
	var all metav1.Preconditions
	if binding.Preconditions != nil {
		all = *binding.Preconditions
	}
	if !require(&all.UID, binding.UID) {
		return nil, errors.New("metadata.uid differs from preconditions.uid")
	}
	if !require(&all.ResourceVersion, binding.ResourceVersion) {
		return nil, errors.New("metadata.resourceVersion differs from preconditions.resourceVersion")
	}
	return &all, nil
}

// require sets a precondition to a value that is not empty, and reports whether the two agree.
func require[T ~string](precondition **T, value T) bool {
	if value == "" {
		return true
	}
	if *precondition == nil {
		*precondition = &value
	}
	return **precondition == value
}
