package e2e_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestNoWriteMovesAnAssignment(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	claim := f.aClaim("c")
	claim.Spec.MemberAnnotations = map[string]string{"claim.berth.dev/job": "7"}
	f.add(f.aMember("m"), claim, f.aHost("h", "1"), aPod("bound", "1"), aPod("pending", "1"), f.aBinding("bound", "h"))
	member, claim, pod := f.member("m"), f.claim("c"), f.pod("bound")

	const m, c, p = "members/NS-m", "namespaces/NS/claims/c", "namespaces/NS/pods/bound"
	const forgedRef = `"status":{"claimRef":{"namespace":"x","name":"y","uid":"z"}}`
	for name, w := range map[string]struct {
		method, path, contentType, body string
		code                            int
		mentions                        string
	}{
		"claimRef merged":      {"PATCH", m + "/status", mergePatch, "{" + forgedRef + "}", 422, "status.claimRef"},
		"claimRef on the main": {"PATCH", m, strategic, "{" + forgedRef + "}", 422, "status.claimRef"},
		"claimRef applied": {
			"PATCH", m + "/status?fieldManager=t&force=true", apply,
			`{"apiVersion":"berth.dev/v1alpha1","kind":"Member",` + forgedRef + "}", 422, "status.claimRef",
		},
		"claimRef removed": {
			"PATCH", m + "/status", jsonPatch, `[{"op":"remove","path":"/status/claimRef"}]`, 200,
			"status.claimRef is written by the server alone",
		},
		"status left out": {
			"PUT", m + "/status", plainJSON, `{"metadata":{"name":"NS-m"},"spec":{"pool":"other"}}`, 200, "claimRef",
		},
		"fencing token": {
			"PATCH", m + "/status", mergePatch, `{"status":{"fencingToken":1}}`, 422, "status.fencingToken",
		},
		"cleaned while claimed": {
			"PATCH", m + "/status", jsonPatch, `[{"op":"copy","from":"/status/fencingToken","path":"/status/cleanedToken"}]`,
			422, "status.cleanedToken",
		},
		"holder's annotation": {
			"PATCH", m, mergePatch, `{"metadata":{"annotations":{"claim.berth.dev/job":"8"}}}`, 422, "claim.berth.dev/job",
		},
		"annotations removed": {"PATCH", m, mergePatch, `{"metadata":{"annotations":null}}`, 200, "claim.berth.dev/job"},
		"member's pool":       {"PATCH", m, mergePatch, `{"spec":{"pool":"other"}}`, 422, "spec.pool"},
		"member's finalizer":  {"PATCH", m, mergePatch, `{"metadata":{"finalizers":null}}`, 200, "was put back"},
		"claim's member":      {"PATCH", c + "/status", mergePatch, `{"status":{"member":"other"}}`, 422, "status.member"},
		"claim's expiry": {
			"PATCH", c + "/status", mergePatch, `{"status":{"expiresAt":"2999-01-01T00:00:00Z"}}`, 422, "status.expiresAt",
		},
		"claim's condition": {
			"PATCH", c + "/status", strategic, `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`, 422,
			"status.conditions[Ready]",
		},
		"claim's spec": {"PATCH", c, mergePatch, `{"spec":{"leaseDuration":"1h"}}`, 422, "cannot change"},
		"claim's finalizer": {
			"PATCH", c, jsonPatch, `[{"op":"remove","path":"/metadata/finalizers"}]`, 200, "was put back",
		},
		"finalizer via status": {"PATCH", c + "/status", mergePatch, `{"metadata":{"finalizers":null}}`, 200, api.Finalizer},
		"pool's count":         {"PATCH", "pools/NS/status", mergePatch, `{"status":{"ready":9}}`, 422, "status.ready"},
		"host's node": {
			"PATCH", "hosts/NS-h/status", mergePatch, `{"status":{"nodeUID":"x"}}`, 422, "status.nodeUID",
		},
		"pod's host cleared":    {"PATCH", p, mergePatch, `{"spec":{"host":null}}`, 422, "spec.host"},
		"pod's host via status": {"PATCH", p + "/status", mergePatch, `{"spec":{"host":"other"}}`, 200, `"host":"NS-h"`},
		"pod's requests":        {"PATCH", p, mergePatch, `{"spec":{"requests":{"cpu":"2"}}}`, 422, "spec.requests"},
		"pod's phase back":      {"PATCH", p + "/status", mergePatch, `{"status":{"phase":"Pending"}}`, 422, "status.phase"},
		"pod's set": {
			"PATCH", p + "/status", mergePatch, `{"status":{"bindingSet":"x"}}`, 422, "status.bindingSet",
		},
		"running without host": {
			"PATCH", "namespaces/NS/pods/pending/status", mergePatch, `{"status":{"phase":"Running"}}`, 422, "status.phase",
		},
		"state at creation": {
			"POST", "members", plainJSON,
			`{"metadata":{"name":"NS-dirty"},"spec":{"pool":"NS-other"},"status":{"state":"Dirty"}}`, 201,
			"set spec.initialState",
		},
		"forged at creation": {
			"POST", "members", plainJSON, `{"metadata":{"name":"NS-new"},"spec":{"pool":"NS"},` + forgedRef + "}", 201,
			"status.claimRef is written by the server alone, and was dropped",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := f.in(t)
			f.expect(f.send(w.method, w.path, w.contentType, w.body), w.code, w.mentions)
		})
	}
	memberAfter, claimAfter, podAfter := f.member("m"), f.claim("c"), f.pod("bound")
	f.equal("member", []any{memberAfter.Annotations, memberAfter.Finalizers, memberAfter.Spec, memberAfter.Status},
		[]any{member.Annotations, member.Finalizers, member.Spec, member.Status})
	f.equal("claim", []any{claimAfter.Finalizers, claimAfter.Spec, claimAfter.Status},
		[]any{claim.Finalizers, claim.Spec, claim.Status})
	f.equal("pod", []any{podAfter.Spec, podAfter.Status}, []any{pod.Spec, pod.Status})
	f.equal("new member's holder", f.member("new").Status.ClaimRef, (*api.ClaimReference)(nil))
}

func TestClientsMayReportWhatIsTheirs(t *testing.T) {
	f := newFixture(t)
	f.add(f.aHost("h", "1"), aPod("p", "1"), f.aBinding("p", "h"))
	const p = "namespaces/NS/pods/p"
	f.expect(f.send("PATCH", p+"/status", mergePatch,
		`{"status":{"phase":"Running","conditions":[{"type":"Healthy","status":"True","reason":"Probed"}]}}`),
		200, `"type":"Scheduled"`, `"type":"Healthy"`)
	f.expect(f.send("PATCH", p, mergePatch, `{"spec":{"tolerations":[{"operator":"Exists"}]}}`), 200, "Exists")
	pod := f.pod("p")
	pod.Status.Phase = api.PodSucceeded
	f.must(f.Pods(f.ns).UpdateStatus(f.ctx, pod, metav1.UpdateOptions{}))
	f.expect(f.send("PATCH", p+"/status", mergePatch, `{"status":{"phase":"Running"}}`), 422, "final")
	f.add(aPod("next", "1"), f.aBinding("next", "h"))
}

func TestNoDeleteOptionGetsRoundTheFinalizer(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	f.add(f.aMember("m"), f.aClaim("c"))
	for _, options := range []string{
		`{}`, `{"gracePeriodSeconds":0}`, `{"orphanDependents":true}`, `{"propagationPolicy":"Foreground"}`,
		`{"propagationPolicy":"Orphan"}`, `{"ignoreStoreReadErrorWithClusterBreakingPotential":true}`,
	} {
		for _, path := range []string{"members/NS-m", "members?fieldSelector=spec.pool%3DNS", "pools/NS"} {
			f.send("DELETE", path, plainJSON, options)
		}
	}
	f.expect(f.send("PATCH", "members/NS-m", mergePatch, `{"metadata":{"finalizers":[]}}`), 200, "deletionTimestamp",
		"was put back")
	f.equal("holder", f.member("m").Status.ClaimRef.Name, "c")
	f.expect(f.send("GET", "pools/NS", "", ""), 200, "deletionTimestamp")

	f.expect(f.send("DELETE", "namespaces/NS/claims/c", "", ""), 200)
	f.await("the member and then the pool to go", 404, func() any { return f.send("GET", "pools/NS", "", "").code })
	f.expect(f.send("GET", "members/NS-m", "", ""), 404)
}

func TestRecordsAndNodeBackedHostsAreReadOnly(t *testing.T) {
	f := newFixture(t)
	f.add(f.aHost("h", "1"), aPod("p", "1"), f.aBinding("p", "h"))
	f.await("the host's status", "1", func() any {
		return f.kubectl("", "get", "bhost/NS-h", "-o", "jsonpath={.status.allocated.cpu}")
	})
	editInEtcd(f, "hosts/NS-h", func(host *api.Host) { host.Status.NodeUID = "node" })
	editInEtcd(f, "pods/NS/p", func(pod *api.Pod) {
		pod.Finalizers = []string{api.Finalizer, metav1.FinalizerDeleteDependents}
		pod.Status.ClusterPod = &api.ClusterPodStatus{Name: "p", UID: "real", Delivery: api.DeliveryDelivered}
	})
	const h, p, label = "hosts/NS-h", "namespaces/NS/pods/p", `{"metadata":{"labels":{"a":"b"}}}`
	f.expect(f.send("PATCH", h, mergePatch, label), 403, "Node")
	f.expect(f.send("PATCH", h+"/status", mergePatch, `{"status":{"nodeUID":null}}`), 403, "Node")
	f.expect(f.send("DELETE", h, "", ""), 403, "Node")
	f.expect(f.send("DELETE", "hosts?fieldSelector=metadata.name%3DNS-h", "", ""), 403, "Node")
	f.expect(f.send("PATCH", p, mergePatch, label), 403, "record")
	f.expect(f.send("PATCH", p+"/status", mergePatch, `{"status":{"phase":"Failed"}}`), 403, "record")

	f.expect(f.send("DELETE", "namespaces/NS/pods", "", ""), 200)
	f.expect(f.send("PATCH", p, mergePatch, `{"metadata":{"finalizers":null}}`), 403, "record")
	f.expect(f.send("PATCH", p, mergePatch, `{"metadata":{"finalizers":["`+api.Finalizer+`"]}}`), 200, "deletionTimestamp")
	f.equal("finalizers", f.pod("p").Finalizers, []string{api.Finalizer})
}
