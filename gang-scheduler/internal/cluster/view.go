// Package cluster is the scheduler's view of the nodes, the pods and the gangs. Each change updates only what it
// touches.
//
// The scheduler asks whether a gang fits now, whether it would if no room were kept for others, whether waiting could
// make room, and whether it could ever fit. The view keeps a Layer for each of those questions. One goroutine owns it.
package cluster

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/client/podgroup"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// View is the cluster as the watches show it, and the commits that they may not show yet.
type View struct {
	// Actual has every pod that is bound, committed or nominated.
	Actual *Layer
	// Open has those, and during a pass the pods for which room is kept. What it leaves free, any gang may take.
	Open *Layer
	// Lasting has the pods that will not end by themselves, and those for which room is kept.
	Lasting *Layer
	// Empty has no pods.
	Empty *Layer

	schedulers sets.Set[string]
	now        time.Time

	pods map[types.UID]*Pod
	// records is by the UID of the cluster's pod, and victims counts those that name a pod as theirs.
	records map[types.UID]*api.Pod
	victims map[types.UID]int
	// assumed has the node of each pod whose commit is not yet seen, and "" for a victim of such a commit.
	assumed map[types.UID]string

	gangs map[podgroup.ID]sets.Set[types.UID]
	// unsettled has the gangs that changed since they were last found whole.
	unsettled   sets.Set[podgroup.ID]
	terminating sets.Set[types.UID]
	// nominated has the pods that other schedulers have nominated for a node.
	nominated sets.Set[types.UID]
	// evictable counts the pods that could be victims, by priority.
	evictable map[int32]int
	images    map[string]*fwk.ImageStateSummary
}

// NewView is an empty view, in which the pods of some scheduler names form gangs.
func NewView(schedulers ...string) *View {
	return &View{
		Actual: newLayer(), Open: newLayer(), Lasting: newLayer(), Empty: newLayer(), schedulers: sets.New(schedulers...),
		pods: map[types.UID]*Pod{}, records: map[types.UID]*api.Pod{}, victims: map[types.UID]int{},
		assumed: map[types.UID]string{}, gangs: map[podgroup.ID]sets.Set[types.UID]{}, unsettled: sets.New[podgroup.ID](),
		nominated:   sets.New[types.UID](),
		terminating: sets.New[types.UID](), evictable: map[int32]int{}, images: map[string]*fwk.ImageStateSummary{},
	}
}

// SetNode takes nil for a node that has gone.
func (v *View) SetNode(name string, node *corev1.Node) {
	if old := v.Empty.Node(name); old != nil {
		for image, state := range old.GetImageStates() {
			if state.NumNodes--; state.NumNodes == 0 {
				delete(v.images, image)
			}
		}
	}
	images := map[string]*fwk.ImageStateSummary{}
	for _, image := range cmp.Or(node, &corev1.Node{}).Status.Images {
		for _, imageName := range image.Names {
			if images[imageName] == nil {
				state := cmp.Or(v.images[imageName], &fwk.ImageStateSummary{Size: image.SizeBytes})
				state.NumNodes++
				images[imageName], v.images[imageName] = state, state
			}
		}
	}
	for _, l := range []*Layer{v.Actual, v.Open, v.Lasting, v.Empty} {
		l.setNode(name, node, images)
	}
}

// SetPod takes nil for a pod that has gone.
func (v *View) SetPod(uid types.UID, pod *corev1.Pod) {
	if old := v.pods[uid]; old != nil {
		v.remove(old)
	}
	if pod != nil {
		v.add(v.describe(pod))
	}
}

// SetBerthPod takes nil for the old state of a new pod, and for the new state of one that has gone.
func (v *View) SetBerthPod(old, pod *api.Pod) {
	v.accountBerthPod(old, -1)
	v.accountBerthPod(pod, 1)
}

func (v *View) accountBerthPod(pod *api.Pod, times int) {
	if pod == nil {
		return
	}
	of := pod.Status.ClusterPod
	if of == nil {
		if v.SetPod(pod.UID, nil); times > 0 && podgroup.Live(pod) {
			v.SetPod(pod.UID, standInFor(pod))
		}
		return
	}
	switch known := v.records[of.UID]; {
	case times > 0:
		v.records[of.UID] = pod
	case known != nil && known.UID == pod.UID:
		delete(v.records, of.UID)
	}
	if podgroup.Live(pod) {
		if times > 0 && v.assumed[of.UID] != "" {
			delete(v.assumed, of.UID)
		}
		for _, victim := range of.Victims {
			if v.victims[victim.UID] += times; v.victims[victim.UID] == 0 {
				delete(v.victims, victim.UID)
			}
			v.Refresh(victim.UID)
		}
	}
	v.Refresh(of.UID)
}

// standInFor makes one of berth's own pods take room. Like a static pod, it stays and cannot be evicted.
func standInFor(pod *api.Pod) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: pod.Name, UID: pod.UID, Annotations: map[string]string{corev1.MirrorPodAnnotationKey: ""},
		},
		Spec: corev1.PodSpec{
			NodeName:   pod.Spec.Host,
			Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: pod.Spec.Requests}}},
		},
	}
}

// Assume counts a pod on a node until its record is seen, or until Forget.
func (v *View) Assume(uid types.UID, node string) {
	v.assumed[uid] = node
	v.Refresh(uid)
}

// AssumeVictim counts a pod as leaving until Forget.
func (v *View) AssumeVictim(uid types.UID) { v.Assume(uid, "") }

// Forget ends an assumption.
func (v *View) Forget(uid types.UID) {
	if _, ok := v.assumed[uid]; ok {
		delete(v.assumed, uid)
		v.Refresh(uid)
	}
}

// Advance sets the time, by which terminating pods overstay.
func (v *View) Advance(now time.Time) {
	v.now = now
	for _, uid := range v.terminating.UnsortedList() {
		if p := v.pods[uid]; p.Leaving && v.overstayed(p.Pod) {
			v.Refresh(uid)
		}
	}
}

// Refresh puts a pod into the layers to which it belongs, and takes it out of the others.
func (v *View) Refresh(uid types.UID) {
	if p := v.pods[uid]; p != nil {
		v.SetPod(uid, p.Pod)
	}
}

func (v *View) add(p *Pod) {
	v.pods[p.UID] = p
	v.account(p, 1)
	if p.Ours {
		if v.gangs[p.Gang] == nil {
			v.gangs[p.Gang] = sets.New[types.UID]()
		}
		v.gangs[p.Gang].Insert(p.UID)
	}
	at := Placement{p.Info, p.Node}
	if p.Node == "" && !p.Ours && p.DeletionTimestamp == nil {
		at.Node = p.Status.NominatedNodeName
	}
	if at.Node == "" || p.Ended() {
		return
	}
	if p.Node == "" {
		v.nominated.Insert(p.UID)
	}
	v.Actual.Add(at)
	v.Open.Add(at)
	if p.lasts() {
		v.Lasting.Add(at)
	}
	if p.DeletionTimestamp != nil {
		v.terminating.Insert(p.UID)
	}
}

func (v *View) remove(p *Pod) {
	delete(v.pods, p.UID)
	v.account(p, -1)
	v.terminating.Delete(p.UID)
	v.nominated.Delete(p.UID)
	if p.Ours && v.gangs[p.Gang].Delete(p.UID).Len() == 0 {
		delete(v.gangs, p.Gang)
	}
	for _, l := range []*Layer{v.Actual, v.Open, v.Lasting} {
		l.Remove(p.UID)
	}
}

func (v *View) account(p *Pod, times int) {
	if p.Ours {
		v.unsettled.Insert(p.Gang)
	}
	if p.Evictable() {
		if v.evictable[p.Priority()] += times; v.evictable[p.Priority()] == 0 {
			delete(v.evictable, p.Priority())
		}
	}
}

// Pod gives nil for one that is not known.
func (v *View) Pod(uid types.UID) *Pod { return v.pods[uid] }

// Pods has every pod of the cluster, in no order.
func (v *View) Pods() iter.Seq[*Pod] { return maps.Values(v.pods) }

// HasVictimsBelow reports whether any pod of a lower priority could be evicted.
func (v *View) HasVictimsBelow(priority int32) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(v.evictable)), func(p int32) bool { return p < priority })
}

// Gang is a gang as it is now, without its victims.
func (v *View) Gang(id podgroup.ID) *podgroup.Gang {
	var members []*podgroup.Member
	for uid := range v.gangs[id] {
		if p := v.pods[uid]; !p.Leaving {
			members = append(members, p.Member)
		}
	}
	return podgroup.NewGang(id, members)
}

// Unsettled has the gangs that have changed since Settle was last called for them.
func (v *View) Unsettled() []podgroup.ID { return v.unsettled.UnsortedList() }

// Settle says that a gang needs nothing until it changes.
func (v *View) Settle(id podgroup.ID) { v.unsettled.Delete(id) }

// Unsettle says that the object which describes a gang has changed.
func (v *View) Unsettle(id podgroup.ID) {
	if v.gangs[id] != nil {
		v.unsettled.Insert(id)
	}
}

// NomineesBelow lists the nominated pods that keep no room from a pod of some priority.
func (v *View) NomineesBelow(priority int32) []types.UID {
	return slices.DeleteFunc(v.nominated.UnsortedList(), func(uid types.UID) bool {
		return v.pods[uid].Priority() >= priority
	})
}

// Without takes pods out of Actual and Open, until the result is called.
func (v *View) Without(uids []types.UID) (restore func()) {
	var actual, open []Placement
	for _, uid := range uids {
		if p, ok := v.Actual.Remove(uid); ok {
			actual = append(actual, p)
		}
		if p, ok := v.Open.Remove(uid); ok {
			open = append(open, p)
		}
	}
	return func() {
		for _, p := range actual {
			v.Actual.Add(p)
		}
		for _, p := range open {
			v.Open.Add(p)
		}
	}
}
