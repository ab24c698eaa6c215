package assign

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"berth.dev/berth/internal/server/history"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/registry/internal/table"
)

const maxRecordsInAList = 10_000

// ClaimRecords serves claimrecords.
type ClaimRecords struct {
	readOnly
	table.Columns[*v1alpha1.ClaimRecord]
	history history.History
}

// NewClaimRecords returns their storage.
func NewClaimRecords(h history.History) ClaimRecords {
	type record = *v1alpha1.ClaimRecord
	return ClaimRecords{readOnly{"claimrecord"}, table.Columns[record]{
		table.Name[record](),
		{Name: "Pool", Description: "The claim's pool.", Cell: func(r record) string { return r.Spec.Pool }},
		{Name: "Member", Description: "What it held.", Cell: func(r record) string { return r.Spec.Member }},
		{Name: "User", Description: "Who created it.", Cell: func(r record) string { return r.Spec.User }},
		{Name: "Ending", Description: "How it ended.", Cell: func(r record) string { return string(r.Spec.Ending) }},
		{Name: "Ended", Description: "When.", Cell: func(r record) string { return table.Since(r.Spec.EndTime.Time) }},
	}, h}
}

// New implements rest.Storage.
func (ClaimRecords) New() runtime.Object { return &v1alpha1.ClaimRecord{} }

// NewList implements rest.Lister.
func (ClaimRecords) NewList() runtime.Object { return &v1alpha1.ClaimRecordList{} }

// List implements rest.Lister.
func (c ClaimRecords) List(ctx context.Context, options *metainternalversion.ListOptions) (runtime.Object, error) {
	selector := cmp.Or(options.FieldSelector, fields.Everything())
	since, dated := selector.RequiresExactMatch("since")
	query := history.Query{
		Namespace: request.NamespaceValue(ctx), From: options.Continue,
		Limit: int(min(cmp.Or(max(options.Limit, 0), maxRecordsInAList), maxRecordsInAList)),
		Matches: func(r *v1alpha1.ClaimRecord) bool {
			return selects(options, &r.ObjectMeta, scheme.RecordFields(r, since))
		},
	}
	query.Pool, _ = selector.RequiresExactMatch("spec.pool")
	if dated {
		if err := query.Since.UnmarshalText([]byte(since)); err != nil {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("fieldSelector: since is %q, but must be a time such as %s", since,
				time.Now().UTC().Format(time.RFC3339)))
		}
	}
	page, err := c.history.Read(ctx, query)
	if err != nil {
		return nil, failure(err)
	}
	if page.Unreadable > 0 {
		warning.AddWarning(ctx, "",
			fmt.Sprintf("%d records cannot be decrypted or decoded, and are left out", page.Unreadable))
	}
	return &v1alpha1.ClaimRecordList{ListMeta: metav1.ListMeta{Continue: page.Next}, Items: page.Records}, nil
}
