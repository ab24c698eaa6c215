package fit

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// volumesOf gives a verdict's causes, or else its static and its dynamic bindings.
func volumesOf(v Verdict) string {
	if v.Causes != nil {
		return fmt.Sprint(typesOf(v.Causes))
	}
	return fmt.Sprint(v.Static, v.Dynamic)
}

func TestVolumeRules(t *testing.T) {
	type (
		claim = VolumeClaim
		pv    = corev1.PersistentVolume
	)
	one := func(edits ...func(*claim)) []claim { return []claim{aVolumeClaim("c", "2Gi", edits...)} }
	only := func(edits ...func(*pv)) []*pv { return []*pv{aVolume("v", "2Gi", "n", edits...)} }
	promisedTo := func(name string) func(*pv) {
		return func(v *pv) { v.Spec.ClaimRef = &corev1.ObjectReference{Namespace: ns, Name: name} }
	}
	allowing := func(zone string) func(*claim) {
		return func(c *claim) {
			c.Class.AllowedTopologies = []corev1.TopologySelectorTerm{
				{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: "zone", Values: []string{zone}}}},
			}
		}
	}
	orderedFor := func(node string) func(*claim) {
		return func(c *claim) { metav1.SetMetaDataAnnotation(&c.Claim.ObjectMeta, volume.AnnSelectedNode, node) }
	}
	ownedBy := func(pod string) func(*claim) {
		return func(c *claim) {
			c.Ephemeral, c.Claim.OwnerReferences = true, []metav1.OwnerReference{
				{UID: aClusterPod(pod, "").Pod.UID, Controller: new(true)},
			}
		}
	}
	near, far := aVolume("near", "2Gi", "n"), aVolume("far", "2Gi", "far")
	const (
		static   = "[{c v}] []"
		dynamic  = "[] [{c }]"
		nothing  = "[] []"
		none     = "[NoMemberAvailable]"
		unusable = "[ClaimUnusable]"
	)
	tests := map[string]struct {
		claims  []claim
		volumes []*pv
		want    string
	}{
		"bound within reach": {one(boundTo(near)), nil, nothing},
		"bound out of reach": {one(boundTo(far)), nil, "[ClaimHostMismatch]"},
		"missing":            {[]claim{{Name: "c"}}, nil, "[ClaimNotFound]"},
		"lost":               {one(boundTo(near), func(c *claim) { c.Claim.Status.Phase = corev1.ClaimLost }), nil, unusable},
		"its volume is gone": {one(boundTo(near), func(c *claim) { c.Volume = nil }), nil, unusable},
		"terminating":        {one(func(c *claim) { c.Claim.DeletionTimestamp = &metav1.Time{} }), only(), unusable},
		"ephemeral":          {one(ownedBy("a")), only(), static},
		"another's":          {one(ownedBy("b")), only(), unusable},
		"immediate": {
			one(func(c *claim) { c.Class.VolumeBindingMode = new(storagev1.VolumeBindingImmediate) }), only(),
			"[UnboundImmediateClaim]",
		},
		"no class":   {one(func(c *claim) { c.Class = nil }), only(), "[UnboundImmediateClaim]"},
		"half bound": {one(func(c *claim) { c.Claim.Spec.VolumeName = "v" }), only(), "[UnboundImmediateClaim]"},

		"the smallest that fits": {
			one(), []*pv{aVolume("a", "9Gi", "n"), aVolume("b", "1Gi", "n"), aVolume("v", "3Gi", "n"), far}, static,
		},
		"reached from everywhere": {one(), []*pv{aVolume("v", "2Gi", "")}, static},
		"reached from the zone":   {one(), only(reachedWhere("zone", corev1.NodeSelectorOpIn, "b", "a")), static},
		"reached by exclusion":    {one(), only(reachedWhere("zone", corev1.NodeSelectorOpNotIn, "b")), static},
		"excluded":                {one(), only(reachedWhere("zone", corev1.NodeSelectorOpNotIn, "a")), none},
		"another class":           {one(), only(func(v *pv) { v.Spec.StorageClassName = "tape" }), none},
		"another access mode":     {one(), only(func(v *pv) { v.Spec.AccessModes[0] = corev1.ReadOnlyMany }), none},
		"another volume mode": {
			one(), only(func(v *pv) { v.Spec.VolumeMode = new(corev1.PersistentVolumeBlock) }), none,
		},
		"not selected":              {one(func(c *claim) { c.Claim.Spec.Selector = selecting("speed=high") }), only(), none},
		"released":                  {one(), only(func(v *pv) { v.Status.Phase = corev1.VolumeReleased }), none},
		"promised to another claim": {one(), only(promisedTo("other")), none},
		"promised to this claim":    {one(), []*pv{near, aVolume("v", "9Gi", "n", promisedTo("c"))}, static},
		"promised, out of reach":    {one(), []*pv{near, aVolume("v", "2Gi", "far", promisedTo("c"))}, none},
		"one volume, two claims":    {[]claim{aVolumeClaim("c", "1Gi"), aVolumeClaim("d", "1Gi")}, only(), none},
		"the smaller claim first": {
			[]claim{aVolumeClaim("d", "2Gi"), aVolumeClaim("c", "1Gi")}, append(only(), aVolume("w", "3Gi", "n")),
			"[{c v} {d w}] []",
		},

		"provisioned":                 {one(withProvisioner), []*pv{far}, dynamic},
		"a free volume comes first":   {one(withProvisioner), only(), static},
		"within the topology":         {one(withProvisioner, allowing("a")), nil, dynamic},
		"outside the topology":        {one(withProvisioner, allowing("b")), nil, none},
		"being provisioned here":      {one(withProvisioner, orderedFor("n")), only(), dynamic},
		"being provisioned elsewhere": {one(withProvisioner, orderedFor("far")), only(), none},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, aNode("n", "", func(h *api.Host) { h.Labels["zone"] = "a" }))
			s.addVolumes(test.volumes...)
			expect(t, volumesOf(s.bind(aClusterRequest(aClusterPod("a", "", mounting(test.claims...)), "n"))), test.want)
		})
	}
}

func claiming(pod, claim, host string, edits ...func(*VolumeClaim)) Request {
	return aClusterRequest(aClusterPod(pod, "", mounting(aVolumeClaim(claim, "1Gi", edits...))), host)
}

func TestHowLongAReservationHolds(t *testing.T) {
	const held, free = "[NoMemberAvailable]", "[{d v}] []"
	substitute := func(tx *Tx, r *api.Pod) { Substitute(tx, r, map[string]string{"c": "other"}) }
	for name, test := range map[string]struct {
		steps recordSteps
		want  string
	}{
		"committed":   {nil, held},
		"withdrawn":   {recordSteps{withdrawStep}, held},
		"delivered":   {recordSteps{deliverStep}, held},
		"released":    {recordSteps{releaseStep}, free},
		"forgotten":   {recordSteps{forgetStep}, free},
		"substituted": {recordSteps{substitute, deliverStep}, free},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, aNode("n", ""))
			s.addVolumes(aVolume("v", "1Gi", "n"))
			s.step(s.bind(claiming("a", "c", "n")).Pod, test.steps...)
			expect(t, volumesOf(s.bind(claiming("b", "d", "n"))), test.want)
		})
	}
}

func TestAGangReservesAllOrNone(t *testing.T) {
	s := newScene(t, aNode("n", ""))
	s.addVolumes(aVolume("v", "1Gi", "n"))
	gang := Set{Atomic: true, Requests: []Request{claiming("a", "c", "n"), claiming("b", "d", "n")}}
	expect(t, volumesOf(s.bindSet(gang)[1]), "[NoMemberAvailable]")
	expect(t, s.edited, 0)
	s.addVolumes(aVolume("w", "1Gi", "n"))
	verdicts := s.bindSet(gang)
	expect(t, volumesOf(verdicts[0])+" "+volumesOf(verdicts[1]), "[{c v}] [] [{d w}] []")
}

func TestPodsThatShareAClaim(t *testing.T) {
	s := newScene(t, aNode("n", ""), aNode("far", ""))
	s.bind(claiming("a", "made", "n", withProvisioner))
	s.addVolumes(aVolume("v", "1Gi", "n"), aVolume("w", "1Gi", "n"), aVolume("far", "1Gi", "far"))
	s.bind(claiming("b", "found", "n"))
	expect(t, volumesOf(s.bind(claiming("c", "made", "far", withProvisioner))), "[NoMemberAvailable]")
	expect(t, volumesOf(s.bind(claiming("c", "made", "n", withProvisioner))), "[] [{made }]")
	expect(t, volumesOf(s.bind(claiming("d", "found", "far"))), "[NoMemberAvailable]")
	expect(t, volumesOf(s.bind(claiming("d", "found", "n"))), "[{found v}] []")
}

func TestReadWriteOncePodAdmitsOneLivePod(t *testing.T) {
	s := newScene(t, aNode("n", ""))
	bind := func(pod string) Verdict {
		return s.bind(claiming(pod, "c", "n", boundTo(aVolume("v", "1Gi", "n")), func(c *VolumeClaim) {
			c.Claim.Spec.AccessModes[0] = corev1.ReadWriteOncePod
		}))
	}
	s.world.SetFootprint("around", &Footprint{Host: "n", Namespace: ns, VolumeClaims: []string{"c"}})
	expect(t, volumesOf(bind("a")), "[ClaimInUse]")
	s.world.SetFootprint("around", nil)
	first := bind("a").Pod
	expect(t, volumesOf(bind("b")), "[ClaimInUse]")
	s.step(first, deliverStep, followStep(api.PodSucceeded))
	expect(t, bind("b").Result, api.ResultBound)
}

// volumeField is a world in which each node has ten local volumes, and a pod that needs one.
type volumeField struct {
	world    *World
	requests []Request
	next     int
}

func newVolumeField(nodes int) *volumeField {
	f := &volumeField{world: NewWorld()}
	for i := range nodes {
		name := fmt.Sprint("node-", i)
		f.world.Set(HostKey(name), aNode(name, ""))
		for j := range 10 {
			pv := aVolume(fmt.Sprint(name, "-", j), fmt.Sprint(j+1, "Gi"), name)
			f.world.SetVolume(pv.Name, pv)
		}
		f.requests = append(f.requests, claiming("pod-"+name, "claim-"+name, name))
	}
	return f
}

// decide times a decision on each of the next nodes in turn, and takes it back.
func (f *volumeField) decide(b *testing.B, decisions int) time.Duration {
	start := time.Now()
	for range decisions {
		f.next = (f.next + 1) % len(f.requests)
		tx := f.world.Begin(start)
		if verdict := Bind(tx, Set{Requests: f.requests[f.next : f.next+1]})[0]; len(verdict.Static) != 1 {
			b.Fatalf("no volume was reserved: %+v", verdict)
		}
		tx.Rollback()
	}
	return time.Since(start)
}

// BenchmarkVolumeDecision compares 10,000 local volumes on 1,000 nodes with 1,000 on 100.
// The two take turns, so that other load on the machine falls on both alike.
func BenchmarkVolumeDecision(b *testing.B) {
	const turn = 20
	small, large := newVolumeField(100), newVolumeField(1000)
	var inSmall, inLarge time.Duration
	for b.Loop() {
		inSmall += small.decide(b, turn)
		inLarge += large.decide(b, turn)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(inSmall)/float64(b.N*turn), "ns/decision-of-1000")
	b.ReportMetric(float64(inLarge)/float64(b.N*turn), "ns/decision-of-10000")
	b.ReportMetric(float64(inLarge)/float64(inSmall), "ratio")
}
