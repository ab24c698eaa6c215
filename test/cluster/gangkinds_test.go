package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// podGroupCRD stands in for another project's, of which only the names matter.
func podGroupCRD(group, version string) string {
	return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: podgroups.%[1]s,
  annotations: {api-approved.kubernetes.io: unapproved}},
  spec: {group: %[1]s, scope: Namespaced, names: {plural: podgroups, kind: PodGroup}, versions: [{name: %[2]s,
    served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
`, group, version)
}

// This cluster has no guard, and gets its CRDs after the scheduler has started.
func TestTheRecipesForGangs(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.ClusterOptions{Flags: []string{
		"--feature-gates=GenericWorkload=true,TopologyAwareWorkloadScheduling=true",
		"--runtime-config=scheduling.k8s.io/v1beta1=true",
	}})
	replica := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
	p := &plane{Cluster: cluster, replicas: []*harness.Berth{replica, replica}}
	p.StartControllers(t, []string{"job", "deployment", "replicaset"})
	p.StartGangScheduler(t, "--scheduler-name=volcano", "--config="+harness.WriteFile(t, "gangs.yaml",
		[]byte(harness.DocumentedYAML(t, "gang-scheduling.md", "Placement", 0))))
	p.Admin.KubectlIn(t, podGroupCRD("scheduling.x-k8s.io", "v1alpha1")+podGroupCRD("scheduling.volcano.sh", "v1beta1"),
		"create", "-f", "-")
	p.AwaitCRDs(t)

	for heading, status := range map[string]struct{ object, path, before, after string }{
		"A label": {},
		"Kubernetes' PodGroup": {
			"podgroups.scheduling.k8s.io", `conditions[?(@.type=="PodGroupInitiallyScheduled")].reason`,
			"Unschedulable", "Scheduled",
		},
		"The coscheduling plugin's PodGroup": {},
		"Volcano's PodGroup":                 {"podgroups.scheduling.volcano.sh", "phase", "Inqueue", "Inqueue"},
	} {
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			s := newSiteOn(t, p)
			awaitStatus := func(want string) {
				if status.object != "" {
					eventually(t, "the group's status", func() string {
						return s.Admin.Kubectl(t, "get", "-n", s.ns, status.object, "train", "-o=jsonpath={.status."+status.path+"}")
					}, want)
				}
			}
			s.addNode("first", "1", s.schedulable)
			s.applyRecipe(harness.GangRecipe(t, heading, 0))
			eventually(t, "the pods", s.reasons, standing{"Unschedulable": 3})
			awaitStatus(status.before)
			s.addNode("second", "1", s.schedulable)
			eventually(t, "the pods", s.reasons, standing{"placed": 2, "Unschedulable": 1})
			awaitStatus(status.after)
		})
	}
	t.Run("a PodGroup's topology", func(t *testing.T) {
		t.Parallel()
		s := newSiteOn(t, p)
		for i, rack := range []string{"a", "b", "c", "c"} {
			s.addNode(fmt.Sprint(rack, i), "1", s.schedulable, func(n *corev1.Node) { n.Labels["rack"] = rack })
		}
		s.applyRecipe(strings.Replace(harness.GangRecipe(t, "Kubernetes' PodGroup", 0), "  schedulingPolicy:",
			"  schedulingConstraints: {topology: [{key: rack}]}\n  schedulingPolicy:", 1))
		eventually(t, "the pods", s.reasons, standing{"placed": 2, "Unschedulable": 1})
		expect(t, "their nodes", s.perNode(), map[string]int{s.global("c2"): 1, s.global("c3"): 1})
	})
}

// applyRecipe keeps the recipe's pods to the site's nodes.
func (s *site) applyRecipe(recipe string) {
	s.Admin.KubectlIn(s.t, strings.Replace(recipe, "      containers:",
		"      nodeSelector: {site: "+s.ns+"}\n      containers:", 1), "create", "-n", s.ns, "-f", "-")
}

// reasons is the standing of all the site's pods.
func (s *site) reasons() standing {
	return standingOf(must(s.core.Pods(s.ns).List(s.ctx, metav1.ListOptions{}))(s.t).Items)
}
