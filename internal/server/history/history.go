// Package history reads the records of ended claims, and bounds them by age and by number. They are never held in
// memory.
package history

import (
	"cmp"
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/storage"
)

const (
	maxAge = 30 * 24 * time.Hour
	// quotaPerRecord leaves records a few percent of etcd's quota, and a seventh if each is as large as it can be.
	quotaPerRecord = 20 << 10
	maxRecords     = 500_000
	// assumedQuota is etcd's default, for one that does not say.
	assumedQuota = 2 << 30

	countPeriod, agePeriod = 30 * time.Second, time.Hour
)

// History is the records in one store.
type History struct{ Backend *storage.Backend }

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
		if change.Key == from || name < since || q.Namespace != "" && !strings.Contains(name, "."+q.Namespace+".") {
			continue
		}
		decoded, err := change.Object(ctx)
		if record, _ := decoded.(*api.ClaimRecord); err != nil {
			page.Unreadable++
		} else if q.Matches(record) {
			page.Records, last = append(page.Records, *record), change.Key
		}
	}
	return page, nil
}

// Run drops records until ctx ends.
func (h History) Run(ctx context.Context) {
	var trimmed time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		_, quota := h.Backend.Usage()
		most := min(cmp.Or(quota, assumedQuota)/quotaPerRecord, maxRecords)
		count, err := h.Backend.Count(ctx, world.ClaimRecords)
		if err == nil && (count > most || time.Since(trimmed) > agePeriod) {
			// It leaves some room, because a look at every key is not worth one record.
			err = h.Backend.Trim(ctx, world.ClaimRecords, pool.RecordName(time.Now().Add(-maxAge)), int(most*9/10))
			trimmed = time.Now()
		}
		if err != nil {
			klog.V(2).InfoS("Cannot drop old records of claims", "reason", err)
		}
	}, countPeriod)
}
