package cluster_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	"sigs.k8s.io/yaml"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "first seed of the comparison with kube-scheduler")
	seeds     = flag.Uint64("seeds", 1, "number of clusters in the comparison with kube-scheduler")
)

// TestBerthAcceptsWhatKubeSchedulerDoes holds 150 pods against 12 nodes in each generated cluster.
func TestBerthAcceptsWhatKubeSchedulerDoes(t *testing.T) { compareOnEachSeed(t) }

// The gates are those that let a pod carry more than it can by default.
func TestBerthAcceptsWhatKubeSchedulerDoesWithGatesOn(t *testing.T) {
	compareOnEachSeed(t, "--feature-gates=TaintTolerationComparisonOperators=true,UserNamespacesHostNetworkSupport=true")
}

func compareOnEachSeed(t *testing.T, gates ...string) {
	t.Parallel()
	met, minor := map[string]int{}, 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			cluster := harness.StartCluster(t, harness.ClusterOptions{Flags: gates})
			minor = cluster.Minor(t)
			compareWithScheduler(t, &generator{
				t: t, cluster: cluster, Rand: rand.New(rand.NewPCG(seed, uint64(len(gates)))), minor: minor, gated: gates != nil,
			}, gates, met)
		})
	}
	t.Log(met)
	if *firstSeed != 1 {
		return // The first cluster has every outcome. Another may lack one by chance.
	}
	for since, outcomes := range map[int]string{
		0: `accepted InsufficientResource HostPortConflict HostUnschedulable UntoleratedTaint HostSelectorMismatch
			ClaimHostMismatch ClaimNotFound ClaimInUse UnboundImmediateClaim NoMemberAvailable PodAntiAffinityConflict
			PodAffinityUnsatisfied TopologySpreadViolated VolumeLimitExceeded DiskConflict nominated CSIStorageCapacity
			preemption`,
		34: "DeviceNotAllocated", 36: "declare", 37: "installed",
	} {
		for _, outcome := range strings.Fields(outcomes) {
			if minor >= since && met[outcome] == 0 {
				t.Errorf("no pair met %s", outcome)
			}
		}
	}
}

// witnessConfig leaves out only the plugin that would take allocations back, and so change the cluster.
const witnessConfig = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 1000, burst: 1000}
leaderElection: {leaderElect: false}
profiles: [{schedulerName: default-scheduler, plugins: {postFilter: {disabled: [{name: DynamicResources}]}}}]
extenders: [{urlPrefix: %q, filterVerb: filter, preemptVerb: preempt, nodeCacheCapable: true}]`

// witness is an extender that is told which nodes passed kube-scheduler's own filters, and whom it would evict where.
// It lets only pods with the label "resident" go on, and nobody be evicted.
type witness struct {
	mu       sync.Mutex
	passed   map[types.UID][]string
	proposed map[types.UID]*extenderv1.ExtenderPreemptionArgs
}

func startWitness(t *testing.T, cluster *harness.Cluster, flags ...string) *witness {
	w := &witness{passed: map[types.UID][]string{}, proposed: map[types.UID]*extenderv1.ExtenderPreemptionArgs{}}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	cluster.StartScheduler(t, fmt.Sprintf(witnessConfig, cluster.User(t, "system:kube-scheduler").Kubeconfig, server.URL),
		flags...)
	return w
}

func (w *witness) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var filter extenderv1.ExtenderArgs
	var preempt extenderv1.ExtenderPreemptionArgs
	result := extenderv1.ExtenderFilterResult{NodeNames: &[]string{}}
	switch body := json.NewDecoder(r.Body); {
	case r.URL.Path == "/preempt" && body.Decode(&preempt) == nil:
		w.proposed[preempt.Pod.UID] = &preempt
	case r.URL.Path == "/filter" && body.Decode(&filter) == nil:
		if w.passed[filter.Pod.UID] = slices.Sorted(slices.Values(*filter.NodeNames)); filter.Pod.Labels["resident"] != "" {
			result.NodeNames = filter.NodeNames
		}
	}
	_ = json.NewEncoder(reply).Encode(result) // The scheduler has gone.
}

// verdict waits until kube-scheduler has tried a pod. The preemption is nil if it found none.
func (w *witness) verdict(s *site, pod *corev1.Pod) (nodes []string, preemption *extenderv1.ExtenderPreemptionArgs) {
	if claims := pod.Spec.ResourceClaims; len(claims) > 0 && *claims[0].ResourceClaimName == missingClaim {
		return nil, nil
	}
	eventually(s.t, "kube-scheduler to try "+pod.Name, func() bool {
		return slices.ContainsFunc(s.pod(pod.Name).Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodScheduled && c.Reason != corev1.PodReasonSchedulingGated
		})
	}, true)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.passed[pod.UID], w.proposed[pod.UID]
}

func compareWithScheduler(t *testing.T, g *generator, gates []string, met map[string]int) {
	cluster := g.cluster
	g.build()
	replica := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
	witness := startWitness(t, cluster, gates...)
	nominated := time.Now()
	g.nominate()
	pods := g.candidates(150)

	s := newSiteOn(t, &plane{Cluster: cluster, replicas: []*harness.Berth{replica, replica}})
	for i, pod := range pods {
		s.ns = pod.Namespace
		want, preemption := witness.verdict(s, pod)
		// berth lets an unused nomination lapse after a minute, and kube-scheduler never does. A restart counts it anew.
		if time.Since(nominated) > 30*time.Second {
			replica.Restart(t)
			nominated = time.Now()
			cluster.WaitForBerth(t)
		}
		got := must(s.why(s.Admin, pod.Name))(t)
		if !slices.Equal(got.Hosts, want) {
			t.Errorf("berth accepts %v, and kube-scheduler %v\n%s\n%s\n%s", got.Hosts, want, s.scheduledCondition(pod.Name),
				must(yaml.Marshal(got.Causes))(t), must(yaml.Marshal(pod.Spec))(t))
		}
		for _, node := range []string{nodeName(i % generatedNodes), nodeName(nominatedNodes[i%len(nominatedNodes)])} {
			_, err := s.berth.Bindings(s.ns).Create(s.ctx, aBinding(pod.Name, node), dryRun)
			expect(t, "a dry run of "+pod.Name+" on "+node, err == nil, slices.Contains(got.Hosts, node))
			for _, word := range []string{"nominated for it", "CSIStorageCapacity", "declare", "installed"} {
				met[strings.Fields(word)[0]] += strings.Count(fmt.Sprint(err), word)
			}
		}
		if preemption != nil {
			dropMiscounted(s, pod, preemption)
			kept := must(extend[extenderv1.ExtenderPreemptionResult](s, s.Admin, "preempt", preemption))(t)
			expect(t, "the nodes on which "+pod.Name+" may preempt", slices.Sorted(maps.Keys(kept.NodeNameToMetaVictims)),
				slices.Sorted(maps.Keys(preemption.NodeNameToMetaVictims)))
			met["preemption"] += len(kept.NodeNameToMetaVictims)
		}
		met["accepted"] += len(got.Hosts)
		for _, cause := range got.Causes {
			met[cause.Reason] += int(cause.Count)
		}
	}
}

// dropMiscounted leaves out the nodes where a victim is terminating and matches one of the pod's spreads.
// kube-scheduler takes that victim off a count that never included it, and so can propose evictions that do not help.
func dropMiscounted(s *site, pod *corev1.Pod, preemption *extenderv1.ExtenderPreemptionArgs) {
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		counted := metav1.ListOptions{LabelSelector: must(metav1.LabelSelectorAsSelector(spread.LabelSelector))(s.t).String()}
		for _, other := range must(s.core.Pods(pod.Namespace).List(s.ctx, counted))(s.t).Items {
			victims := preemption.NodeNameToMetaVictims[other.Spec.NodeName]
			is := func(victim *extenderv1.MetaPod) bool { return victim.UID == string(other.UID) }
			if other.DeletionTimestamp != nil && victims != nil && slices.ContainsFunc(victims.Pods, is) {
				delete(preemption.NodeNameToMetaVictims, other.Spec.NodeName)
			}
		}
	}
}

func (s *site) why(user *harness.User, pod string) (*api.Explanation, error) {
	var explanation api.Explanation
	return &explanation, s.as(user).RESTClient().Get().Namespace(s.ns).Resource("pods").Name(pod).SubResource("why").
		Do(s.ctx).Into(&explanation)
}
