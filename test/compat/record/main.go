// Command record writes a fixture of stored data, made by this release beside a real control plane, for all later
// releases to open. Add one when the storage format or a stored type changes, and keep the earlier ones.
//
//	go run ./test/compat/record test/compat/testdata/format-NAME
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"

	"berth.dev/berth/test/internal/harness"
)

var (
	//go:embed standalone.yaml
	standaloneObjects string
	//go:embed cluster.yaml
	clusterObjects string
)

func main() {
	os.Exit(harness.Run(func(t harness.T) int {
		if len(os.Args) != 2 {
			t.Fatalf("usage: record NEW-DIRECTORY")
		}
		dir := os.Args[1]
		harness.Must(t, os.Mkdir(dir, 0o755))
		etcd := harness.StartEtcd(t, harness.EtcdOptions{})
		flags := []string{"--encryption-provider-config=" + harness.Path(t, "test/compat/testdata/encryption.yaml")}
		bindInACluster(t, etcd, flags)

		server := harness.StartBerth(t, harness.BerthOptions{Etcd: etcd, Flags: flags})
		server.KubectlIn(t, standaloneObjects, "create", "-f", "-")
		server.Kubectl(t, "delete", "bclaim", "impatient")
		for path, body := range map[string]string{
			"members/cluster/secrets":                   `{"data": {"password": "hunter2"}}`,
			"namespaces/default/claims/served-0/report": `{"broken": "it smokes"}`,
		} {
			server.KubectlIn(t, body, "create", "--raw", "/apis/berth.dev/v1alpha1/"+path, "-f", "-")
		}
		awaitRest(t, server)
		objects := server.Kubectl(t, "get", "bhost,bpod,bpool,bmember,bclaim,events", "-A", "--show-managed-fields",
			"-o", "yaml")
		server.Stop(t)
		harness.Must(t, os.WriteFile(filepath.Join(dir, "objects.yaml"), []byte(objects), 0o644))
		harness.Must(t, os.WriteFile(filepath.Join(dir, "backup.db.gz"), packedSnapshot(t, etcd), 0o644))
		return 0
	}))
}

// bindInACluster leaves a record that waits for its reserved volume, since no controller runs to bind that; one that
// waits for its victim; and the reservation of a binding.
func bindInACluster(t harness.T, etcd *harness.Etcd, flags []string) {
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	berth := cluster.InstallBerth(t, harness.InstallOptions{Etcd: etcd, Flags: flags})
	admin := cluster.Admin
	admin.Kubectl(t, "apply", "-k", harness.Path(t, "artifacts/preemption"))
	objects, rest, _ := strings.Cut(clusterObjects, "--- # once the rest is known to berth\n")
	sets, webhook, _ := strings.Cut(rest, "--- # under the guard\n")
	// A pod is refused until admission has seen its PriorityClass.
	send(t, admin, objects, "apply", "--server-side")
	admin.Kubectl(t, "patch", "pv/volume", "--subresource=status", "--patch", `{"status":{"phase":"Available"}}`)
	send(t, admin, sets, "create")
	admin.Kubectl(t, "wait", "bpod/real", "--for=jsonpath={.status.clusterPod.volumesRequested}=true", "--timeout=2m")

	cluster.InstallGuard(t, "strict")
	admin.KubectlIn(t, webhook, "create", "-f", "-")
	const binding = `{"apiVersion":"v1","kind":"Binding","metadata":{"name":"held"},"target":{"name":"busy"}}`
	harness.Eventually(t, "the other webhook", func() error {
		if admin.TryKubectl(t, binding, "create", "--dry-run=server", "--validate=false", "-f", "-").Code == 0 {
			return os.ErrNotExist
		}
		return nil
	})
	admin.Kubectl(t, "patch", "resourceclaim/gpu", "--subresource=status", "--type=merge", "--patch",
		"status: {allocation: {devices: {results: [{request: r, driver: d.example.com, pool: p, device: gpu-0}]}}}")
	admin.TryKubectl(t, binding, "create", "--validate=false", "-f", "-")
	admin.Kubectl(t, "wait", "bhost/busy", "--for=jsonpath={.status.allocated.pods}=3", "--timeout=10s")
	berth.Replicas[0].Stop(t)
}

func send(t harness.T, user *harness.User, objects string, command ...string) {
	harness.Eventually(t, "kubectl "+command[0], func() error {
		if result := user.TryKubectl(t, objects, append(command, "-f", "-")...); result.Code != 0 {
			return fmt.Errorf("%s", result.Stderr)
		}
		return nil
	})
}

func awaitRest(t harness.T, server *harness.Berth) {
	for object, state := range map[string]string{
		"bhost/host": "{.status.allocated.pods}=2", "bhost/node": "{.status.allocated.pods}=1",
		"bpool/disks": "{.status.claimed}=2", "bpool/clusters": "{.status.waiting}=1",
		"bpool/spares": "{.status.installing}=1", "bpool/phones": "{.status.waiting}=2",
		"bhost/small": "{.status.allocated.pods}=1", "bhost/busy": "{.status.allocated.pods}=2",
	} {
		server.Kubectl(t, "wait", object, "--for=jsonpath="+state, "--timeout=2m")
	}
	harness.Eventually(t, "the event about the rejected pod", func() error {
		if server.Kubectl(t, "get", "events", "-o", "name") == "" {
			return os.ErrNotExist
		}
		return nil
	})
}

func packedSnapshot(t harness.T, etcd *harness.Etcd) []byte {
	file := filepath.Join(t.TempDir(), "backup.db")
	_, err := snapshot.NewV3(zap.NewNop()).Save(context.Background(), clientv3.Config{Endpoints: etcd.Endpoints()}, file)
	harness.Must(t, err)
	saved, err := os.ReadFile(file)
	harness.Must(t, err)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(saved)
	harness.Must(t, err)
	harness.Must(t, packer.Close())
	return packed.Bytes()
}
