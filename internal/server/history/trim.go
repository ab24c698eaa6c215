package history

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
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

// Run drops records until ctx ends.
func (h History) Run(ctx context.Context) {
	var trimmed time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		_, quota := h.Backend.Usage()
		most := min(cmp.Or(quota, assumedQuota)/quotaPerRecord, maxRecords)
		count, err := h.Backend.Count(ctx, world.ClaimRecords)
		if err == nil && (count > most || time.Since(trimmed) > agePeriod) {
			err = h.Backend.Trim(ctx, world.ClaimRecords, func(keys []storage.Key) []bool {
				// It leaves some room, because a look at every key is not worth one record.
				return surplus(keys, pool.RecordName(time.Now().Add(-maxAge)), int(most*9/10))
			})
			trimmed = time.Now()
		}
		if err != nil {
			klog.V(2).InfoS("Cannot drop old records of claims", "reason", err)
		}
	}, countPeriod)
}

// surplus marks the records from before oldest, and as many more as leaves no more than most. Namespaces take turns to
// keep their newest, and within each its pools do. So no namespace can push out a quieter one's.
func surplus(keys []storage.Key, oldest string, most int) []bool {
	var kept []int
	for i, key := range keys {
		if key.Name >= oldest {
			kept = append(kept, i)
		}
	}
	slices.SortFunc(kept, func(a, b int) int { return strings.Compare(keys[b].Name, keys[a].Name) })
	takeTurns := func(groupOf func(storage.Key) string) {
		turns, taken := make([]int, len(keys)), map[string]int{}
		for _, i := range kept {
			group := groupOf(keys[i])
			taken[group]++
			turns[i] = taken[group]
		}
		slices.SortStableFunc(kept, func(a, b int) int { return turns[a] - turns[b] })
	}
	takeTurns(func(key storage.Key) string { return pool.RecordNamespace(key.Name) + "/" + key.Namespace })
	takeTurns(func(key storage.Key) string { return pool.RecordNamespace(key.Name) })
	goes := slices.Repeat([]bool{true}, len(keys))
	for _, i := range kept[:min(most, len(kept))] {
		goes[i] = false
	}
	return goes
}
