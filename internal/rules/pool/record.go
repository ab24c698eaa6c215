package pool

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// These keep a record under 3 KiB, so that a bound on their number is one on their size.
const (
	recordMapBytes  = 512
	recordTextBytes = 200
)

// RecordName sorts by time. Records are stored under their pool and that, followed by a dot, their namespace and more.
func RecordName(ended time.Time) string { return fmt.Sprintf("%017d", max(0, ended.UnixMicro())) }

// RecordNamespace is the claim's, from the name under which its record is stored.
func RecordNamespace(name string) string {
	_, rest, _ := strings.Cut(name, ".")
	namespace, _, _ := strings.Cut(rest, ".")
	return namespace
}

// record writes the history of a claim that is ending. member is nil unless it still holds one.
func record(tx *world.Tx, claim *api.Claim, member *api.Member, ending api.ClaimEnding) {
	annotations := maps.Clone(world.Merged(claim.Spec.MemberAnnotations, claim.Annotations))
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return key == corev1.LastAppliedConfigAnnotation || strings.HasPrefix(key, "client.berth.dev/")
	})
	r := &api.ClaimRecord{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID, CreationTimestamp: claim.CreationTimestamp,
			Annotations: clipMap(annotations),
		},
		Spec: api.ClaimRecordSpec{
			Pool: claim.Spec.Pool, User: clipText(claim.Status.RequestedBy), Member: claim.Status.Member,
			BoundTime: claim.Status.BoundTime, EndTime: *tx.MicroStamp(), Ending: ending,
		},
	}
	labels := claim.Spec.WantedLabels()
	if named := world.Get[*api.Member](tx.World, world.MemberKey(claim.Spec.Member)); named != nil &&
		named.Spec.Pool == claim.Spec.Pool {
		labels = named.Labels
	}
	if member != nil {
		labels, r.Spec.Report = member.Labels, clipText(member.Status.Report)
	}
	r.Spec.Labels = clipMap(labels)
	name := RecordName(tx.Now) + "." + claim.Namespace + "." + string(claim.UID)
	tx.Append(world.Key{Resource: world.ClaimRecords, Namespace: claim.Spec.Pool, Name: name}, r)
}

// endingOf is for a claim that is deleted or overdue.
func endingOf(tx *world.Tx, claim *api.Claim) api.ClaimEnding {
	if claim.Status.BoundTime == nil {
		return api.EndingGaveUp
	}
	// A holder that needs time to stop is told to do so that long before the end, or halfway.
	if end := lifetimeEnd(tx, claim, tx.Pool(claim.Spec.Pool)); end != nil {
		if end.Sub(tx.Now) <= min(gracePeriod(claim), end.Sub(claim.Status.BoundTime.Time)/2) {
			return api.EndingOverran
		}
	}
	if claim.DeletionTimestamp != nil {
		return api.EndingReleased
	}
	return api.EndingLeaseExpired
}

// clipMap keeps the shortest entries.
func clipMap(entries map[string]string) (kept map[string]string) {
	size := func(key string) int { return len(key) + len(entries[key]) }
	room := recordMapBytes
	for _, key := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(entries))),
		func(a, b string) int { return size(a) - size(b) }) {
		if size(key) > room {
			break
		}
		encoded, _ := json.Marshal([]string{key, entries[key]}) // Strings always encode.
		if room -= len(encoded); room < 0 {
			break
		}
		if kept == nil {
			kept = map[string]string{}
		}
		kept[key] = entries[key]
	}
	return kept
}

func clipText(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), recordTextBytes)], "")
}
