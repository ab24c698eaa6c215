// Package history reads the records of ended claims, and bounds them by age and by number. They are never held in
// memory.
package history

import (
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/storage"
)

// History is the records in one store.
type History struct {
	Backend *storage.Backend
	// Namespaces is nil in a standalone server.
	Namespaces corev1client.NamespaceInterface
}

// Query selects records. What it leaves empty selects all.
type Query struct {
	Namespace, Pool string
	Since           time.Time
	Matches         func(*api.ClaimRecord) bool
	// From is where the last page ended.
	From  string
	Limit int
}

// Page is some records, and where to go on if there may be more.
type Page struct {
	Records []api.ClaimRecord
	Next    string
	// Unreadable counts those that were left out because they cannot be decrypted or decoded.
	Unreadable int
}

// Read gives records by pool, and within a pool in the order of their ends.
func (h History) Read(ctx context.Context, q Query) (page Page, err error) {
	created, err := h.creationOf(ctx, q.Namespace)
	if err != nil {
		return Page{}, err
	}
	since := pool.RecordName(q.Since)
	from := storage.Key{Resource: world.ClaimRecords, Namespace: q.Pool, Name: since}
	if q.From != "" {
		from.Namespace, from.Name, _ = strings.Cut(q.From, "/")
	} else if q.Pool == "" {
		from.Name = ""
	}
	var last storage.Key
	for change, err := range h.Backend.Scan(ctx, q.Pool, from) {
		if err != nil {
			return Page{}, err
		}
		// The token names the last record given, and not the next, which may be another namespace's.
		if len(page.Records) == q.Limit {
			page.Next = last.Namespace + "/" + last.Name
			break
		}
		name := change.Key.Name
		if change.Key == from || name < since || q.Namespace != "" && pool.RecordNamespace(name) != q.Namespace {
			continue
		}
		decoded, err := change.Object(ctx)
		if record, _ := decoded.(*api.ClaimRecord); err != nil {
			page.Unreadable++
		} else if !record.Spec.EndTime.Time.Before(created) && q.Matches(record) {
			page.Records, last = append(page.Records, *record), change.Key
		}
	}
	return page, nil
}

// creationOf says when a namespace was made. Older records are of an earlier one, which may have been another tenant's.
func (h History) creationOf(ctx context.Context, namespace string) (time.Time, error) {
	if h.Namespaces == nil || namespace == "" {
		return time.Time{}, nil
	}
	found, err := h.Namespaces.Get(ctx, namespace, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return time.Time{}, nil
	case err != nil:
		return time.Time{}, apierrors.NewServiceUnavailable("reading the namespace: " + err.Error())
	}
	return found.CreationTimestamp.Time, nil
}
