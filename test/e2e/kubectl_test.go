package e2e_test

import (
	"errors"
	"strings"
	"testing"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

const hostAndPod = `
apiVersion: berth.dev/v1alpha1
kind: Host
metadata: {name: NS-h, labels: {test: NS}}
spec:
  allocatable: {cpu: 4, memory: 16Gi}
  taints: [{key: drain, effect: NoExecute}]
---
apiVersion: berth.dev/v1alpha1
kind: Pod
metadata: {name: web, annotations: {kept: "yes", task: old}}
spec:
  requests: {cpu: 0.5}
  tolerations: [{key: drain}]
  hostPorts: [{port: 8080}]
`

const webBinding = `
apiVersion: berth.dev/v1alpha1
kind: Binding
metadata: {name: web, annotations: {task: t-17}, labels: {tier: front}}
target: {name: NS-h}
`

func (f *fixture) awaitOutput(process *harness.Process, text string) {
	f.t.Helper()
	harness.Eventually(f.t, "kubectl to print "+text, func() error {
		if !strings.Contains(process.Log(), f.expand(text)) {
			return errors.New(process.Log())
		}
		return nil
	})
}

func TestKubectlTakesAPodThroughItsLife(t *testing.T) {
	f := newFixture(t)
	f.contains(f.kubectl(hostAndPod, "apply", "-f", "-"), "host.berth.dev/NS-h created", "pod.berth.dev/web created")
	watch := f.servers[0].StartKubectl(t, "get", "bpod", "--watch", "--namespace", f.ns)
	f.awaitOutput(watch, "Pending")

	f.contains(f.kubectl(webBinding, "create", "--save-config", "-f", "-", "-o", "yaml"), "result: Bound",
		"staticBindings: []", "dynamicProvisions: []")
	f.awaitOutput(watch, "NS-h")
	pod := f.pod("web")
	f.contains(pod.Annotations["kubectl.kubernetes.io/last-applied-configuration"], `"kind":"Pod"`)
	f.equal("metadata", []string{pod.Annotations["kept"], pod.Annotations["task"], pod.Labels["tier"]},
		[]string{"yes", "t-17", "front"})
	f.contains(f.kubectl(webBinding, "create", "-f", "-", "-o", "yaml"), "result: AlreadyBound")

	refused := f.tryKubectl(strings.Replace(webBinding, "NS-h", "other", 1), "create", "-f", "-")
	f.contains(refused.Stderr, "(Conflict)", "HostMismatch", `"NS-h"`)
	harness.Eventually(t, "describe to show the refusal", func() error {
		if text := f.kubectl("", "describe", "bpod", "web"); !strings.Contains(text, "BindingRefused") {
			return errors.New(text)
		}
		return nil
	})

	f.kubectl("", "wait", "bhost/NS-h", "--for=jsonpath={.status.allocated.cpu}=500m", "--timeout=100s")
	f.contains(f.kubectl("", "get", "bhost", "NS-h"), "CPU", "500m/4", "drain:NoExecute")
	f.contains(f.kubectl("", "get", "berth", "-o", "wide"), "host.berth.dev/NS-h", "pod.berth.dev/web", "cpu=500m")
	f.equal("selected", f.kubectl("", "get", "bpod", "--field-selector=spec.host=NS-h,status.phase=Bound", "-o", "name"),
		"pod.berth.dev/web\n")

	f.kubectl("", "patch", "bpod", "web", "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Running"}}`)
	f.awaitOutput(watch, "Running")
	f.contains(f.tryKubectl(hostAndPod, "delete", "-f", "-").Stdout, `"NS-h" deleted`, `"web" deleted`)
	f.contains(f.tryKubectl("", "get", "bpod", "web").Stderr, `pods.berth.dev "web" not found`)
}

func TestApplyingAgainChangesNothing(t *testing.T) {
	for name, flags := range map[string][]string{"client-side": nil, "server-side": {"--server-side"}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			args := append([]string{"apply", "-f", "-", "-o", "jsonpath={.items[*].metadata.resourceVersion}"}, flags...)
			f.kubectl(hostAndPod, args...)
			// A clock that was restarted would otherwise show the same second.
			editInEtcd(f, "hosts/NS-h", func(host *api.Host) {
				host.Spec.Taints[0].TimeAdded.Time = host.CreationTimestamp.AddDate(-1, 0, 0)
			})
			before := f.kubectl(hostAndPod, "get", "-f", "-", "-o", "jsonpath={.items[*].metadata.resourceVersion}")
			f.equal("resource versions", f.kubectl(hostAndPod, args...), before)
		})
	}
}

func TestManifestsAsPeopleTypeThem(t *testing.T) {
	const pod = "apiVersion: berth.dev/v1alpha1\nkind: Pod\nmetadata:\n  name: p\nspec:\n  requests:\n    cpu: 0.5\n"
	const inJSON = `{"apiVersion":"berth.dev/v1alpha1","kind":"Pod","metadata":{"name":"p"},` +
		`"spec":{"requests":{"cpu":0.5},"claims":null}}`
	for name, manifest := range map[string]string{
		"CRLF":              strings.ReplaceAll(pod, "\n", "\r\n"),
		"BOM":               "\uFEFF" + pod,
		"several documents": "---\n# nothing here\n---\n" + pod + "---\n",
		"JSON":              inJSON,
		"List":              "apiVersion: v1\nkind: List\nitems:\n- " + inJSON + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.kubectl(manifest, "create", "-f", "-")
			f.equal("cpu", f.pod("p").Spec.Requests.Cpu().String(), "500m")
		})
	}
}

func TestKubectlLeavesAMisspeltFieldToTheServer(t *testing.T) {
	f := newFixture(t)
	f.kubectl(hostAndPod, "create", "-f", "-")
	set := "apiVersion: berth.dev/v1alpha1\nkind: BindingSet\nmetadata: {name: s}\n"
	for _, manifest := range []string{webBinding, set} {
		f.contains(f.tryKubectl(manifest+"typo: 1\n", "create", "-f", "-").Stderr, "Error from server (BadRequest)",
			`unknown field "typo"`)
	}
	f.equal("phase", f.pod("web").Status.Phase, api.PodPending)
}

func TestKubectlCreatesASet(t *testing.T) {
	f := newFixture(t)
	f.add(f.aHost("h", "2"), aPod("a", "1"), aPod("b", "1"), aPod("c", "1"))
	const set = `
apiVersion: berth.dev/v1alpha1
kind: BindingSet
metadata: {name: train}
bindings:
- {metadata: {name: a}, target: {name: NS-h}}
- {metadata: {name: b}, target: {name: NS-h}}
`
	f.contains(f.kubectl(set, "create", "-f", "-"), "bindingset.berth.dev/train created")
	f.equal("set", f.pod("b").Status.BindingSet, "train")
	partial := f.tryKubectl(set+"- {metadata: {name: c}, target: {name: NS-h}}\nmode: Independent\n", "create", "-f", "-")
	f.equal("exit code", partial.Code, 0)
	f.contains(partial.Stderr, "Warning: 1 of 3 bindings were refused", "bindings[2]")
}

func TestAMemberOfNoPoolGetsAWarning(t *testing.T) {
	f := newFixture(t)
	const member = "{apiVersion: berth.dev/v1alpha1, kind: Member, metadata: {generateName: NS-}, spec: {pool: NS}}"
	f.contains(f.tryKubectl(member, "create", "-f", "-").Stderr, "Warning: spec.pool: there is no pool")
	f.kubectl("{apiVersion: berth.dev/v1alpha1, kind: Pool, metadata: {name: NS}, spec: {namespaces: [NS]}}",
		"create", "-f", "-")
	f.equal("with its pool", f.tryKubectl(member, "create", "-f", "-").Stderr, "")
}

func TestKubectlExplainsEveryField(t *testing.T) {
	f := newFixture(t)
	for _, resource := range []string{
		"hosts", "pods", "bindings", "bindingsets", "pools", "members", "claims", "claimsets",
	} {
		f.contains(f.kubectl("", "explain", resource), "GROUP:      berth.dev", "FIELDS:")
	}
	f.contains(f.kubectl("", "explain", "binding.metadata"), "merged into the pod's")
	f.contains(f.kubectl("", "explain", "bpool.spec.reclaimPolicy", "--output=plaintext-openapiv2"),
		"The default is Clean")
	f.contains(f.tryKubectl("", "version").Stdout, "Server Version: v1.", "+berth-")
	for _, path := range []string{"/openapi/v2", "/openapi/v3/apis/berth.dev/v1alpha1"} {
		if document := f.kubectl("", "get", "--raw", path); strings.Contains(document, "__internal") {
			t.Errorf("%s shows the internal version", path)
		}
	}
}

func TestKubectlWaitsForAClaim(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	member := f.aMember("m")
	member.Spec.InitialState = api.MemberInstalling
	f.add(member, f.aClaim("job"))
	wait := f.servers[1].StartKubectl(t, "wait", "--for=condition=Ready", "bclaim/job", "--timeout=100s",
		"--namespace", f.ns)
	f.contains(f.kubectl("", "get", "bclaim"), "Pending")
	f.kubectl("", "patch", "bmember", "NS-m", "--subresource=status", "--type=merge", "-p",
		`{"status":{"state":"Running"}}`)
	f.equal("exit code of kubectl wait", wait.Wait(t), 0)
	f.contains(f.kubectl("", "get", "bmember", "--field-selector=spec.pool=NS,status.state=Running"), "NS/job")
	f.kubectl("", "delete", "bclaim", "job", "--cascade=foreground")
	f.equal("state", f.member("m").Status.State, api.MemberDirty)
}
