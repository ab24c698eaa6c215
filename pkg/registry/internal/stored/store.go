package stored

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/apiserver/pkg/util/dryrun"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/registry/internal/table"
)

// Committers store the new objects that may assign something.
type Committers struct {
	// Pod gets only the pods that are created with a host.
	Pod    Committer[*v1alpha1.Pod]
	Member Committer[*v1alpha1.Member]
	Claim  Committer[*v1alpha1.Claim]
	// Deleted follows each delete that berth's finalizer held back.
	Deleted func(ctx context.Context, resource, namespace, name string)
	Reserve Reserve
	Tell    func(world.Event)
}

// New returns the storage of each kind and of its status, by path.
func New(options generic.RESTOptionsGetter, commit Committers) (map[string]rest.Storage, error) {
	paths := map[string]rest.Storage{}
	getPool := func(ctx context.Context, name string) (runtime.Object, error) {
		return paths["pools"].(rest.Getter).Get(ctx, name, &metav1.GetOptions{})
	}
	return paths, errors.Join(
		add(paths, options, commit, hosts()),
		add(paths, options, commit, pods(commit.Pod)),
		add(paths, options, commit, pools()),
		add(paths, options, commit, members(commit.Member, commit.Tell)),
		add(paths, options, commit, claims(commit.Claim, getPool)),
	)
}

func add[P table.Object](
	paths map[string]rest.Storage, options generic.RESTOptionsGetter, commit Committers, k *kind[P],
) error {
	rules := strategy[P]{scheme.Scheme, names.SimpleNameGenerator, k}
	main := &genericregistry.Store{
		NewFunc:                   func() runtime.Object { return k.newObject() },
		NewListFunc:               k.newList,
		DefaultQualifiedResource:  v1alpha1.Resource(k.plural),
		SingularQualifiedResource: v1alpha1.Resource(k.singular),
		PredicateFunc:             k.predicate,
		CreateStrategy:            rules,
		UpdateStrategy:            rules,
		DeleteStrategy:            rules,
		ResetFieldsStrategy:       rules,
		BeginUpdate:               commit.Reserve.BeforeUpdate(rules.beginUpdate),
		TableConvertor:            k.columns,
	}
	if err := main.CompleteWithOptions(k.storeOptions(options)); err != nil {
		return fmt.Errorf("storage for %s: %w", k.plural, err)
	}
	status, statusRules := *main, statusStrategy[P]{rules}
	status.UpdateStrategy, status.ResetFieldsStrategy, status.BeginUpdate = statusRules, statusRules,
		commit.Reserve.BeforeUpdate(statusRules.beginUpdate)

	paths[k.plural] = &store[P]{main, k, commit.Deleted, commit.Reserve}
	paths[k.plural+"/status"] = statusStore{&status}
	return nil
}

func (k *kind[P]) attributes(given runtime.Object) (labels.Set, fields.Set, error) {
	object := given.(P)
	selectable := fields.Set{}
	if k.selectable != nil {
		selectable = k.selectable(object)
	}
	selectable["metadata.name"], selectable["metadata.namespace"] = object.GetName(), object.GetNamespace()
	return object.GetLabels(), selectable, nil
}

func (k *kind[P]) predicate(label labels.Selector, field fields.Selector) storage.SelectionPredicate {
	predicate := storage.SelectionPredicate{Label: label, Field: field, GetAttrs: k.attributes}
	if k.index != "" {
		predicate.IndexFields = []string{k.index}
	}
	return predicate
}

func (k *kind[P]) storeOptions(getter generic.RESTOptionsGetter) *generic.StoreOptions {
	options := &generic.StoreOptions{RESTOptions: getter, AttrFunc: k.attributes}
	if k.index == "" {
		return options
	}
	value := func(object runtime.Object) string { return k.indexed(object.(P)) }
	options.TriggerFunc = storage.IndexerFuncs{k.index: value}
	options.Indexers = &cache.Indexers{storage.FieldIndex(k.index): func(object any) ([]string, error) {
		return []string{value(object.(P))}, nil
	}}
	return options
}

// store serves one kind.
type store[P table.Object] struct {
	*genericregistry.Store
	kind    *kind[P]
	deleted func(ctx context.Context, resource, namespace, name string)
	reserve Reserve
}

var _ interface {
	rest.StandardStorage
	rest.ShortNamesProvider
	rest.CategoriesProvider
	rest.ResetFieldsStrategy
} = &store[*v1alpha1.Pod]{}

func (s *store[P]) ShortNames() []string { return []string{s.kind.short} }

func (s *store[P]) Categories() []string { return []string{"berth"} }

func (s *store[P]) Delete(
	ctx context.Context, name string, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions,
) (runtime.Object, bool, error) {
	object, gone, err := s.Store.Delete(ctx, name, s.deletable(admit), options)
	if err == nil && !gone && s.kind.protected && (options == nil || !dryrun.IsDryRun(options.DryRun)) {
		s.deleted(ctx, s.kind.plural, request.NamespaceValue(ctx), name)
	}
	if kept, ok := object.(P); ok && !gone && s.kind.stays != nil && s.kind.stays(kept) != "" {
		warning.AddWarning(ctx, "", name+": "+s.kind.stays(kept))
	}
	return object, gone, err
}

func (s *store[P]) DeleteCollection(
	ctx context.Context, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions,
	list *metainternalversion.ListOptions,
) (runtime.Object, error) {
	return s.Store.DeleteCollection(ctx, s.deletable(admit), options, list)
}

func (s *store[P]) deletable(admit rest.ValidateObjectFunc) rest.ValidateObjectFunc {
	if s.kind.undeletable == nil {
		return admit
	}
	return func(ctx context.Context, object runtime.Object) error {
		if why := s.kind.undeletable(object.(P)); why != "" {
			return apierrors.NewForbidden(s.DefaultQualifiedResource, object.(P).GetName(), errors.New(why))
		}
		return admit(ctx, object)
	}
}
