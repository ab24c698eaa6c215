package gangs_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
)

// site is a cluster with berth, its guard, the gang scheduler and one peer.
type site struct {
	*harness.Cluster
	t     *testing.T
	nodes int
}

func newSite(t *testing.T, p peer, nodes int) *site {
	s := &site{Cluster: harness.StartCluster(t, harness.ClusterOptions{}), t: t}
	s.InstallBerth(t, harness.InstallOptions{})
	s.InstallGuard(t, "enforce")
	s.StartControllers(t, []string{"job", "statefulset"})
	s.StartGangScheduler(t)
	p.start(t, s.Cluster)
	s.addNodes(nodes)
	return s
}

// addNodes gives each one CPU, and puts two in a rack.
func (s *site) addNodes(count int) {
	for range count {
		s.create(fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: n%d, labels: {rack: r%d}}, status: {allocatable: {cpu: 1, pods: 110}}}`,
			s.nodes, s.nodes/2))
		s.nodes++
	}
}

// create first waits until the peer's webhooks let the manifest pass.
func (s *site) create(manifest string) {
	harness.Eventually(s.t, "the webhooks", func() error {
		if result := s.Admin.TryKubectl(s.t, manifest, "create", "--dry-run=server", "-f", "-"); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
	s.Admin.KubectlIn(s.t, manifest, "create", "-f", "-")
}

func (s *site) pods() []corev1.Pod {
	pods, err := s.Client.CoreV1().Pods("default").List(s.t.Context(), metav1.ListOptions{})
	harness.Must(s.t, err)
	return pods.Items
}

// await groups the pods by a label. It describes each group as its placed pods and those that say why they wait.
func (s *site) await(label string, want ...string) {
	s.t.Helper()
	harness.Eventually(s.t, "the groups", func() error {
		groups := map[string]string{}
		for _, pod := range s.pods() {
			switch {
			case pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded:
			case pod.Spec.NodeName != "":
				groups[pod.Labels[label]] += "placed "
			case len(pod.Status.Conditions) > 0:
				groups[pod.Labels[label]] += "waits "
			}
		}
		if got := slices.Sorted(maps.Values(groups)); !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

// setStatus does a kubelet's part for the placed pods whose names have a prefix.
func (s *site) setStatus(prefix, status string) {
	for _, pod := range s.pods() {
		if pod.Spec.NodeName != "" && strings.HasPrefix(pod.Name, prefix) {
			s.Admin.Kubectl(s.t, "patch", "pod", pod.Name, "--subresource=status", `-p={"status":`+status+`}`)
		}
	}
}

const (
	whole, waiting = "placed placed ", "waits waits "
	groupIndex     = "leaderworkerset.sigs.k8s.io/group-index"
)

func TestLeaderWorkerSet(t *testing.T) {
	recipe := harness.GangRecipe(t, "LeaderWorkerSet", 0)
	t.Run("as in the manual", func(t *testing.T) {
		s := newSite(t, leaderWorkerSet, 5)
		s.create(recipe)
		s.await(groupIndex, whole, whole, waiting, waiting)
	})
	t.Run("when workers wait for a ready leader", func(t *testing.T) {
		s := newSite(t, leaderWorkerSet, 5)
		s.create(strings.Replace(recipe, "LeaderCreated", "LeaderReady", 1))
		s.await(groupIndex, "placed ", "placed ", "waits ", "waits ")
		s.setStatus("serve", `{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}`)
		s.await(groupIndex, whole, whole, "waits ", "waits ")
	})
	t.Run("with an exclusive topology", func(t *testing.T) {
		s := newSite(t, leaderWorkerSet, 5)
		s.create(strings.Replace(recipe, "{name: serve}",
			"{name: serve, annotations: {leaderworkerset.sigs.k8s.io/exclusive-topology: rack}}", 1))
		s.await(groupIndex, whole, whole, "waits ", "waits ")
	})
}

func TestJobSet(t *testing.T) {
	s := newSite(t, jobSet, 1)
	s.create(harness.GangRecipe(t, "JobSet", 0))
	s.await("berth.dev/gang", waiting)
	s.addNodes(1)
	s.await("berth.dev/gang", whole)
}

func TestKueue(t *testing.T) {
	const heading, job = "Share a cluster between teams with Kueue", "batch.kubernetes.io/job-name"
	s := newSite(t, kueue, 3)
	s.create(harness.GangRecipe(t, heading, 0))
	submit := func(name, team string) {
		s.create(strings.NewReplacer("train", name, "red", team).Replace(harness.GangRecipe(t, heading, 1)))
	}
	submit("own", "red")
	s.await(job, whole)
	// Kueue lends the other team's quota, for which the nodes have room only by half.
	submit("borrowed", "red")
	s.await(job, whole, waiting)
	s.addNodes(1)
	s.await(job, whole, whole)

	submit("reclaimed", "blue")
	s.await(job, whole, waiting)
	for _, pod := range s.pods() {
		if pod.DeletionTimestamp != nil {
			s.Admin.Kubectl(t, "delete", "pod", pod.Name, "--force", "--wait=false", "--ignore-not-found")
		}
	}
	s.await(job, whole, whole)
	if suspended := s.Admin.Kubectl(t, "get", "job/reclaimed", "-o=jsonpath={.spec.suspend}"); suspended != "false" {
		t.Errorf("the other team's Job has suspend: %s", suspended)
	}
}
