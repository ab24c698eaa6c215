package harness

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
)

// The names that the manifests in artifacts/ use.
const (
	Namespace  = "berth-system"
	APIService = "v1alpha1.berth.dev"
)

// InstallOptions describes berth in a cluster. The zero value is one replica on an etcd of its own.
type InstallOptions struct {
	Replicas int
	// Etcd defaults to a new member with berth's raised limits.
	Etcd *Etcd
	// Flags are added to each replica's command line.
	Flags []string
	// Env is added to each replica's environment.
	Env []string
	// Through, if set, is the URL at which the replicas reach kube-apiserver: a proxy that injects
	// faults, with a certificate from the cluster's CA.
	Through string
	// ThroughEach is the same with a URL for each replica.
	ThroughEach []string
}

// Installation is berth behind a cluster's aggregator.
//
// kube-apiserver keeps one connection to an APIService, so its requests go to one replica until
// that one ends. To choose the replica, talk straight to it: user.At(t, replica.URL).
type Installation struct {
	Replicas []*Berth
	Etcd     *Etcd
}

// InstallBerth runs berth under the ServiceAccount and RBAC in artifacts/, registers its APIService
// and waits until kube-apiserver serves it.
func (c *Cluster) InstallBerth(t T, options InstallOptions) *Installation {
	t.Helper()
	c.Admin.Kubectl(t, "apply", "--server-side", "-f", Path(t, "artifacts/base/namespace.yaml"), "-f",
		Path(t, "artifacts/base/rbac"))
	account := c.ServiceAccount(t, Namespace, "berth")
	if options.Through != "" {
		account = account.At(t, options.Through)
	}
	if options.Etcd == nil {
		options.Etcd = StartEtcd(t, EtcdOptions{})
	}
	installation := &Installation{Etcd: options.Etcd}
	var ports []int
	for i := range max(1, options.Replicas) {
		if options.ThroughEach != nil {
			account = account.At(t, options.ThroughEach[i])
		}
		replica := c.newReplica(t, account, options)
		replica.Launch(t)
		installation.Replicas = append(installation.Replicas, replica)
		ports = append(ports, replica.Port)
	}
	for _, replica := range installation.Replicas {
		replica.WaitReady(t)
	}
	port := ports[0]
	if len(ports) > 1 {
		port = Balance(t, ports...)
	}
	c.Register(t, port)
	c.WaitForBerth(t)
	return installation
}

// Register has the aggregator pass berth's API on to a loopback port. berth's namespace must exist.
func (c *Cluster) Register(t T, port int) {
	t.Helper()
	c.Admin.KubectlIn(t, fmt.Sprintf(registration, port, base64.StdEncoding.EncodeToString(c.CA.PEM)), "apply",
		"--server-side", "-f", "-")
}

// registration uses an ExternalName because kube-apiserver would dial a ClusterIP, off loopback.
const registration = `
apiVersion: v1
kind: Service
metadata: {name: berth, namespace: ` + Namespace + `}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: ` + APIService + `}
spec:
  group: berth.dev
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service: {name: berth, namespace: ` + Namespace + `, port: %d}
  caBundle: %s
`

func (c *Cluster) newReplica(t T, account *User, options InstallOptions) *Berth {
	t.Helper()
	b := &Berth{Port: FreePort(t), DataDir: filepath.Join(t.TempDir(), "data")}
	b.URL = "https://" + loopback(b.Port)
	b.User = c.Admin.At(t, b.URL)
	args := slices.Concat([]string{
		"serve",
		"--kubeconfig=" + account.Kubeconfig,
		"--data-dir=" + b.DataDir,
		"--bind-address=127.0.0.1",
		fmt.Sprintf("--secure-port=%d", b.Port),
		options.Etcd.serversFlag(),
	}, c.CA.Server(t, "berth."+Namespace+".svc").servingFlags(), options.Flags)
	b.Process = NewProcess(t, "berth at "+b.URL, Build(t, "./cmd/berth"), args, func() error {
		return Probe(b.Config, "/readyz")
	})
	b.Env = options.Env
	return b
}

// WaitForBerth waits until kube-apiserver routes to berth and lists it in discovery and OpenAPI.
// Call it after restarting the only replica.
func (c *Cluster) WaitForBerth(t T) {
	t.Helper()
	Eventually(t, "kube-apiserver to serve berth.dev/v1alpha1", func() error {
		for _, path := range []string{"/apis/berth.dev/v1alpha1/hosts?limit=1", "/openapi/v3/apis/berth.dev/v1alpha1"} {
			if err := Probe(c.Admin.Config, path); err != nil {
				return err
			}
		}
		_, _, err := c.Client.Discovery().ServerGroupsAndResources()
		return err
	})
}
