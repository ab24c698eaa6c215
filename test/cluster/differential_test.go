package cluster_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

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
func TestBerthAcceptsWhatKubeSchedulerDoes(t *testing.T) {
	t.Parallel()
	met := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { compareWithScheduler(t, seed, met) })
	}
	t.Log(met)
	for _, outcome := range strings.Fields(
		`accepted InsufficientResource HostPortConflict HostUnschedulable UntoleratedTaint
		HostSelectorMismatch ClaimHostMismatch ClaimNotFound ClaimInUse UnboundImmediateClaim NoMemberAvailable
		PodAntiAffinityConflict PodAffinityUnsatisfied TopologySpreadViolated VolumeLimitExceeded DeviceNotAllocated
		nominated CSIStorageCapacity`) {
		if met[outcome] == 0 {
			t.Errorf("no pair met %s", outcome)
		}
	}
}

// witnessConfig has an extender that is told which nodes passed kube-scheduler's own filters, and that keeps none.
const witnessConfig = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 1000, burst: 1000}
leaderElection: {leaderElect: false}
profiles: [{schedulerName: default-scheduler, plugins: {postFilter: {disabled: [{name: "*"}]}}}]
extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true}]`

func compareWithScheduler(t *testing.T, seed uint64, met map[string]int) {
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	g := &generator{t: t, cluster: cluster, Rand: rand.New(rand.NewPCG(seed, 0))}
	g.build()
	replica := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]

	var passed sync.Map
	witness := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var args extenderv1.ExtenderArgs
		if json.NewDecoder(r.Body).Decode(&args) == nil {
			passed.Store(args.Pod.UID, slices.Sorted(slices.Values(*args.NodeNames)))
		}
		fmt.Fprint(w, `{"NodeNames":[]}`)
	}))
	defer witness.Close()
	cluster.StartScheduler(t, fmt.Sprintf(witnessConfig, cluster.User(t, "system:kube-scheduler").Kubeconfig, witness.URL))
	g.nominate()
	pods := g.candidates(150)

	s := newSiteOn(t, &plane{Cluster: cluster, replicas: []*harness.Berth{replica, replica}})
	for i, pod := range pods {
		s.ns = pod.Namespace
		eventually(t, "kube-scheduler to try "+pod.Name, func() bool { return s.scheduledCondition(pod.Name) != "" }, true)
		verdict, _ := passed.Load(pod.UID)
		want, _ := verdict.([]string)
		got := must(s.why(s.Admin, pod.Name))(t)
		if !slices.Equal(got.Hosts, want) {
			t.Errorf("berth accepts %v, and kube-scheduler %v\n%s\n%s\n%s", got.Hosts, want, s.scheduledCondition(pod.Name),
				must(yaml.Marshal(got.Causes))(t), must(yaml.Marshal(pod.Spec))(t))
		}
		for _, node := range []string{nodeName(i % generatedNodes), nodeName(nominatedNodes[i%len(nominatedNodes)])} {
			_, err := s.berth.Bindings(s.ns).Create(s.ctx, aBinding(pod.Name, node), dryRun)
			expect(t, "a dry run of "+pod.Name+" on "+node, err == nil, slices.Contains(got.Hosts, node))
			for _, word := range []string{"nominated for it", "CSIStorageCapacity"} {
				met[strings.Fields(word)[0]] += strings.Count(fmt.Sprint(err), word)
			}
		}
		met["accepted"] += len(got.Hosts)
		for _, cause := range got.Causes {
			met[cause.Reason] += int(cause.Count)
		}
	}
}

func (s *site) why(user *harness.User, pod string) (*api.Explanation, error) {
	var explanation api.Explanation
	return &explanation, s.as(user).RESTClient().Get().Namespace(s.ns).Resource("pods").Name(pod).SubResource("why").
		Do(s.ctx).Into(&explanation)
}
