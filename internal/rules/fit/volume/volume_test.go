package volume_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/record"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// volumesOf gives a verdict's causes, or else its static and its dynamic bindings.
func volumesOf(v fit.Verdict) string {
	if v.Causes != nil {
		return fmt.Sprint(TypesOf(v.Causes))
	}
	return fmt.Sprint(v.Static, v.Dynamic)
}

func TestVolumeRules(t *testing.T) {
	type (
		claim = constraint.VolumeClaim
		pv    = corev1.PersistentVolume
	)
	one := func(edits ...func(*claim)) []claim { return []claim{AVolumeClaim("c", "2Gi", edits...)} }
	only := func(edits ...func(*pv)) []*pv { return []*pv{AVolume("v", "2Gi", "n", edits...)} }
	promisedTo := func(name string) func(*pv) {
		return func(v *pv) { v.Spec.ClaimRef = &corev1.ObjectReference{Namespace: NS, Name: name} }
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
				{UID: AClusterPod(pod, "").Pod.UID, Controller: new(true)},
			}
		}
	}
	near, far := AVolume("near", "2Gi", "n"), AVolume("far", "2Gi", "far")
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
		"bound within reach": {one(BoundTo(near)), nil, nothing},
		"bound out of reach": {one(BoundTo(far)), nil, "[ClaimHostMismatch]"},
		"missing":            {[]claim{{Name: "c"}}, nil, "[ClaimNotFound]"},
		"lost":               {one(BoundTo(near), func(c *claim) { c.Claim.Status.Phase = corev1.ClaimLost }), nil, unusable},
		"its volume is gone": {one(BoundTo(near), func(c *claim) { c.Volume = nil }), nil, unusable},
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
			one(), []*pv{AVolume("a", "9Gi", "n"), AVolume("b", "1Gi", "n"), AVolume("v", "3Gi", "n"), far}, static,
		},
		"reached from everywhere": {one(), []*pv{AVolume("v", "2Gi", "")}, static},
		"reached from the zone":   {one(), only(ReachedWhere("zone", corev1.NodeSelectorOpIn, "b", "a")), static},
		"reached by exclusion":    {one(), only(ReachedWhere("zone", corev1.NodeSelectorOpNotIn, "b")), static},
		"excluded":                {one(), only(ReachedWhere("zone", corev1.NodeSelectorOpNotIn, "a")), none},
		"another class":           {one(), only(func(v *pv) { v.Spec.StorageClassName = "tape" }), none},
		"another access mode":     {one(), only(func(v *pv) { v.Spec.AccessModes[0] = corev1.ReadOnlyMany }), none},
		"another volume mode": {
			one(), only(func(v *pv) { v.Spec.VolumeMode = new(corev1.PersistentVolumeBlock) }), none,
		},
		"not selected":              {one(func(c *claim) { c.Claim.Spec.Selector = Selecting("speed=high") }), only(), none},
		"released":                  {one(), only(func(v *pv) { v.Status.Phase = corev1.VolumeReleased }), none},
		"promised to another claim": {one(), only(promisedTo("other")), none},
		"promised to this claim":    {one(), []*pv{near, AVolume("v", "9Gi", "n", promisedTo("c"))}, static},
		"promised, out of reach":    {one(), []*pv{near, AVolume("v", "2Gi", "far", promisedTo("c"))}, none},
		"one volume, two claims":    {[]claim{AVolumeClaim("c", "1Gi"), AVolumeClaim("d", "1Gi")}, only(), none},
		"the smaller claim first": {
			[]claim{AVolumeClaim("d", "2Gi"), AVolumeClaim("c", "1Gi")}, append(only(), AVolume("w", "3Gi", "n")),
			"[{c v} {d w}] []",
		},

		"provisioned":                 {one(WithProvisioner), []*pv{far}, dynamic},
		"a free volume comes first":   {one(WithProvisioner), only(), static},
		"within the topology":         {one(WithProvisioner, allowing("a")), nil, dynamic},
		"outside the topology":        {one(WithProvisioner, allowing("b")), nil, none},
		"being provisioned here":      {one(WithProvisioner, orderedFor("n")), only(), dynamic},
		"being provisioned elsewhere": {one(WithProvisioner, orderedFor("far")), only(), none},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, ANode("n", "", func(h *api.Host) { h.Labels["zone"] = "a" }))
			s.AddVolumes(test.volumes...)
			Expect(t, volumesOf(s.Bind(AClusterRequest(AClusterPod("a", "", Mounting(test.claims...)), "n"))), test.want)
		})
	}
}

func claiming(pod, claim, host string, edits ...func(*constraint.VolumeClaim)) fit.Request {
	return AClusterRequest(AClusterPod(pod, "", Mounting(AVolumeClaim(claim, "1Gi", edits...))), host)
}

func TestHowLongAReservationHolds(t *testing.T) {
	const held, free = "[NoMemberAvailable]", "[{d v}] []"
	substitute := func(tx *world.Tx, r *api.Pod) { record.Substitute(tx, r, map[string]string{"c": "other"}) }
	for name, test := range map[string]struct {
		steps RecordSteps
		want  string
	}{
		"committed":   {nil, held},
		"withdrawn":   {RecordSteps{WithdrawStep}, held},
		"delivered":   {RecordSteps{DeliverStep}, held},
		"released":    {RecordSteps{ReleaseStep}, free},
		"forgotten":   {RecordSteps{ForgetStep}, free},
		"substituted": {RecordSteps{substitute, DeliverStep}, free},
	} {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, ANode("n", ""))
			s.AddVolumes(AVolume("v", "1Gi", "n"))
			s.Step(s.Bind(claiming("a", "c", "n")).Pod, test.steps...)
			Expect(t, volumesOf(s.Bind(claiming("b", "d", "n"))), test.want)
		})
	}
}

func TestAGangReservesAllOrNone(t *testing.T) {
	s := NewScene(t, ANode("n", ""))
	s.AddVolumes(AVolume("v", "1Gi", "n"))
	gang := fit.Set{Atomic: true, Requests: []fit.Request{claiming("a", "c", "n"), claiming("b", "d", "n")}}
	Expect(t, volumesOf(s.BindSet(gang)[1]), "[NoMemberAvailable]")
	Expect(t, s.Edited, 0)
	s.AddVolumes(AVolume("w", "1Gi", "n"))
	verdicts := s.BindSet(gang)
	Expect(t, volumesOf(verdicts[0])+" "+volumesOf(verdicts[1]), "[{c v}] [] [{d w}] []")
}

func TestPodsThatShareAClaim(t *testing.T) {
	s := NewScene(t, ANode("n", ""), ANode("far", ""))
	s.Bind(claiming("a", "made", "n", WithProvisioner))
	s.AddVolumes(AVolume("v", "1Gi", "n"), AVolume("w", "1Gi", "n"), AVolume("far", "1Gi", "far"))
	s.Bind(claiming("b", "found", "n"))
	Expect(t, volumesOf(s.Bind(claiming("c", "made", "far", WithProvisioner))), "[NoMemberAvailable]")
	Expect(t, volumesOf(s.Bind(claiming("c", "made", "n", WithProvisioner))), "[] [{made }]")
	Expect(t, volumesOf(s.Bind(claiming("d", "found", "far"))), "[NoMemberAvailable]")
	Expect(t, volumesOf(s.Bind(claiming("d", "found", "n"))), "[{found v}] []")
}

func TestReadWriteOncePodAdmitsOneLivePod(t *testing.T) {
	s := NewScene(t, ANode("n", ""))
	bind := func(pod string) fit.Verdict {
		return s.Bind(claiming(pod, "c", "n", BoundTo(AVolume("v", "1Gi", "n")), func(c *constraint.VolumeClaim) {
			c.Claim.Spec.AccessModes[0] = corev1.ReadWriteOncePod
		}))
	}
	s.World.SeePod("around", &world.Holding{Source: world.Seen, Host: "n", Namespace: NS, VolumeClaims: []string{"c"}})
	Expect(t, volumesOf(bind("a")), "[ClaimInUse]")
	s.World.SeePod("around", nil)
	first := bind("a").Pod
	Expect(t, volumesOf(bind("b")), "[ClaimInUse]")
	s.Step(first, DeliverStep, FollowStep(api.PodSucceeded))
	Expect(t, bind("b").Result, api.ResultBound)
}

// volumeField is a world in which each node has ten local volumes, and a pod that needs one.
type volumeField struct {
	world    *world.World
	requests []fit.Request
	next     int
}

func newVolumeField(nodes int) *volumeField {
	f := &volumeField{world: world.New()}
	for i := range nodes {
		name := fmt.Sprint("node-", i)
		f.world.Set(world.HostKey(name), ANode(name, ""))
		for j := range 10 {
			pv := AVolume(fmt.Sprint(name, "-", j), fmt.Sprint(j+1, "Gi"), name)
			f.world.See(nil, pv)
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
		if verdict := fit.Bind(tx, fit.Set{Requests: f.requests[f.next : f.next+1]})[0]; len(verdict.Static) != 1 {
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

func TestTheVolumesOfASetAreMatchedTogether(t *testing.T) {
	for _, order := range [][]string{{"a", "b"}, {"b", "a"}} {
		s := NewScene(t, ANode("a", "cpu=1"), ANode("b", "cpu=1"))
		// Taken alone, the pod on a would have the smaller volume, which is the only one that b reaches.
		s.AddVolumes(AVolume("near", "3Gi", "a"),
			AVolume("shared", "2Gi", "a", ReachedWhere(corev1.LabelHostname, corev1.NodeSelectorOpIn, "a", "b")))
		set := fit.Set{Atomic: true}
		for _, node := range order {
			set.Requests = append(set.Requests,
				AClusterRequest(AClusterPod(node, "", Mounting(AVolumeClaim(node, "2Gi"))), node))
		}
		got := map[string]string{}
		for i, v := range s.BindSet(set) {
			got[order[i]] = volumesOf(v)
		}
		Expect(t, got, map[string]string{"a": "[{a near}] []", "b": "[{b shared}] []"})
	}
}
