package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// startIdleServer starts a cluster that has a bare HTTP server in berth's place. That allows each review and echoes any
// other body, which is as fast as anything can be behind the aggregator. It also gives a count of the reviews.
func startIdleServer(t harness.T) (*harness.Cluster, func() int) {
	var reviews atomic.Int64
	routes := http.NewServeMux()
	// The client notices any write that fails.
	routes.HandleFunc("GET "+berthRoot, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(metav1.APIResourceList{GroupVersion: berthAPI.version})
	})
	routes.HandleFunc("POST "+berthNamespace+"/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	routes.HandleFunc("POST "+berthRoot+"/guard/enforce", func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reviews.Add(1)
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	})

	cluster, port := harness.StartCluster(t, harness.ClusterOptions{}), harness.FreePort(t)
	pair := cluster.CA.Server(t, "berth."+harness.Namespace+".svc")
	server := &http.Server{Addr: fmt.Sprint("127.0.0.1:", port), Handler: routes, ReadHeaderTimeout: harness.Patience}
	go func() { _ = server.ListenAndServeTLS(pair.CertFile, pair.KeyFile) }()
	t.Cleanup(func() { _ = server.Close() })
	cluster.Admin.Kubectl(t, "apply", "-f", harness.Path(t, "artifacts/base/namespace.yaml"), "-f",
		harness.Path(t, "artifacts/base/rbac"))
	cluster.Register(t, port)
	cluster.Admin.Kubectl(t, "wait", "--for=condition=Available", "apiservice/"+harness.APIService, "--timeout=2m")
	return cluster, func() int { return int(reviews.Load()) }
}
