// Package usage answers who had what of a pool, and how busy its members were.
package usage

import (
	"context"
	"iter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
)

// Query selects claims.
type Query struct {
	Pool string
	// Namespace is empty for all, which takes the right to list them all.
	Namespace string
	// Since leaves out the claims that ended before it.
	Since time.Time
}

// History yields the records of the claims that have ended, in that order. member may be empty.
func History(
	ctx context.Context, berth typed.BerthV1alpha1Interface, q Query, member string,
) iter.Seq2[*v1alpha1.ClaimRecord, error] {
	selected := fields.Set{"spec.pool": q.Pool, "since": q.Since.UTC().Format(time.RFC3339Nano)}
	if member != "" {
		selected["spec.member"] = member
	}
	return func(yield func(*v1alpha1.ClaimRecord, error) bool) {
		for options := (metav1.ListOptions{FieldSelector: selected.AsSelector().String()}); ; {
			page, err := berth.ClaimRecords(q.Namespace).List(ctx, options)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Items {
				if !yield(&page.Items[i], nil) {
					return
				}
			}
			if options.Continue = page.Continue; options.Continue == "" {
				return
			}
		}
	}
}
