package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/test/internal/harness"
)

const generatedNodes = 12

// missingClaim keeps a pod out of kube-scheduler's queue.
const missingClaim = "missing"

var nominatedNodes = []int{2, 3, 8, 9}

func nodeName(i int) string { return fmt.Sprintf("n%02d", i) }

// generator makes a small, crowded cluster in which every constraint bites.
type generator struct {
	*rand.Rand
	t         *testing.T
	cluster   *harness.Cluster
	manifests []string
	serial    int
	// minor is the cluster's version, and gated is true if it has the optional gates on.
	minor int
	gated bool
}

// since gives the text on the releases that have it by default.
func (g *generator) since(minor int, text string) string {
	if g.minor < minor {
		return ""
	}
	return text
}

func (g *generator) ifGated(text string) string {
	if !g.gated {
		return ""
	}
	return text
}

func (g *generator) pick(options ...string) string { return options[g.IntN(len(options))] }

// sometimes gives the text once in so many calls.
func (g *generator) sometimes(in int, text string) string {
	if g.IntN(in) > 0 {
		return ""
	}
	return text
}

func (g *generator) add(format string, args ...any) {
	g.manifests = append(g.manifests, fmt.Sprintf(format, args...))
}

func (g *generator) flush() {
	g.cluster.Admin.KubectlIn(g.t, "---\n"+strings.Join(g.manifests, "\n---\n"), "create", "--validate=false", "-f", "-")
	g.manifests = nil
}

func (g *generator) build() {
	for _, namespace := range []string{"a, labels: {team: x}", "b, labels: {team: x}", "c, labels: {team: z}"} {
		g.add("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", namespace)
	}
	g.add("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}")
	g.add("%s", g.since(34, "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, "+
		"spec: {extendedResourceName: example.com/gpu}}"))
	g.add("{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: rare.example.com}, " +
		"spec: {preventPodSchedulingIfMissing: true}}")
	g.add(
		"{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: csi.example.com}, spec: {storageCapacity: true}}")
	for _, class := range []string{
		"made}, provisioner: csi.example.com", "local}, provisioner: kubernetes.io/no-provisioner",
		"ebs}, provisioner: kubernetes.io/aws-ebs",
	} {
		g.add(
			"{apiVersion: storage.k8s.io/v1, kind: StorageClass, volumeBindingMode: WaitForFirstConsumer, metadata: "+
				"{name: %s}", class)
	}
	for zone, room := range []string{"capacity: 9Gi", "capacity: 9Gi, maximumVolumeSize: 1Gi"} {
		g.add(
			"{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: z%d, namespace: a}, "+
				"storageClassName: made,"+
				" nodeTopology: {matchLabels: {topology.kubernetes.io/zone: z%[1]d}}, %s}", zone, room)
	}
	for i := range generatedNodes {
		g.addNode(i)
	}
	for _, namespace := range []string{"a", "b", "c"} {
		g.addClaims(namespace)
	}
	for range 30 {
		g.add("%s", g.pod("placed", fmt.Sprintf("nodeName: %s, %s", nodeName(g.IntN(generatedNodes)), g.affinity(6, 0))))
	}
	g.flush()
	pods := g.cluster.Client.CoreV1().Pods
	for i, pod := range must(pods("").List(g.t.Context(), metav1.ListOptions{}))(g.t).Items {
		switch i % 6 {
		case 0: // With no kubelet it stays, terminating.
			harness.Must(g.t, pods(pod.Namespace).Delete(g.t.Context(), pod.Name, metav1.DeleteOptions{}))
		case 1, 2:
			g.resize(&pod)
		}
	}
	for i := 0; i < generatedNodes; i += 3 {
		g.cluster.Admin.Kubectl(g.t, "patch", "pv", nodeName(i), "--subresource=status",
			`--patch={"status":{"phase":"Available"}}`)
	}
}

// resize gives a pod another amount than it asks for, as its kubelet would report during a resize.
func (g *generator) resize(pod *corev1.Pod) {
	has := cpus(g.pick("250m", "2"))
	actuated := &corev1.ResourceRequirements{Requests: has}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "c", AllocatedResources: has, Resources: actuated}}
	if pod.Spec.Resources != nil {
		pod.Status.AllocatedResources, pod.Status.Resources = has, actuated
	}
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodResizePending, Status: corev1.ConditionTrue,
		Reason: g.pick(corev1.PodReasonDeferred, corev1.PodReasonInfeasible),
	}}
	must(g.cluster.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(g.t.Context(), pod, metav1.UpdateOptions{}))(g.t)
}

func (g *generator) addNode(i int) {
	name, labels, spec := nodeName(i), "", ""
	if i > 0 {
		labels = fmt.Sprintf("topology.kubernetes.io/zone: z%d, topology.ebs.csi.aws.com/zone: z%[1]d, ", i%3)
	}
	if i < 9 {
		labels += "rack: " + g.pick("r0", "r1") + ", "
	}
	switch i {
	case 4:
		spec = "unschedulable: true"
	case 5, 7:
		spec = "taints: [{key: special, effect: " + g.pick("NoSchedule", "NoExecute") + "}]"
	case 6:
		spec = "taints: [{key: special, effect: PreferNoSchedule}]"
	case 10, 11:
		spec = g.ifGated("taints: [{key: level, effect: NoSchedule, value: '" + g.pick("3", "7") + "'}]")
	}
	g.add(
		"{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%sdisk: %s, kubernetes.io/hostname: %[1]s}}, spec: "+
			"{%[4]s},"+
			" status: {allocatable: {cpu: 4, pods: %[5]s, %[6]s}, declaredFeatures: [%[7]s]}}", name, labels,
		g.pick("ssd", "hdd"), spec, g.pick("110", "110", "4"), []string{"example.com/gpu: 1", "", "example.com/gpu: 0"}[i%3],
		[]string{"RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport"}[i%2])
	g.add(
		"{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %s, annotations: "+
			"{storage.alpha.kubernetes.io/migrated-plugins: kubernetes.io/aws-ebs}},"+
			" spec: {drivers: [{name: csi.example.com, nodeID: i, allocatable: {count: %d}}, {name: ebs.csi.aws.com, nodeID: "+
			"i, allocatable: {count: %d}}, %s]}}", name, 1+g.IntN(2), g.IntN(3),
		g.sometimes(2, "{name: rare.example.com, nodeID: i}"))
	g.add(
		"{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {storageClassName: local, accessModes: "+
			"[ReadWriteOnce], capacity: {storage: %s},"+
			" local: {path: /d}, nodeAffinity: {required: %s}}}", name, g.pick("1Gi", "3Gi"),
		g.nodeSelector("kubernetes.io/hostname", name))
	if i%4 == 1 {
		g.add(
			"{apiVersion: v1, kind: PersistentVolume, metadata: {name: left-%s}, spec: {accessModes: [ReadWriteOnce], "+
				"capacity: {storage: 1}, csi: {driver: csi.example.com, volumeHandle: left-%[1]s}}}", name)
		g.add(
			"{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: %s}, spec: {attacher: csi.example.com, "+
				"nodeName: %[1]s, source: {persistentVolumeName: left-%[1]s}}}", name)
	}
}

func (g *generator) nodeSelector(key, value string) string {
	return fmt.Sprintf("{nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}", key, value)
}

func (g *generator) addClaims(namespace string) {
	claim := func(name, metadata, mode, spec string) {
		g.add(
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, namespace: %s, %s}, spec: {accessModes: [%s],"+
				" resources: {requests: {storage: 2Gi}}, %s}}", name, namespace, metadata, mode, spec)
	}
	for _, class := range []string{"made", "local", "ebs"} {
		claim(class, "", "ReadWriteOnce", "storageClassName: "+class)
	}
	claim("immediate", "", "ReadWriteOnce", "")
	for _, name := range []string{"plain", "other", "zoned", "pinned", "single", "intree", "rare"} {
		volume, labels, mode := namespace+"-"+name, "", "ReadWriteOnce"
		source := "csi: {driver: csi.example.com, volumeHandle: " + volume + "}"
		switch name {
		case "zoned":
			labels = g.pick("topology.kubernetes.io/zone: z1", "failure-domain.beta.kubernetes.io/zone: z0__z2")
		case "pinned":
			source += ", nodeAffinity: {required: " + g.nodeSelector("disk", "ssd") + "}"
		case "single":
			mode = "ReadWriteOncePod"
		case "intree":
			source = fmt.Sprintf("awsElasticBlockStore: {volumeID: vol-%x}, nodeAffinity: {required: %s}", namespace,
				g.nodeSelector("failure-domain.beta.kubernetes.io/zone", "z0, z1"))
		case "rare":
			source = "csi: {driver: rare.example.com, volumeHandle: " + volume + "}"
		}
		g.add(
			"{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s, labels: {%s}}, spec: {accessModes: [%s], "+
				"capacity: {storage: 2Gi}, claimRef: {namespace: %s, name: %s}, %s}}", volume, labels, mode, namespace,
			name, source)
		claim(name, "annotations: {pv.kubernetes.io/bind-completed: 'yes'}", mode, "volumeName: "+volume)
	}
	if namespace == "a" {
		g.add(
			"{apiVersion: v1, kind: Pod, metadata: {name: user, namespace: a}, spec: {nodeName: n01, containers: [{name: c, " +
				"image: i}], volumes: [{name: v, persistentVolumeClaim: {claimName: single}}]}}")
	}
}

func (g *generator) selector() string {
	return g.pick("{matchLabels: {app: web}}", "{matchLabels: {app: db}}", "{matchLabels: {app: web, tier: one}}",
		"{matchLabels: {app: rare}}", "{}", "null",
		"{matchExpressions: [{key: app, operator: In, values: [db, rare]}]}",
		"{matchExpressions: [{key: app, operator: NotIn, values: [web, db]}]}",
		"{matchExpressions: [{key: tier, operator: Exists}]}")
}

func (g *generator) terms(keys ...string) string {
	var terms []string
	for range 1 + g.IntN(5)/4 {
		selector := g.selector()
		terms = append(terms, fmt.Sprintf("{topologyKey: %s, labelSelector: %s, %s}", g.pick(keys...), selector,
			g.pick("", "", "namespaces: [b, c]", "namespaceSelector: {}",
				"namespaces: [c], namespaceSelector: {matchLabels: {team: x}}")))
	}
	return "{requiredDuringSchedulingIgnoredDuringExecution: [" + strings.Join(terms, ", ") + "]}"
}

// affinity has anti-affinity once in so many calls. A candidate may have the other two kinds as often.
func (g *generator) affinity(anti, others int) string {
	const hostname, zone = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
	text := g.sometimes(anti, "podAntiAffinity: "+g.terms(hostname, hostname, hostname, zone, "rack")+", ")
	if others > 0 {
		text += g.sometimes(others, "podAffinity: "+g.terms(hostname, zone, "rack")+", ") +
			g.sometimes(2*others,
				"nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+g.nodeSelector(zone, "z0, z1")+"}")
	}
	return "affinity: {" + text + "}, "
}

func (g *generator) spread(key string) string {
	return fmt.Sprintf("{topologyKey: %s, whenUnsatisfiable: DoNotSchedule, maxSkew: %s, labelSelector: %s, %s%s%s}", key,
		g.pick("1", "1", "2"), g.selector(),
		g.sometimes(4, "minDomains: 4, "), g.sometimes(3, "nodeAffinityPolicy: Ignore, "),
		g.sometimes(3, "nodeTaintsPolicy: Honor"))
}

func (g *generator) pod(prefix, spec string) string {
	g.serial++
	claims := []string{"plain", "other", "zoned", "pinned", "intree"}
	if prefix == "candidate" {
		claims = append(claims, "single", "single", "made", "made", "local", "ebs", "immediate", "missing", "rare", "rare")
	}
	volumes := g.sometimes(3, "{name: v, persistentVolumeClaim: {claimName: "+g.pick(claims...)+"}}, ") +
		g.sometimes(3, "{name: w, "+g.inlineDisk()+"}")
	spec += g.since(34, g.sometimes(8, "resources: {requests: {cpu: 1500m}}, "))
	container := "ports: [" + g.sometimes(6, "{containerPort: 80, hostPort: 80}") + "], "
	if prefix == "candidate" {
		spec += g.ifGated(g.sometimes(8, "hostNetwork: true, hostUsers: false, "))
		container += g.since(36, g.sometimes(8, "restartPolicy: Never, restartPolicyRules: "+
			"[{action: RestartAllContainers, exitCodes: {operator: In, values: [1]}}], "))
	}
	return fmt.Sprintf(
		"{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, namespace: %s, labels: {app: %s, %s}}, spec: {%s volumes: [%s],"+
			" containers: [{name: c, image: i, resources: {requests: {cpu: %s}, limits: {%s}}, %s}]}}", prefix, g.serial,
		g.pick("a", "a", "b", "c"),
		g.pick("web", "web", "web", "db", "db", "rare"), g.sometimes(2, "tier: one"), spec, volumes,
		g.pick("0", "500m", "1"), g.sometimes(10, "example.com/gpu: 1"), container)
}

func (g *generator) inlineDisk() string {
	name, readOnly := g.pick("a", "a", "b"), g.pick("readOnly: true", "readOnly: true", "")
	return g.pick(
		fmt.Sprintf("awsElasticBlockStore: {volumeID: vol-%s, %s}", name, readOnly),
		fmt.Sprintf("gcePersistentDisk: {pdName: %s, %s}", name, readOnly),
		fmt.Sprintf("iscsi: {targetPortal: p, lun: %d, iqn: 'iqn.2001-04.com.example:%s', %s}", g.IntN(2), name, readOnly),
		fmt.Sprintf("rbd: {monitors: [%s], image: %s, %s}", g.pick("m1", "m2", "m1, m2"), name, readOnly))
}

func (g *generator) create(manifest string) *corev1.Pod {
	var pod corev1.Pod
	harness.Must(g.t, yaml.UnmarshalStrict([]byte(manifest), &pod))
	return must(g.cluster.Client.CoreV1().Pods(pod.Namespace).Create(g.t.Context(), &pod, metav1.CreateOptions{}))(g.t)
}

// nominate gives some nodes a nominated pod, which a gate keeps waiting.
func (g *generator) nominate() {
	for _, node := range nominatedNodes {
		pod := g.create(
			fmt.Sprintf(
				"{metadata: {name: nominated-%d, namespace: a, labels: {app: db}}, spec: {schedulingGates: [{name: wait}], %s"+
					" containers: [{name: c, image: i, resources: {requests: {cpu: 3}}}]}}", node, g.affinity(2, 0)))
		g.cluster.Admin.Kubectl(g.t, "patch", "pod", pod.Name, "-n=a", "--subresource=status",
			`--patch={"status":{"nominatedNodeName":"`+nodeName(node)+`"}}`)
	}
}

func (g *generator) candidates(n int) (pods []*corev1.Pod) {
	for i := range n {
		spreads := g.spread(g.pick("topology.kubernetes.io/zone", "kubernetes.io/hostname")) +
			g.sometimes(3, ", "+g.spread("rack"))
		spec := g.affinity(5, 5) + g.sometimes(3, "topologySpreadConstraints: ["+spreads+"], ") +
			g.sometimes(6, "nodeSelector: {disk: ssd}, ") +
			"tolerations: [" + g.sometimes(3, "{operator: Exists, key: "+g.pick("special", "''")+"}, ") +
			g.ifGated(g.sometimes(2, "{key: level, value: '5', operator: "+g.pick("Lt", "Gt")+"}")) + "], " +
			g.sometimes(3, "priorityClassName: high, ")
		if i%15 != 0 || g.minor < 34 {
			pods = append(pods, g.create(g.pod("candidate", spec)))
			continue
		}
		// Every other such pod gets its claim. A gate keeps it back until that is reserved for it.
		claim := []string{fmt.Sprint("d", i), missingClaim}[i%2]
		pod := g.create(g.pod("candidate",
			spec+"schedulingGates: [{name: wait}], resourceClaims: [{name: d, resourceClaimName: "+claim+"}], "))
		if pods = append(pods, pod); i%2 == 0 {
			g.add(
				"{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: d%d, namespace: %s}, spec: {devices: "+
					"{requests: [{name: r, exactly: {deviceClassName: gpu}}]}}}", i, pod.Namespace)
			g.flush()
			g.cluster.Admin.Kubectl(g.t, "patch", fmt.Sprint("resourceclaim/d", i), "-n", pod.Namespace, "--subresource=status",
				"--type=merge", "--patch", fmt.Sprintf(
					"status: {reservedFor: [{resource: pods, name: %s, uid: %s}], allocation: {nodeSelector: %s, devices: {results: "+
						"[{request: r, driver: d.example.com, pool: p, device: d%d}]}}}",
					pod.Name, pod.UID, g.nodeSelector("rack", "r0"), i))
		}
		g.cluster.Admin.Kubectl(g.t, "patch", "pod", pod.Name, "-n", pod.Namespace, "--type=merge",
			`--patch={"spec":{"schedulingGates":null}}`)
	}
	return pods
}
