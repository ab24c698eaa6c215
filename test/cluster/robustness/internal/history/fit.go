package history

import (
	"slices"
	"strings"
)

// checkFit judges a pod at the revision at which it lands. Nothing else can break a constraint, because no node
// shrinks and no label changes.
//
// berth promises less for two kinds of pod. One that is created on its node gets only the kubelet's checks, and none
// if that node does not exist yet. Such a pod counts only against those that were created after it had landed.
func (r *Replay) checkFit(pod *Pod) {
	l := r.life(pod.UID)
	if pod.Finished || r.lastSeen[pod.Node] == nil || l.early {
		return
	}
	others := func(unchecked func(*life) bool) []*Pod {
		return Where(r.Pods, func(other *Pod) bool {
			o := r.life(other.UID)
			return other != pod && other.Live() && (!unchecked(o) || o.landed <= pod.Sent)
		})
	}
	beside := slices.DeleteFunc(others(func(o *life) bool { return o.early }), func(other *Pod) bool {
		return other.Node != pod.Node
	})
	r.checkRoom(pod, beside)
	r.checkPorts(pod, beside)
	if !l.pinned {
		r.checkAttachments(pod, beside)
		r.checkAntiAffinity(pod, others(func(o *life) bool { return o.pinned }))
	}
}

func (r *Replay) checkRoom(pod *Pod, beside []*Pod) {
	node, used := r.lastSeen[pod.Node], UsageOf(beside)
	if used.CPU+pod.CPU > node.CPU || used.Pods+1 > node.Pods {
		r.fail(ErrOverfilled, "revision %d: %s brings %dm to %s, of whose %dm and %d pods %s take %+v", r.Revision,
			pod.Name, pod.CPU, pod.Node, node.CPU, node.Pods, names(beside), used)
	}
}

func (r *Replay) checkPorts(pod *Pod, beside []*Pod) {
	for _, other := range beside {
		if overlap(pod.Ports, other.Ports) {
			r.fail(ErrPortShared, "revision %d: %s and %s on %s", r.Revision, pod.Name, other.Name, pod.Node)
		}
	}
}

// checkAttachments leaves out pinned pods altogether. A pod may join a volume that is already beyond the limit.
func (r *Replay) checkAttachments(pod *Pod, beside []*Pod) {
	volumes := slices.Clone(pod.Volumes)
	for _, other := range beside {
		if !r.life(other.UID).pinned {
			volumes = append(volumes, other.Volumes...)
		}
	}
	slices.Sort(volumes)
	volumes = slices.Compact(volumes)
	if limit := r.AttachLimits[pod.Node]; limit != nil && len(volumes) > *limit {
		r.fail(ErrAttachLimit, "revision %d: with %s, %s has %v and takes %d", r.Revision, pod.Name, pod.Node, volumes,
			*limit)
	}
}

func (r *Replay) checkAntiAffinity(pod *Pod, others []*Pod) {
	for _, other := range others {
		if r.forbids(pod, other) || r.forbids(other, pod) {
			r.fail(ErrAntiAffinity, "revision %d: %s on %s, and %s on %s", r.Revision, pod.Name, pod.Node, other.Name,
				other.Node)
		}
	}
}

func (r *Replay) forbids(pod, other *Pod) bool {
	here, there := r.lastSeen[pod.Node], r.lastSeen[other.Node]
	return here != nil && there != nil && slices.ContainsFunc(pod.Avoids, func(term Term) bool {
		for key, value := range term.Labels {
			if other.Labels[key] != value {
				return false
			}
		}
		domain := here.Labels[term.TopologyKey]
		return domain != "" && domain == there.Labels[term.TopologyKey]
	})
}

func (r *Replay) checkDevices(name string, claim *Claim) {
	for otherName, other := range r.Claims {
		if otherName != name && overlap(claim.Devices, other.Devices) {
			r.fail(ErrDeviceShared, "revision %d: %s has %v, and %s has %v", r.Revision, name, claim.Devices, otherName,
				other.Devices)
		}
	}
}

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

func names(pods []*Pod) string {
	var all []string
	for _, pod := range pods {
		all = append(all, pod.Name)
	}
	return "[" + strings.Join(all, " ") + "]"
}
