package compat_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/test/internal/harness"
)

// open restores a backup that an earlier release wrote, and serves it.
func open(t *testing.T, fixture string) *harness.Berth {
	packed, err := os.ReadFile(filepath.Join(fixture, "backup.db.gz"))
	harness.Must(t, err)
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	harness.Must(t, err)
	backup, err := io.ReadAll(unpacker)
	harness.Must(t, err)
	server := harness.NewBerth(t,
		harness.BerthOptions{Flags: []string{"--encryption-provider-config=testdata/encryption.yaml"}})
	restore := harness.NewProcess(t, "berth restore", harness.Build(t, "./cmd/berth"),
		[]string{"restore", "--data-dir", server.DataDir, harness.WriteFile(t, "backup.db", backup)}, nil)
	restore.Launch(t)
	if restore.Wait(t) != 0 {
		t.Fatal("the backup was not restored")
	}
	// An upgrade finds the data where the last release left it.
	_, err = os.Stat(filepath.Join(server.DataDir, "etcd/member/snap/db"))
	harness.Must(t, err)
	server.Start(t)
	return server
}

// differences compares whole objects, with their resource versions and managed fields.
func differences(t *testing.T, server *harness.Berth, fixture string) string {
	var want, got unstructured.UnstructuredList
	recorded, err := os.ReadFile(filepath.Join(fixture, "objects.yaml"))
	harness.Must(t, err)
	harness.Must(t, yaml.Unmarshal(recorded, &want))
	harness.Must(t,
		json.Unmarshal(
			[]byte(server.Kubectl(t, "get", "bhost,bpod,bpool,bmember,bclaim,events", "-A", "--show-managed-fields", "-o",
				"json")), &got))
	if strings.Contains(fixture, "format-2") {
		// A hold has become a reservation. The status of its host shows that it still counts.
		want.Items = slices.DeleteFunc(want.Items, func(o unstructured.Unstructured) bool { return o.GetName() == "held" })
		expectFormat3(want.Items, got.Items)
	}
	return cmp.Diff(want, got)
}

// expectFormat3 edits what was recorded as the changelog says. A template's finalizers reach the members that exist,
// and a claim that waited for a cordoned member can no longer have it.
func expectFormat3(want, got []unstructured.Unstructured) {
	for i := range min(len(want), len(got)) {
		switch object := &want[i]; object.GetName() {
		case "phone-0", "phone-1":
			object.SetFinalizers(append(object.GetFinalizers(), "example.com/teardown"))
			object.SetResourceVersion(got[i].GetResourceVersion())
		case "phones":
			status, served := object.Object["status"].(map[string]any), got[i].Object["status"].(map[string]any)
			conditions := served["conditions"].([]any)
			if last := conditions[len(conditions)-1]; last.(map[string]any)["reason"] != "NoSuitableMember" {
				return
			}
			status["conditions"] = append(status["conditions"].([]any), conditions[len(conditions)-1])
			status["lastSyncTime"] = served["lastSyncTime"]
			object.SetResourceVersion(got[i].GetResourceVersion())
		}
	}
}

func TestStoredDataOpens(t *testing.T) {
	fixtures, err := filepath.Glob("testdata/format-*")
	if err != nil || len(fixtures) == 0 {
		t.Fatalf("there is no fixture: %v", err)
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			server := open(t, fixture)
			// The refusal also shows that the ledger has read everything.
			refused := server.TryKubectl(t,
				`{"apiVersion":"berth.dev/v1alpha1","kind":"Binding","metadata":{"name":"late"},"target":{"name":"host"}}`,
				"create", "--dry-run=server", "-f", "-")
			for _, cause := range []string{"InsufficientResource", "HostPortConflict", "ClaimInUse"} {
				if !strings.Contains(refused.Stderr, cause) {
					t.Errorf("the gang no longer causes %s: %s%s", cause, refused.Stdout, refused.Stderr)
				}
			}
			harness.Eventually(t, "the objects", func() error {
				if diff := differences(t, server, fixture); diff != "" {
					return fmt.Errorf("-recorded +served:\n%s", diff)
				}
				return nil
			})
			if filepath.Base(fixture) >= "format-3" {
				const group = "/apis/berth.dev/v1alpha1/"
				unlisted := server.Kubectl(t, "get", "--raw", group+"members/cluster/secrets") +
					server.Kubectl(t, "get", "--raw", group+"claimrecords")
				if !strings.Contains(unlisted, `"password":"hunter2"`) || !strings.Contains(unlisted, `"ending":"GaveUp"`) {
					t.Errorf("the secrets and the history are %s", unlisted)
				}
			}

			token := func(claim string) int64 {
				token, err := strconv.ParseInt(server.Kubectl(t, "get", "bclaim", claim, "-o", "jsonpath={.status.fencingToken}"),
					10, 64)
				harness.Must(t, err)
				return token
			}
			before := token("holder")
			// Nobody renews it, so it would stay until its lease ends.
			server.Kubectl(t, "delete", "bclaim", "holder", "--grace-period=0", "--force")
			server.Kubectl(t, "wait", "bclaim/waiter", "--for=condition=Assigned", "--timeout=2m")
			if after := token("waiter"); after <= before {
				t.Errorf("the fencing token went from %d to %d", before, after)
			}
			if differences(t, server, fixture) == "" {
				t.Error("the comparison missed a change")
			}
		})
	}
}
