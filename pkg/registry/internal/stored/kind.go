// Package stored serves the five kinds that are kept in etcd. Plain reads and writes go through
// the generic registry; a create that may assign something goes through the ledger.
package stored

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/pkg/registry/internal/table"
)

// Committer stores a new object through the ledger, and returns it as stored. Its errors are API errors.
type Committer[P table.Object] func(ctx context.Context, object P, dryRun bool) (P, error)

// kind is all that differs between the stored kinds. The functions under "Optional" may be nil.
type kind[P table.Object] struct {
	name, plural, singular, short string
	namespaced                    bool
	// protected kinds carry berth's finalizer.
	protected bool
	newObject func() P
	newList   func() runtime.Object
	columns   table.Columns[P]

	copySpec   func(to, from P)
	copyStatus func(to, from P)
	validate   func(P) field.ErrorList
	// keepAssignment restores the fields that say who has what. Forging one is refused on every route.
	keepAssignment func(k *keeper, object, old P)
	// keepStatus restores the rest of what the server owns, and what a report to the status subresource left out.
	keepStatus func(k *keeper, object, old P)

	// Optional.
	selectable func(P) fields.Set
	// index is the selectable field that many clients each watch one value of.
	index   string
	indexed func(P) string
	// complete fills in what the server adds to an object. On creation old is empty.
	complete func(object, old P)
	// recognize notes in a new object what its status gives away, before that is dropped.
	recognize func(P)
	// misplaced says what a new object's status holds that belongs elsewhere, if anything.
	misplaced      func(P) string
	validateUpdate func(object, old P) field.ErrorList
	validateStatus func(object, old P) field.ErrorList
	// admitUpdate follows validateUpdate, and may read other objects.
	admitUpdate func(ctx context.Context, object, old P) field.ErrorList
	// reported hears of each write to the status subresource, once it is stored.
	reported func(object, old P)
	// gracePeriod is the most seconds by which a deletion is put off.
	gracePeriod func(P) int64
	// readOnly says why users may not change the object, or nothing if they may.
	readOnly func(P) string
	// undeletable is the like of readOnly for deletion.
	undeletable func(P) string
	// stays is a warning for whoever deletes an object that will outlast the delete, or empty.
	stays func(P) string
	// commit stores the new objects for which assigns is true, or all of them if assigns is nil.
	commit  Committer[P]
	assigns func(P) bool
}

// now is as coarse as a stored time, so that an object in a cache equals the one in etcd.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }
