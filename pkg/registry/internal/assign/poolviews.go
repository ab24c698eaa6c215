package assign

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/table"
)

// readOnly is what the kinds that are only read have in common.
type readOnly struct{ singular string }

func (readOnly) Destroy()                  {}
func (readOnly) NamespaceScoped() bool     { return true }
func (r readOnly) GetSingularName() string { return r.singular }

// selects applies the selectors of a list to an object, which has these fields besides its name and namespace.
func selects(options *metainternalversion.ListOptions, object *metav1.ObjectMeta, own fields.Set) bool {
	return (options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(object.Labels))) &&
		(options.FieldSelector == nil || options.FieldSelector.Matches(generic.AddObjectMetaFieldsSet(own, object, true)))
}

// PoolViews serves poolviews.
type PoolViews struct {
	readOnly
	table.Columns[*v1alpha1.PoolView]
	ledger *ledger.Ledger
}

// NewPoolViews returns their storage.
func NewPoolViews(l *ledger.Ledger) PoolViews {
	type view = *v1alpha1.PoolView
	return PoolViews{readOnly{"poolview"}, table.Columns[view]{
		table.Name[view](),
		{Name: "Members", Description: "In any state.", Cell: func(v view) string { return fmt.Sprint(len(v.Members)) }},
		{Name: "Ready", Description: "Members that are free.", Cell: func(v view) string { return fmt.Sprint(v.Ready) }},
		{Name: "Waiting", Description: "Pending claims.", Cell: func(v view) string { return fmt.Sprint(v.Waiting) }},
	}, l}
}

// New implements rest.Storage.
func (PoolViews) New() runtime.Object { return &v1alpha1.PoolView{} }

// NewList implements rest.Lister.
func (PoolViews) NewList() runtime.Object { return &v1alpha1.PoolViewList{} }

// Get implements rest.Getter. A pool that is closed to the namespace is not found.
func (p PoolViews) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	views, err := p.read(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(views) == 0 {
		return nil, apierrors.NewNotFound(v1alpha1.Resource("poolviews"), name)
	}
	return &views[0], nil
}

// List implements rest.Lister.
func (p PoolViews) List(ctx context.Context, options *metainternalversion.ListOptions) (runtime.Object, error) {
	views, err := p.read(ctx, "")
	return &v1alpha1.PoolViewList{Items: slices.DeleteFunc(views, func(view v1alpha1.PoolView) bool {
		return !selects(options, &view.ObjectMeta, fields.Set{})
	})}, err
}

func (p PoolViews) read(ctx context.Context, name string) ([]v1alpha1.PoolView, error) {
	views, err := ledger.Decide(ctx, p.ledger, ledger.Options{DryRun: true, Lane: "/views"},
		func(tx *world.Tx) []v1alpha1.PoolView { return pool.Views(tx, request.NamespaceValue(ctx), name) })
	if err != nil {
		return nil, failure(err)
	}
	slices.SortFunc(views, func(a, b v1alpha1.PoolView) int { return strings.Compare(a.Name, b.Name) })
	for i := range views {
		slices.SortFunc(views[i].Members, func(a, b v1alpha1.MemberView) int { return strings.Compare(a.Name, b.Name) })
	}
	return views, nil
}
