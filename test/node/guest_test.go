// Package node_test follows the manual on a real node: a Debian guest with a kubelet, containerd, CNI, kube-proxy and
// CoreDNS. The control plane and a registry run beside it, in a network namespace that "make test-node" makes.
package node_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	mediatypes "github.com/google/go-containerregistry/pkg/v1/types"

	"berth.dev/berth/test/internal/harness"
)

const (
	outside = "10.200.0.1"
	images  = outside + ":5000"
	// disks are the volumes of the default StorageClass. None is used twice.
	disks = "cdefgh"
	// patience suits software emulation.
	patience = 15 * time.Minute
)

// node is a cluster with one real node.
type node struct {
	*harness.Cluster
	t *testing.T
}

// sh runs a script as the administrator, at the root of the repository.
func (n node) sh(script string) string {
	n.t.Helper()
	out, err := n.try(script)
	if err != nil {
		n.t.Fatalf("%s\n%v:\n%s", script, err, out)
	}
	return out
}

func (n node) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-eo", "pipefail", "-c",
		`helm() { HOME=$KUBECONFIG.home "$0" "$@"; }`+"\n"+script, harness.Program(n.t, "helm"))
	cmd.Dir, cmd.Env, cmd.WaitDelay = harness.Path(n.t, "."), append(os.Environ(), n.Admin.Environ(n.t)...), time.Second
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// await repeats a script until it succeeds.
func (n node) await(script string) (out string) {
	n.t.Helper()
	var err error
	for start := time.Now(); time.Since(start) < patience; time.Sleep(3 * time.Second) {
		if out, err = n.try(script); err == nil {
			return out
		}
	}
	n.t.Fatalf("after %v: %s\n%v:\n%s", patience, script, err, out)
	return ""
}

func startNode(t *testing.T) node {
	if links, err := net.Interfaces(); err != nil || slices.ContainsFunc(links, func(l net.Interface) bool {
		return l.Flags&net.FlagUp != 0
	}) {
		t.Fatal(`this must run in a new network namespace, as "make test-node" does`)
	}
	out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	n := node{harness.StartCluster(t, harness.ClusterOptions{Address: outside}), t}
	n.sh(`ip tuntap add guest mode tap; ip address add ` + outside + `/24 dev guest; ip link set guest up
		ip route add 10.96.0.0/16 via 10.200.0.2; ip route add 10.244.0.0/24 via 10.200.0.2`)
	n.StartControllers(t, []string{"*"}, "--root-ca-file="+n.CA.File)
	n.StartExampleScheduler(t, harness.SchedulerOptions{Name: "default-scheduler"})
	guest := n.sh("hack/guest.sh")
	serveImages(t, filepath.Join(guest, "busybox"))
	n.boot(guest)
	n.await("kubectl wait node/guest --for=condition=Ready")
	return n
}

func (n node) boot(guest string) {
	t, files, scratch := n.t, n.t.TempDir(), n.t.TempDir()
	url := strings.Replace(n.URL, "127.0.0.1", outside, 1)
	for program, user := range map[string]*harness.User{
		"kubelet": n.User(t, "system:node:guest", "system:nodes"), "kube-proxy": n.User(t, "system:kube-proxy"),
		"coredns": n.Admin,
	} {
		n.sh(fmt.Sprintf("cp %q %q; cp %q %[2]q.conf", harness.Program(t, program), filepath.Join(files, program),
			user.At(t, url).Kubeconfig))
	}
	n.sh(fmt.Sprintf(`cp -R test/node/testdata/. %q; cp %q %[1]q/ca.crt; cd %[3]q
		mkfs.ext4 -q -d %[1]q b 1G; cp --sparse=always %[4]q/root.img a`, files, n.CA.File, scratch, guest))
	n.sh(`kubectl create -f - <<END
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disks, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
END`)
	for _, disk := range disks {
		n.sh(fmt.Sprintf(`truncate -s 20G %q/%c; kubectl create -f - <<END
apiVersion: v1
kind: PersistentVolume
metadata: {name: vd%[2]c}
spec:
  storageClassName: disks
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /dev/vd%[2]c}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [guest]}]}]}
END`, scratch, disk))
	}
	args := []string{
		"-accel", "tcg,thread=multi,tb-size=2048", "-smp", "2", "-m", "6G", "-nodefaults", "-nographic",
		"-serial", "stdio", "-kernel", guest + "/kernel", "-initrd", guest + "/initrd",
		"-append", "root=/dev/vda console=ttyS0 net.ifnames=0 mitigations=off quiet systemd.getty_auto=0",
		"-nic", "tap,ifname=guest,script=no,downscript=no,model=virtio-net-pci", "-device", "virtio-rng-pci",
	}
	// Without the processor's support, KVM may start a guest that it cannot run.
	if _, err := n.try("grep -qwE 'vmx|svm' /proc/cpuinfo"); err == nil {
		args = append([]string{"-accel", "kvm"}, args...)
	}
	for _, disk := range "ab" + disks {
		args = append(args, "-drive", fmt.Sprintf("file=%s/%c,format=raw,if=virtio,cache=unsafe", scratch, disk))
	}
	harness.NewProcess(t, "the guest", "qemu-system-x86_64", args, nil).Start(t)
}

// serveImages starts a registry that has busybox, and a pause image made of it.
func serveImages(t *testing.T, busybox string) {
	listener, err := net.Listen("tcp", images)
	harness.Must(t, err)
	server := &http.Server{
		Handler: registry.New(registry.Logger(log.New(io.Discard, "", 0))), ReadHeaderTimeout: harness.Patience,
	}
	go func() { _ = server.Serve(listener) }() // A push reports its end.
	t.Cleanup(func() { _ = server.Close() })

	program, err := os.ReadFile(busybox)
	harness.Must(t, err)
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	harness.Must(t, archive.WriteHeader(&tar.Header{Name: "busybox", Mode: 0o755, Size: int64(len(program))}))
	_, err = archive.Write(program)
	harness.Must(t, errors.Join(err, archive.Close()))
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/busybox"}, Cmd: []string{"sleep", "inf"}},
	})
	harness.Must(t, err)
	image, err = mutate.AppendLayers(image, static.NewLayer(files.Bytes(), mediatypes.DockerUncompressedLayer))
	harness.Must(t, err)
	for _, repository := range []string{"pause", "busybox"} {
		tag, err := name.NewTag(images + "/" + repository)
		harness.Must(t, err)
		harness.Must(t, remote.Write(tag, image))
	}
}
