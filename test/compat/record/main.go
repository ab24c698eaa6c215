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
		awaitRest(t, server)
		objects := server.Kubectl(t, "get", "bhost,bpod,bpool,bmember,bclaim,events", "-A", "--show-managed-fields",
			"-o", "yaml")
		server.Stop(t)
		harness.Must(t, os.WriteFile(filepath.Join(dir, "objects.yaml"), []byte(objects), 0o644))
		harness.Must(t, os.WriteFile(filepath.Join(dir, "backup.db.gz"), packedSnapshot(t, etcd), 0o644))
		return 0
	}))
}

// bindInACluster leaves a record that waits for its reserved volume, since no controller runs to bind that.
func bindInACluster(t harness.T, etcd *harness.Etcd, flags []string) {
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	berth := cluster.InstallBerth(t, harness.InstallOptions{Etcd: etcd, Flags: flags})
	objects, binding, _ := strings.Cut(clusterObjects, "--- # once the rest is known to berth\n")
	cluster.Admin.KubectlIn(t, objects, "create", "-f", "-")
	cluster.Admin.Kubectl(t, "patch", "pv/volume", "--subresource=status", "--patch", `{"status":{"phase":"Available"}}`)
	harness.Eventually(t, "the binding", func() error {
		if result := cluster.Admin.TryKubectl(t, binding, "create", "-f", "-"); result.Code != 0 {
			return fmt.Errorf("%s", result.Stderr)
		}
		return nil
	})
	cluster.Admin.Kubectl(t, "wait", "bpod/real", "--for=jsonpath={.status.clusterPod.volumesRequested}=true",
		"--timeout=2m")
	berth.Replicas[0].Stop(t)
}

func awaitRest(t harness.T, server *harness.Berth) {
	for object, state := range map[string]string{
		"bhost/host": "{.status.allocated.pods}=2", "bhost/node": "{.status.allocated.pods}=1",
		"bpool/disks": "{.status.claimed}=2", "bpool/clusters": "{.status.waiting}=1",
		"bpool/spares": "{.status.installing}=1",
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
