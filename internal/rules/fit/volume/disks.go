package volume

import (
	"slices"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// diskUse is one way of having an inline disk on one host.
type diskUse struct {
	host string
	api.InlineDisk
}

// diskCauses gives the first conflict, since an RBD image has one for each of its monitors.
func (c *catalogue) diskCauses(own []api.InlineDisk, host *api.Host) []world.Cause {
	users := func(id string, shared bool) int {
		return c.disks[diskUse{host.Name, api.InlineDisk{ID: id, Shared: shared}}]
	}
	i := slices.IndexFunc(own, func(d api.InlineDisk) bool {
		return users(d.ID, false) > 0 || !d.Shared && users(d.ID, true) > 0
	})
	if i < 0 {
		return nil
	}
	return world.Because(api.CauseDiskConflict, "another pod on host %q has the disk %s", host.Name, own[i].ID)
}
