package cluster_test

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"berth.dev/berth/test/internal/harness"
)

// TestInstall runs what artifacts/ ships, in the image, as far as that goes without a kubelet.
func TestInstall(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	harness.Build(t, "./cmd/kubectl-berth")
	contains(t, cluster.Admin.TryKubectl(t, "", "berth", "top").Stderr, "is berth installed")
	cluster.StartControllers(t, []string{"namespace", "garbagecollector", "pvc-protection"})

	if !t.Run("one replica", func(t *testing.T) {
		in := installKustomization(t, cluster, "artifacts")
		t.Run("the roles suffice for the examples and no more", in.testRoles)
		t.Run("berth's account is confined", in.testConfinement)
		t.Run("the priority class evicts nobody, and is berth's alone", in.testPriorityClass)
		t.Run("doctor knows what the cluster's size needs", in.testMemory)
		t.Run("etcd wants a certificate from its own authority", in.testEtcdAuthentication)
		t.Run("applying again keeps the certificates", in.testReapply)
		t.Run("the overlay cannot split a running etcd", func(t *testing.T) { in.testSwitchTo(t, "artifacts/ha") })
		t.Run("an emptied Secret gets a new authority", in.testReplacement)
		t.Run("a crowd of workloads delays no delivery", in.testFairness)
		in.testEtcdOutage(t)
		in.testUninstall(t, "artifacts")
	}) {
		return
	}
	t.Run("high availability", func(t *testing.T) {
		in := installKustomization(t, cluster, "artifacts/ha", "--serving-ca-lifetime=40s")
		if len(in.replicas) != 3 || len(in.etcds) != 3 {
			t.Fatalf("%d replicas and %d etcd members, want 3 of each", len(in.replicas), len(in.etcds))
		}
		t.Run("the authority rotates unnoticed", in.testRotation)
		t.Run("the base cannot shrink a running etcd", func(t *testing.T) { in.testSwitchTo(t, "artifacts") })
		t.Run("a replica and a member may be lost", in.testLoss)
		in.testMending(t)
		in.testUninstall(t, "artifacts/ha")
	})
}

type installedAPIService struct {
	Spec struct {
		CABundle              []byte
		InsecureSkipTLSVerify bool
	}
	Status struct{ Conditions []metav1.Condition }
}

func (in *installed) apiService(t *testing.T) installedAPIService {
	t.Helper()
	body, err := in.Client.Discovery().RESTClient().Get().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices",
		harness.APIService).DoRaw(t.Context())
	harness.Must(t, err)
	var service installedAPIService
	harness.Must(t, json.Unmarshal(body, &service))
	if service.Spec.InsecureSkipTLSVerify {
		t.Fatal("the APIService skips TLS verification")
	}
	return service
}

func (in *installed) example(t *testing.T, name string) string {
	return "--filename=" + harness.Path(t, "artifacts/examples/"+name+".yaml")
}

func (in *installed) mustRefuse(t *testing.T, user *harness.User, reason string, args ...string) {
	t.Helper()
	if result := user.TryKubectl(t, "", args...); result.Code == 0 || !strings.Contains(result.Stderr, reason) {
		t.Errorf("kubectl %v: got %+v, want %q", args, result, reason)
	}
}

func (in *installed) testRoles(t *testing.T) {
	in.Admin.Kubectl(t, "create", "clusterrolebinding", "owner", "--clusterrole=berth:pool-owner", "--user=owner")
	in.Admin.Kubectl(t, "create", "clusterrolebinding", "scheduler", "--clusterrole=berth:scheduler", "--user=scheduler")
	in.Admin.Kubectl(t, "create", "rolebinding", "tenant", "--clusterrole=berth:tenant", "--user=tenant")
	owner, scheduler, tenant := in.User(t, "owner"), in.User(t, "scheduler"), in.User(t, "tenant")
	in.Admin.Kubectl(t, "apply", in.example(t, "host"), in.example(t, "gang"))

	owner.Kubectl(t, "apply", in.example(t, "pool"), in.example(t, "member"))
	tenant.Kubectl(t, "apply", in.example(t, "pod"), in.example(t, "claim"))
	in.mustRefuse(t, tenant, "forbidden", "create", in.example(t, "binding"))
	scheduler.Kubectl(t, "create", in.example(t, "binding"), in.example(t, "bindingset"))
	owner.Kubectl(t, "patch", "bmember", "m1", "--subresource=status", "--type=merge",
		`--patch={"status":{"state":"Running"}}`)
	tenant.KubectlIn(t, `{"apiVersion":"berth.dev/v1alpha1","kind":"ClaimRenewal","metadata":{"name":"job-7"}}`,
		"create", "--raw=/apis/berth.dev/v1alpha1/namespaces/default/claims/job-7/renew", "--filename=-")

	got := tenant.Kubectl(t, "get", "bpod,bclaim",
		"--output=jsonpath={range .items[*]}{.metadata.name}:{.spec.host}{.status.member} {end}")
	if want := "web:h1 worker-0:gpu-1 worker-1:gpu-2 job-7:m1 "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	in.mustRefuse(t, tenant, "forbidden", "get", "bmember")
	in.mustRefuse(t, tenant, "forbidden", "get", "bclaim", "--namespace=kube-system")
	in.mustRefuse(t, owner, "forbidden", "get", "events")
	in.mustRefuse(t, scheduler, "forbidden", "delete", "bpod", "web")
}

func (in *installed) testConfinement(t *testing.T) {
	berth, etcd, namespace := in.replicas[0].account, in.etcds[0].account, "--namespace="+harness.Namespace
	in.mustRefuse(t, berth, "forbidden", "get", "secrets", namespace)
	in.mustRefuse(t, berth, "forbidden", "run", "pod", "--image=image")
	in.mustRefuse(t, berth, "forbidden", "get", "apiservice", "v1.apps")
	in.mustRefuse(t, etcd, "forbidden", "get", "secret", "berth-serving-ca", namespace)
}

func (in *installed) testPriorityClass(t *testing.T) {
	run := func(namespace string) harness.Result {
		return in.Admin.TryKubectl(t, "", "run", "pod", "--namespace="+namespace, "--image=image", "--dry-run=server",
			"--output=jsonpath={.spec.preemptionPolicy}", `--overrides={"spec": {"priorityClassName": "berth",
			"securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
			"containers": [{"name": "pod", "image": "image",
				"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}}`)
	}
	eventually(t, "a tenant's pod to be denied", func() bool {
		return strings.Contains(run("default").Stderr, "only for pods in berth-system")
	}, true)
	expect(t, "berth's own pod", run(harness.Namespace), harness.Result{Stdout: "Never"})
}

func (in *installed) testMemory(t *testing.T) {
	request := func(memory string) {
		in.Admin.Kubectl(t, "set", "resources", "deployment/berth", "--namespace="+harness.Namespace, "--containers=berth",
			"--requests=memory="+memory, "--field-manager=kubectl")
	}
	in.Admin.Kubectl(t, "run", "counted", "--image=image")
	defer in.Admin.Kubectl(t, "delete", "pod", "counted")
	awaitDoctor(t, in.Admin, "", "the requests suit the cluster's 1 pods")
	request("1Ki")
	awaitDoctor(t, in.Admin, "memory", "deployment/berth requests 1Ki")
	request("384Mi")
}

func (in *installed) testEtcdAuthentication(t *testing.T) {
	files := in.replicas[0].volumes["etcd-tls"]
	admin := in.CA.Client(t, "admin", "system:masters")
	for _, port := range []string{"client", "client-http", "peer"} {
		connect := func(certFile, keyFile string) error {
			config, err := rest.TLSConfigFor(&rest.Config{
				TLSClientConfig: rest.TLSClientConfig{
					CAFile: filepath.Join(files, "ca.crt"), CertFile: certFile, KeyFile: keyFile, NextProtos: []string{"h2"},
					ServerName: "berth-etcd." + harness.Namespace + ".svc",
				},
			})
			harness.Must(t, err)
			config.MaxVersion = tls.VersionTLS12 // In 1.3 a client learns of a refusal only when it reads.
			connection, err := tls.Dial("tcp", in.etcds[0].address(port), config)
			if err == nil {
				_ = connection.Close()
			}
			return err
		}
		harness.Must(t, connect(filepath.Join(files, "tls.crt"), filepath.Join(files, "tls.key")))
		if connect("", "") == nil {
			t.Errorf("the %s port accepted a client without a certificate", port)
		}
		if connect(admin.CertFile, admin.KeyFile) == nil {
			t.Errorf("the %s port accepted a certificate from the cluster's authority", port)
		}
	}
}

func (in *installed) authorities(t *testing.T) string {
	return in.Admin.Kubectl(t, "get", "secrets", "--namespace="+harness.Namespace, "--output=jsonpath={.items[*].data}") +
		string(in.apiService(t).Spec.CABundle)
}

func (in *installed) testReapply(t *testing.T) {
	before := in.authorities(t)
	if strings.Count(before, "ca.key") != 2 {
		t.Fatal("the two authorities are not in their Secrets")
	}
	in.Admin.Kubectl(t, "apply", "--server-side", "-k", in.overlay)
	in.Admin.Kubectl(t, "apply", "-k", in.overlay)
	if in.authorities(t) != before {
		t.Error("the Secrets or the caBundle changed")
	}
}

func (in *installed) testSwitchTo(t *testing.T, kustomization string) {
	in.mustRefuse(t, in.Admin, `"berth-etcd" is invalid`, "apply", "--server-side", "--force-conflicts",
		"--dry-run=server", "-k", harness.Path(t, kustomization))
}

// testEtcdOutage replaces the etcd pod. Meanwhile berth must stay in its Service and in discovery.
func (in *installed) testEtcdOutage(t *testing.T) {
	in.Admin.Kubectl(t, "apply", in.example(t, "host"))
	etcd, replica, bundle := in.etcds[0], in.replicas[0], in.apiService(t).Spec.CABundle
	container := replica.spec.Containers[0]
	etcd.Kill()
	harness.Eventually(t, "berth to miss etcd", func() error {
		ready := container.ReadinessProbe.DeepCopy()
		if ready.HTTPGet.Path = "/readyz"; replica.probe(ready, bundle) == nil {
			return errors.New("it is still ready")
		}
		return nil
	})
	harness.Must(t, replica.probe(container.StartupProbe, bundle))
	harness.Must(t, replica.probe(container.ReadinessProbe, bundle))
	harness.Must(t, replica.probe(container.LivenessProbe, bundle))
	harness.Must(t, harness.Probe(in.Admin.Config, "/apis/berth.dev/v1alpha1"))

	etcd.launch(t, in.etcds)
	harness.Eventually(t, "the host to be back", func() error {
		return harness.Probe(in.Admin.Config, "/apis/berth.dev/v1alpha1/hosts/h1")
	})
}

// testRotation lasts until the first authority has left the bundle. kube-apiserver does not verify
// certificates when it decides that an APIService is Available, so real requests are made as well.
func (in *installed) testRotation(t *testing.T) {
	first := in.apiService(t)
	authorities, err := certutil.ParseCertsPEM(first.Spec.CABundle)
	harness.Must(t, err)
	oldest, err := certutil.EncodeCertificates(authorities[0])
	harness.Must(t, err)
	deadline, overlapped := time.Now().Add(harness.Patience), false
	for range time.Tick(500 * time.Millisecond) {
		service := in.apiService(t)
		if now, was := service.Status.Conditions[0], first.Status.Conditions[0]; now != was ||
			now.Status != metav1.ConditionTrue {
			t.Fatalf("the APIService was %+v and is %+v", was, now)
		}
		harness.Must(t, harness.Probe(in.Admin.Config, "/apis/berth.dev/v1alpha1/hosts"))
		for _, replica := range in.replicas {
			harness.Must(t, replica.probe(replica.spec.Containers[0].LivenessProbe, service.Spec.CABundle))
		}
		if !bytes.Contains(service.Spec.CABundle, oldest) {
			break
		}
		overlapped = overlapped || len(service.Spec.CABundle) > len(oldest)
		if time.Now().After(deadline) {
			t.Fatal("the first authority is still in the bundle")
		}
	}
	if !overlapped {
		t.Error("the bundle never held two authorities")
	}
}

func (in *installed) testReplacement(t *testing.T) {
	old, err := certutil.ParseCertsPEM(in.apiService(t).Spec.CABundle)
	harness.Must(t, err)
	newest := old[len(old)-1]
	in.Admin.Kubectl(t, "patch", "secret", "berth-serving-ca", "--namespace="+harness.Namespace, "--type=merge",
		`--patch={"data":null}`)
	harness.Eventually(t, "every replica to use a new authority", func() error {
		bundle := in.apiService(t).Spec.CABundle
		current, err := certutil.ParseCertsPEM(bundle)
		harness.Must(t, err)
		if slices.ContainsFunc(current, newest.Equal) {
			return errors.New("the old one is still trusted")
		}
		for _, replica := range in.replicas {
			err = errors.Join(err, replica.probe(replica.spec.Containers[0].LivenessProbe, bundle))
		}
		return err
	})
	in.WaitForBerth(t)
}

func (in *installed) testLoss(t *testing.T) {
	in.etcds[0].Kill()
	in.replicas[0].Kill()
	for _, args := range [][]string{
		{"apply", in.example(t, "host"), in.example(t, "pod")},
		{"create", in.example(t, "binding")},
	} {
		harness.Eventually(t, fmt.Sprint("kubectl ", args), func() error {
			if result := in.Admin.TryKubectl(t, "", args...); result.Code != 0 {
				return errors.New(result.Stderr)
			}
			return nil
		})
	}
	if host := in.Admin.Kubectl(t, "get", "bpod", "web", "--output=jsonpath={.spec.host}"); host != "h1" {
		t.Errorf("the pod is on %q, want h1", host)
	}
}

// testUninstall runs the manual's commands while a namespace holds a claim, which has a finalizer.
func (in *installed) testUninstall(t *testing.T, kustomization string) {
	in.Admin.Kubectl(t, "create", "namespace", "tenant")
	in.Admin.Kubectl(t, "apply", "--namespace=tenant", in.example(t, "pool"), in.example(t, "claim"))
	for _, part := range []string{"artifacts/preemption", "artifacts/gang-scheduler"} {
		in.Admin.Kubectl(t, "apply", "-k", harness.Path(t, part))
	}
	in.InstallGuard(t, "strict")
	for _, replica := range in.replicas {
		replica.Kill() // Uninstalling must not depend on a working berth.
	}

	script := harness.Documented(t, "install.md", "Uninstall", 0)
	contains(t, strings.SplitN(script, "\n", 2)[0], "berth-guard")
	in.runScript(t, strings.ReplaceAll(script, "-k artifacts ", "-k "+kustomization+" "))

	in.Admin.Kubectl(t, "delete", "namespace", "tenant")
	in.expectNothingLeft(t)
}

func (in *installed) expectNothingLeft(t *testing.T) {
	left := in.Admin.Kubectl(t, "get", "namespaces,apiservices,clusterroles,clusterrolebindings,roles,rolebindings,"+
		"validatingadmissionpolicies,validatingadmissionpolicybindings,"+
		"validatingwebhookconfigurations,priorityclasses,flowschemas,prioritylevelconfigurations",
		"--all-namespaces", "--output=name")
	for name := range strings.Lines(left) {
		if strings.Contains(name, "berth") {
			t.Errorf("%s is left", strings.TrimSpace(name))
		}
	}
}
