package host

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/uuid"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Mirrors reports whether a host is as its Node says. The node is in the form of a Host, with
// its name, labels, spec, status.nodeUID and status.features. Either may be nil.
func Mirrors(host, node *api.Host) bool {
	if node == nil {
		return host == nil || host.Status.NodeUID == ""
	}
	return host != nil && host.Status.NodeUID == node.Status.NodeUID &&
		slices.Equal(host.Status.Features, node.Status.Features) &&
		maps.Equal(host.Labels, node.Labels) && equality.Semantic.DeepEqual(host.Spec, node.Spec)
}

// MirrorNode makes a host as its Node says, or deletes it if node is nil. An ordinary host of that name is taken over.
//
// before is the host as it was before the Node was read. If the host has changed since then, another replica may
// have written a later state of the Node, so MirrorNode does nothing and returns false.
func MirrorNode(tx *world.Tx, name string, before, node *api.Host) bool {
	host := tx.Host(name)
	switch {
	case Mirrors(host, node):
		return true
	case (host == nil) != (before == nil) ||
		host != nil && (host.UID != before.UID || host.Generation != before.Generation):
		return false
	case node == nil:
		tx.Delete(host)
		return true
	}
	next := *node
	next.UID, next.CreationTimestamp, next.Generation = uuid.NewUUID(), *tx.Stamp(), 1
	if host != nil {
		next.UID, next.CreationTimestamp, next.Generation = host.UID, host.CreationTimestamp, host.Generation+1
	}
	next.Status.Allocated = Allocated(tx.World, name)
	tx.Put(&next)
	return true
}
