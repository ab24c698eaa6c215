package harness

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ClusterOptions describes a control plane.
type ClusterOptions struct {
	// Flags are added to kube-apiserver's command line.
	Flags []string
	// Address, if set, is where real nodes reach kube-apiserver. That then listens on every address.
	Address string
}

// Cluster is a real kube-apiserver with RBAC, on an etcd of its own. Without StartKubelet a Node is a
// plain object, and a bound pod goes only when it is deleted with a grace period of zero.
type Cluster struct {
	URL       string
	APIServer *Process
	Etcd      *Etcd
	// CA signs the users' and the servers' certificates.
	CA *Authority
	// Admin is in system:masters, and Client acts as Admin.
	Admin  *User
	Client kubernetes.Interface
}

// StartCluster starts etcd and kube-apiserver, and waits until they are ready.
func StartCluster(t T, options ClusterOptions) *Cluster {
	t.Helper()
	port := FreePort(t)
	c := &Cluster{
		URL:  "https://" + loopback(port),
		Etcd: StartEtcd(t, EtcdOptions{DefaultLimits: true}),
		CA:   NewAuthority(t, "cluster"),
	}
	c.Admin = c.User(t, "admin", "system:masters")
	client, err := kubernetes.NewForConfig(c.Admin.Config)
	Must(t, err)
	c.Client = client
	flags := slices.Concat(c.apiServerFlags(t, port), c.nodeFlags(t, options.Address), frontProxyFlags(t), options.Flags)
	c.APIServer = NewProcess(t, "kube-apiserver", Program(t, "kube-apiserver"), flags, c.ready)
	c.APIServer.Start(t)
	return c
}

func (c *Cluster) apiServerFlags(t T, port int) []string {
	t.Helper()
	tokenKey := c.CA.Client(t, "service-accounts").KeyFile
	return []string{
		c.Etcd.serversFlag(),
		fmt.Sprintf("--secure-port=%d", port),
		"--service-cluster-ip-range=10.96.0.0/16",
		"--client-ca-file=" + c.CA.File,
		"--service-account-issuer=" + c.URL,
		"--service-account-key-file=" + tokenKey,
		"--service-account-signing-key-file=" + tokenKey,
	}
}

func (c *Cluster) nodeFlags(t T, address string) []string {
	t.Helper()
	if address == "" {
		return append(c.CA.Server(t).servingFlags(),
			"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
			"--authorization-mode=RBAC",
			// Both wait for controllers and kubelets that do not run here.
			"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	}
	client := c.CA.Client(t, "kube-apiserver", "system:masters")
	return append(c.CA.Server(t, address, "10.96.0.1", "kubernetes.default.svc").servingFlags(),
		"--advertise-address="+address, "--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction",
		"--allow-privileged", "--kubelet-preferred-address-types=InternalIP",
		"--kubelet-client-certificate="+client.CertFile, "--kubelet-client-key="+client.KeyFile)
}

func frontProxyFlags(t T) []string {
	t.Helper()
	const name = "front-proxy"
	ca := NewAuthority(t, name+"-ca")
	proxy := ca.Client(t, name)
	return []string{
		"--proxy-client-cert-file=" + proxy.CertFile,
		"--proxy-client-key-file=" + proxy.KeyFile,
		"--requestheader-client-ca-file=" + ca.File,
		"--requestheader-allowed-names=" + name,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}
}

func (c *Cluster) ready() error {
	for _, path := range []string{
		"/readyz",
		"/api/v1/namespaces/default",
		"/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication",
	} {
		if err := Probe(c.Admin.Config, path); err != nil {
			return err
		}
	}
	return nil
}

// Minor is the minor version of the cluster's Kubernetes.
func (c *Cluster) Minor(t T) int {
	t.Helper()
	info, err := c.Client.Discovery().ServerVersion()
	Must(t, err)
	minor, err := strconv.Atoi(info.Minor)
	Must(t, err)
	return minor
}

// User returns a user with a client certificate. It has only the rights that RBAC gives its name
// and its groups.
func (c *Cluster) User(t T, name string, groups ...string) *User {
	t.Helper()
	pair := c.CA.Client(t, name, groups...)
	return newUser(t, c.URL, c.CA.PEM, &clientcmdapi.AuthInfo{ClientCertificateData: pair.Cert, ClientKeyData: pair.Key})
}

// ServiceAccount returns a user with a token of an existing ServiceAccount.
func (c *Cluster) ServiceAccount(t T, namespace, name string) *User {
	t.Helper()
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))},
	}
	reply, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(context.Background(), name, request,
		metav1.CreateOptions{})
	Must(t, err)
	return newUser(t, c.URL, c.CA.PEM, &clientcmdapi.AuthInfo{Token: reply.Status.Token})
}

// StartScheduler starts a kube-scheduler and waits until it is ready. config is a whole
// KubeSchedulerConfiguration in YAML. It names the kubeconfig, usually that of
// c.User(t, "system:kube-scheduler"), and turns leader election off.
func (c *Cluster) StartScheduler(t T, config string, flags ...string) *Process {
	t.Helper()
	flags = append([]string{"--config=" + WriteFile(t, "scheduler.yaml", []byte(config))}, flags...)
	return c.startComponent(t, "kube-scheduler", "/readyz", flags)
}

// StartControllers starts a kube-controller-manager that runs only the named controllers, such as
// "namespace", "garbagecollector" and "persistentvolume-binder".
func (c *Cluster) StartControllers(t T, controllers []string, flags ...string) *Process {
	t.Helper()
	return c.startComponent(t, "kube-controller-manager", "/healthz", append([]string{
		"--kubeconfig=" + c.Admin.Kubeconfig,
		"--controllers=" + strings.Join(controllers, ","),
		"--leader-elect=false",
		"--kube-api-qps=500",
		"--kube-api-burst=500",
		"--flex-volume-plugin-dir=" + t.TempDir(),
	}, flags...))
}

func (c *Cluster) startComponent(t T, name, readyPath string, flags []string) *Process {
	t.Helper()
	port := FreePort(t)
	prober := newUser(t, "https://"+loopback(port), c.CA.PEM, &clientcmdapi.AuthInfo{})
	serving := append(c.CA.Server(t).servingFlags(), "--bind-address=127.0.0.1", fmt.Sprintf("--secure-port=%d", port))
	p := NewProcess(t, name, Program(t, name), append(serving, flags...), func() error {
		return Probe(prober.Config, readyPath)
	})
	p.Start(t)
	return p
}
