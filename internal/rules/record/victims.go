package record

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// SetVictims gives a record, which is the caller's own copy, its victims. It names only those of its own namespace.
func SetVictims(tx *world.Tx, record *api.Pod, victims []api.Victim) {
	status, key := record.Status.ClusterPod, world.EvictionsKey(record)
	foreign := &world.Evictions{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Record: record.UID,
	}
	for _, victim := range victims {
		if victim.Namespace == record.Namespace {
			status.Victims = append(status.Victims, victim)
		} else {
			foreign.Victims = append(foreign.Victims, victim)
		}
	}
	if foreign.Victims != nil {
		status.OtherVictims = int32(len(foreign.Victims))
		tx.Put(foreign)
	}
}

// Victims lists all those of an undelivered record.
func Victims(w *world.World, record *api.Pod) []api.Victim {
	victims := record.Status.ClusterPod.Victims
	foreign := world.Get[*world.Evictions](w, world.EvictionsKey(record))
	if foreign != nil && foreign.Record == record.UID {
		return slices.Concat(victims, foreign.Victims)
	}
	return victims
}

// IsVictim reports whether a binding that is still under way has a cluster pod for its victim.
func IsVictim(w *world.World, pod types.UID) bool {
	x := gangs.In(w)
	for foreign := range x.foreignVictims[pod] {
		if underWay(w, foreign) {
			return true
		}
	}
	return x.victims[pod] > 0
}

func underWay(w *world.World, foreign *world.Evictions) bool {
	record := w.Record(types.UID(foreign.Name))
	return record != nil && record.UID == foreign.Record && Undelivered(record)
}

// ForgetVictims deletes the evictions under a key, once their record is no longer under way.
func ForgetVictims(tx *world.Tx, key world.Key) {
	if foreign := world.Read[*world.Evictions](tx, key); foreign != nil && !underWay(tx.World, foreign) {
		tx.Delete(foreign)
	}
}
