package cluster_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

// testFairness shrinks the level of ordinary ServiceAccounts to one seat, and fills it with a request that never ends.
func (in *installed) testFairness(t *testing.T) {
	in.Admin.Kubectl(t, "patch", "prioritylevelconfiguration", "workload-low", "--type=merge", `--patch={
		"metadata":{"annotations":{"apf.kubernetes.io/autoupdate-spec":"false"}},
		"spec":{"limited":{"nominalConcurrencyShares":0,"borrowingLimitPercent":0,
		"limitResponse":{"type":"Reject","queuing":null}}}}`)
	defer in.Admin.Kubectl(t, "delete", "prioritylevelconfiguration", "workload-low") // kube-apiserver makes it anew.
	in.Admin.Kubectl(t, "create", "serviceaccount", "workload")
	workload := in.ServiceAccount(t, "default", "workload")
	client := must(rest.HTTPClientFor(workload.Config))(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	turnedAway := func() bool {
		err := harness.Probe(workload.Config, "/api")
		return err != nil && strings.Contains(err.Error(), "429")
	}
	harness.Eventually(t, "the level to be full", func() error {
		if turnedAway() {
			return nil
		}
		body, writer := io.Pipe()
		context.AfterFunc(ctx, func() { _ = writer.Close() })
		request := must(http.NewRequestWithContext(ctx, http.MethodPost,
			in.URL+"/apis/authentication.k8s.io/v1/selfsubjectreviews", body))(t)
		request.Header.Set("Content-Type", "application/json")
		go func() {
			if response, err := client.Do(request); err == nil {
				_ = response.Body.Close()
			}
		}()
		return errors.New("it still serves")
	})

	s := &site{plane: &plane{Cluster: in.Cluster}, t: t, ctx: ctx, ns: "default", core: in.Client.CoreV1()}
	s.berth = s.as(in.Admin)
	node := s.addNode("n", "1")
	s.awaitOutcome(s.addPod("urgent", "1").Name, node, "ok")
	s.bind("urgent", node)
	s.awaitDelivered("urgent", node)
	expect(t, "whether the level is still full", turnedAway(), true)
	s.deletePod("urgent")
}
