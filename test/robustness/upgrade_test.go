package robustness_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/robustness/internal/network"
	"berth.dev/berth/test/robustness/internal/traffic"
)

const (
	lastOfFormat1 = "9f56f26c0dc474783f860c7b16fb6a309cd2a4e6"
	// undecodable is in the error of a format-1 replica that meets a newer value.
	undecodable = "json parse error"
)

func expectStoppedByFormat(t *testing.T, replica *harness.Berth) {
	t.Helper()
	if code := replica.Wait(t); code != 1 || !strings.Contains(replica.Log(), "stopping: the data has storage format 3") {
		t.Fatalf("the old replica ended with %d, and did not name the format", code)
	}
}

func TestARollingUpgradeLosesNothing(t *testing.T) {
	t.Run("from format 1", func(t *testing.T) { upgrade(t, harness.BuildAt(t, lastOfFormat1), true) })
	t.Run("from format 2", func(t *testing.T) { upgrade(t, harness.BuildAt(t, harness.LastRelease), false) })
}

// One old replica is paused all through the raising of the format, with a binding on its way to etcd.
func upgrade(t *testing.T, old string, isFormat1 bool) {
	current := harness.Build(t, "./cmd/berth")
	s := startSite(t, siteOptions{program: old})
	options := traffic.Options{Name: "upgrade", Seed: *seed, Format1: isFormat1}
	r := &round{site: s, run: traffic.Start(t, options, s.clients, s.direct)}
	first, awake, paused := s.replicas[0], s.replicas[1], s.replicas[2]
	t.Cleanup(paused.Resume)
	r.run.AllowExpiry()
	r.run.Progress(t, 60, everyReplica...)

	first.Stop(t)
	held := r.catch(t, 2, func(network.Commit) (caught, reply bool) {
		paused.Pause()
		return true, false
	})
	first.Program = current
	first.Start(t)
	r.run.Progress(t, 60, 0)
	expectStoppedByFormat(t, awake)
	awake.Program = current
	awake.Start(t)
	r.run.Progress(t, 60, 0, 1)

	if held.Send() {
		t.Fatal("etcd applied an old replica's commit under the new format")
	}
	paused.Resume()
	expectStoppedByFormat(t, paused)
	paused.Program = current
	paused.Start(t)
	r.run.Progress(t, 60, everyReplica...)

	recorded := r.run.Finish(t)
	recorded.Surprises = slices.DeleteFunc(recorded.Surprises,
		func(surprise string) bool { return strings.Contains(surprise, undecodable) })
	harness.Must(t, recorded.Check(harness.Patience, t.TempDir()))
	report(t, recorded.Tally())
}

// The old replica never learns of the new format, as in the second before it looks or just after a pause.
func TestAFormat1ReplicaThatHasNotNoticedIsFenced(t *testing.T) {
	etcd, ctx := harness.StartEtcd(t, harness.EtcdOptions{}), t.Context()
	path := network.NewPath(t, etcd)
	path.FreezeFormat("1")
	oldServer := harness.StartBerth(t,
		harness.BerthOptions{Program: harness.BuildAt(t, lastOfFormat1), Flags: []string{path.Flag}})
	oldServer.Config.ContentType = "application/json"
	old := clientset.NewForConfigOrDie(oldServer.Config).BerthV1alpha1()
	for _, name := range []string{"untouched", "rewritten"} {
		_, err := old.Hosts().Create(ctx, &api.Host{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		harness.Must(t, err)
	}
	pods := old.Pods("default")
	for _, name := range []string{"before", "after"} {
		_, err := pods.Create(ctx, &api.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		harness.Must(t, err)
	}
	bind := func(pod string) error {
		binding := &api.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod}}
		binding.Target.Name = "untouched"
		_, err := pods.Bind(ctx, pod, binding, metav1.CreateOptions{})
		return err
	}
	harness.Must(t, bind("before"))
	harness.Eventually(t, "the old replica to have nothing left to write", func() error {
		host, err := old.Hosts().Get(ctx, "untouched", metav1.GetOptions{})
		return unless(err == nil && len(host.Status.Allocated) > 0, "the host has no status")
	})

	current := clientset.NewForConfigOrDie(harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}).Config).BerthV1alpha1()
	if err := bind("after"); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("a binding of objects in the old format got %v, want 503", err)
	}

	label := func(value string) []byte { return fmt.Appendf(nil, `{"metadata":{"labels":{"by":%q}}}`, value) }
	written, err := current.Hosts().Patch(ctx, "rewritten", types.MergePatchType, label("new"), metav1.PatchOptions{})
	harness.Must(t, err)
	_, patched := old.Hosts().Patch(ctx, "rewritten", types.MergePatchType, label("old"), metav1.PatchOptions{})
	_, updated := old.Hosts().Update(ctx, &api.Host{ObjectMeta: metav1.ObjectMeta{Name: "rewritten"}},
		metav1.UpdateOptions{})
	deleted := old.Hosts().Delete(ctx, "rewritten", metav1.DeleteOptions{})
	for write, err := range map[string]error{"patch": patched, "update": updated, "delete": deleted} {
		if !strings.Contains(fmt.Sprint(err), undecodable) {
			t.Errorf("the old replica's %s got %v", write, err)
		}
	}
	stored, err := current.Hosts().Get(ctx, "rewritten", metav1.GetOptions{})
	harness.Must(t, err)
	if stored.ResourceVersion != written.ResourceVersion {
		t.Errorf("the host became %+v", stored)
	}
}
