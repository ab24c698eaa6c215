// Package devices gives kube-scheduler's DynamicResources plugin the state of the cluster's devices, and takes back the
// devices of a gang that did not start.
//
// kube-scheduler's own manager knows one state of the cluster. This one can leave out the devices of some pods, which
// is what it takes to choose victims or to keep room. An allocation goes through these states:
//
//	chosen    the plugin's Reserve has picked devices. They are only in memory, and go with Drop
//	written   the plugin's PreBind has put them in the claim, and reserved that for the pod
//	started   berth has committed the gang. The cluster takes the devices back when the pod ends
//
// Nothing but the claim records the second state. So one rule covers a refusal, a release and a crash alike: a claim
// that is reserved for a pod which waits, and is in no commit, is abandoned. Release frees it.
package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	resourceinformers "k8s.io/client-go/informers/resource/v1"
	resourcelisters "k8s.io/client-go/listers/resource/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/dynamic-resource-allocation/deviceclass/extendedresourcecache"
	"k8s.io/dynamic-resource-allocation/resourceslice/tracker"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/util/assumecache"
	"k8s.io/utils/ptr"
)

// Scope is the question that the plugin is being asked.
type Scope struct {
	// Pod is the one being placed, and Peers has the pods that are placed together with it, and itself.
	Pod   types.UID
	Peers sets.Set[types.UID]
	// Holds says whether a pod's written allocations count, and Keeps whether its chosen ones do.
	Holds, Keeps func(pod types.UID) bool
}

// Manager is the plugin's source of claims, slices and classes.
type Manager struct {
	claims   *assumecache.AssumeCache
	slices   *tracker.Tracker
	classes  resourcelisters.DeviceClassLister
	extended *extendedresourcecache.ExtendedResourceCache

	// mu is for PreBind, which runs beside the scheduler's loop.
	mu    sync.RWMutex
	scope Scope
	// chosen is by the claim's UID.
	chosen map[types.UID]choice
	byPod  map[types.UID][]types.UID
}

type choice struct {
	pod   types.UID
	claim *resourcev1.ResourceClaim
}

var _ fwk.SharedDRAManager = (*Manager)(nil)

// NewManager works whether or not its informers run, so a cluster need not serve their APIs. Taint rules are apart from
// the rest because they came to Kubernetes later.
func NewManager(
	ctx context.Context, informers resourceinformers.Interface, taintRules resourceinformers.Interface,
) (*Manager, error) {
	logger := klog.FromContext(ctx)
	m := &Manager{
		claims:  assumecache.NewAssumeCache(logger, informers.ResourceClaims().Informer(), "ResourceClaim", "", nil),
		classes: informers.DeviceClasses().Lister(), extended: extendedresourcecache.NewExtendedResourceCache(logger),
		chosen: map[types.UID]choice{}, byPod: map[types.UID][]types.UID{},
	}
	_, err := informers.DeviceClasses().Informer().AddEventHandler(m.extended)
	if err != nil {
		return nil, err
	}
	m.slices, err = tracker.StartTracker(ctx, tracker.Options{
		EnableDeviceTaintRules: true, EnableConsumableCapacity: true,
		SliceInformer: informers.ResourceSlices(), TaintInformer: taintRules.DeviceTaintRules(),
	})
	return m, err
}

// OnChange calls a handler after a change to a claim, a slice or a class has taken effect.
func (m *Manager) OnChange(handler cache.ResourceEventHandler) error {
	m.claims.AddEventHandler(handler)
	m.extended.AddEventHandler(handler)
	_, err := m.slices.AddEventHandler(handler)
	return err
}

// Ask sets the scope of the plugin's next calls.
func (m *Manager) Ask(scope Scope) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scope = scope
}

// Drop forgets the devices that were chosen for a pod.
func (m *Manager) Drop(pod types.UID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, claim := range m.byPod[pod] {
		delete(m.chosen, claim)
	}
	delete(m.byPod, pod)
}

// ResourceClaims is for the plugin.
func (m *Manager) ResourceClaims() fwk.ResourceClaimTracker { return claimTracker{m} }

// ResourceSlices is for the plugin.
func (m *Manager) ResourceSlices() fwk.ResourceSliceLister { return sliceLister{m.slices} }

// DeviceClasses is for the plugin.
func (m *Manager) DeviceClasses() fwk.DeviceClassLister { return classLister{m.classes} }

// DeviceClassResolver says which class stands in for an extended resource.
func (m *Manager) DeviceClassResolver() fwk.DeviceClassResolver { return m.extended }

type sliceLister struct{ *tracker.Tracker }

func (l sliceLister) ListWithDeviceTaintRules() ([]*resourcev1.ResourceSlice, error) {
	return l.ListPatchedResourceSlices()
}

type classLister struct {
	resourcelisters.DeviceClassLister
}

func (l classLister) List() ([]*resourcev1.DeviceClass, error) {
	return l.DeviceClassLister.List(labels.Everything())
}

func (m *Manager) written() (claims []*resourcev1.ResourceClaim) {
	for _, object := range m.claims.List(nil) {
		if claim, ok := object.(*resourcev1.ResourceClaim); ok {
			claims = append(claims, claim)
		}
	}
	return claims
}

type claimTracker struct{ *Manager }

func (t claimTracker) List() ([]*resourcev1.ResourceClaim, error) { return t.written(), nil }

// Get shows a claim as allocated to the peers of the pod that it was chosen for, so that they can share it.
func (t claimTracker) Get(namespace, name string) (*resourcev1.ResourceClaim, error) {
	object, err := t.claims.Get(namespace + "/" + name)
	claim, ok := object.(*resourcev1.ResourceClaim)
	if !ok {
		return nil, fmt.Errorf("resourceclaim %q: %w", name, err)
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	if c, ok := t.chosen[claim.UID]; ok && claim.Status.Allocation == nil && t.scope.Peers.Has(c.pod) {
		return c.claim, nil
	}
	return claim, nil
}

// GetPendingAllocation makes a pod wait for a claim that was chosen for another gang.
func (t claimTracker) GetPendingAllocation(claim types.UID) *resourcev1.AllocationResult {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if c, ok := t.chosen[claim]; ok {
		return c.claim.Status.Allocation
	}
	return nil
}

func (t claimTracker) SignalClaimPendingAllocation(uid types.UID, claim *resourcev1.ResourceClaim) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.chosen[uid] = choice{t.scope.Pod, claim}
	t.byPod[t.scope.Pod] = append(t.byPod[t.scope.Pod], uid)
	return nil
}

// MaybeRemoveClaimPendingAllocation leaves the choice until Drop, since the rest of the gang may not be written yet.
func (claimTracker) MaybeRemoveClaimPendingAllocation(types.UID, bool) bool { return false }

// AssumeClaimAfterAPICall does not wait for a new claim to be seen. The choice stands in for it until the commit's end.
func (t claimTracker) AssumeClaimAfterAPICall(claim *resourcev1.ResourceClaim) error {
	if err := t.claims.Assume(claim); !errors.Is(err, assumecache.ErrNotFound) {
		return err
	}
	return nil
}

func (t claimTracker) AssumedClaimRestore(namespace, name string) {
	t.claims.Restore(namespace + "/" + name)
}

func (t claimTracker) ListAllAllocatedDevices() (sets.Set[structured.DeviceID], error) {
	state, err := t.GatherAllocatedState()
	return state.AllocatedDevices, err
}

func (t claimTracker) GatherAllocatedState() (*structured.AllocatedState, error) {
	state := &structured.AllocatedState{
		AllocatedDevices: sets.New[structured.DeviceID](), AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity: structured.NewConsumedCapacityCollection(),
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, claim := range t.written() {
		if _, chosen := t.chosen[claim.UID]; !chosen && claim.Status.Allocation != nil && t.held(claim) {
			count(state, claim.Status.Allocation)
		}
	}
	for _, c := range t.chosen {
		if t.scope.Keeps(c.pod) {
			count(state, c.claim.Status.Allocation)
		}
	}
	return state, nil
}

// held is also true of an allocation that is not for pods, which nothing will take back.
func (m *Manager) held(claim *resourcev1.ResourceClaim) bool {
	return len(claim.Status.ReservedFor) == 0 ||
		slices.ContainsFunc(claim.Status.ReservedFor, func(c resourcev1.ResourceClaimConsumerReference) bool {
			return !isPod(c) || m.scope.Holds(c.UID)
		})
}

func isPod(c resourcev1.ResourceClaimConsumerReference) bool {
	return c.APIGroup == "" && c.Resource == "pods"
}

func count(state *structured.AllocatedState, allocation *resourcev1.AllocationResult) {
	for _, result := range allocation.Devices.Results {
		id := structured.MakeDeviceID(result.Driver, result.Pool, result.Device)
		switch {
		case ptr.Deref(result.AdminAccess, false):
		case result.ShareID == nil:
			state.AllocatedDevices.Insert(id)
		default:
			state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, result.ShareID))
			state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, result.ConsumedCapacity))
		}
	}
}
