package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"

	"berth.dev/berth/test/internal/harness"
)

// guard compares core's bindings under the guard with those under a webhook that does nothing, and under none.
func (b *bench) guard(t harness.T) {
	core, coreOne := b.core(t)
	enter := func(id, title string, c *harness.Cluster, answered func() int, replicas ...*harness.Berth) (
		many, one *measurement,
	) {
		f := newFleet(t, newClient(t, c.Admin.Config), coreAPI, b.hosts(500))
		together, alone := f.pending(t, "many", b.count(4800)), f.pending(t, "one", b.count(1000))
		together.uids = f.list(t, f.podsPath)
		alone.uids = together.uids
		b.then(func() {
			// A webhook that times out lets the binding through, and would look fast.
			if together.check(t, alone); answered() < together.count+alone.count {
				t.Fatalf("%s: only %d bindings were allowed by the webhook", id, answered())
			}
		})
		loads := []load{
			together.singles(id, title, manyClients, c.APIServer), alone.singles(id+"-one", title, 1, c.APIServer),
		}
		for i := range loads {
			for _, replica := range replicas {
				l := &loads[i]
				l.subject, l.servers = ofRealPods, append(l.servers, replica.Process)
				l.profiled, l.profiledCore = newClient(t, replica.Config), f.client
			}
		}
		return b.enter(loads[0]), b.enter(loads[1])
	}
	idle := harness.StartCluster(t, harness.ClusterOptions{})
	floor, _ := enter("webhook", "Core pods/binding, under a webhook that does nothing", idle, installIdleWebhook(t, idle))

	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	replica := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
	cluster.InstallGuard(t, "enforce")
	many, one := enter("guard", "Core pods/binding, under the guard", cluster, func() int {
		return int(replica.Metrics(t)[`berth_guard_decisions_total{mode="enforce",result="Allowed"}`])
	}, replica)
	b.then(func() {
		b.atLeast("Guarded bindings: rate against a webhook that does nothing", many.rate/floor.rate, 0.8)
		b.note("Guarded bindings: rate against unguarded core", times(many.rate/core.rate))
		b.note("Guarded bindings, one client: added to the p50", fmt.Sprintf("%.1f ms, which makes %s",
			1000*(one.p50-coreOne.p50).Seconds(), times(one.p50.Seconds()/coreOne.p50.Seconds())))
	})
}

// installIdleWebhook returns a count of the webhook's calls.
func installIdleWebhook(t harness.T, cluster *harness.Cluster) func() int {
	var calls atomic.Int64
	address, pair := fmt.Sprint("127.0.0.1:", harness.FreePort(t)), cluster.CA.Server(t)
	server := &http.Server{Addr: address, ReadHeaderTimeout: harness.Patience}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		calls.Add(1)
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // kube-apiserver fails the binding if this does.
	})
	go func() { _ = server.ListenAndServeTLS(pair.CertFile, pair.KeyFile) }() // Likewise.
	t.Cleanup(func() { _ = server.Close() })
	cluster.Admin.KubectlIn(t, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: idle}
webhooks:
- name: idle.example.com
  clientConfig: {url: "https://%s", caBundle: %s}
  sideEffects: None
  admissionReviewVersions: [v1]
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods/binding]}]`,
		address, base64.StdEncoding.EncodeToString(cluster.CA.PEM)), "create", "-f", "-")
	return func() int { return int(calls.Load()) }
}
