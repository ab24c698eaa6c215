package client_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

// Eight hosts have room for 32 pods, which is ten gangs of three. Fourteen gangs want it.
func TestCopiesOfTheGangScheduler(t *testing.T) {
	const gangs, size, fitting = 14, 3, 10
	t.Parallel()
	program := harness.Build(t, "./examples/gang-scheduler")
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{}))
	var copies []*harness.Process
	for i := range 3 {
		p := harness.NewProcess(t, fmt.Sprint("scheduler ", i), program, nil, nil)
		p.Env = w.server.Environ(t)
		p.Start(t)
		w.until("the scheduler to start", func() bool { return strings.Contains(p.Log(), "watching for gangs") })
		copies = append(copies, p)
	}
	logs := func() (all string) {
		for _, p := range copies {
			all += p.Log()
		}
		return all
	}
	member := func(gang string, i int) {
		w.pod(fmt.Sprint(gang, "-", i), "1", func(pod *v1alpha1.Pod) {
			pod.Labels = map[string]string{"example.com/gang": gang, "example.com/gang-size": fmt.Sprint(size)}
		})
	}
	member("incomplete", 0)
	for i := range gangs * size {
		member(fmt.Sprint("g", i%gangs), i)
	}
	w.host("unfit", "4", tainted)
	w.until("a refusal by the tainted host", func() bool { return strings.Contains(logs(), "UntoleratedTaint") })

	// The copies wake together, to the same free room.
	for _, p := range copies {
		p.Pause()
	}
	for i := range 8 {
		w.host(fmt.Sprint(i), "4")
	}
	for _, p := range copies {
		p.Resume()
	}
	var placed map[string][]string
	w.until("the hosts to fill", func() bool {
		placed = placedGangs(w, size)
		return len(placed) == fitting
	})

	// The last copy alone gives the room of a gang that has ended to another.
	copies[0].Kill()
	copies[1].Kill()
	for _, pods := range placed {
		for _, pod := range pods {
			harness.Must(t, w.api.Pods(w.name).Delete(w.ctx, pod, metav1.DeleteOptions{}))
		}
		break
	}
	w.until("the room to be used again", func() bool { return len(placedGangs(w, size)) == fitting })
	equal(t, "exit code", copies[2].Stop(t), 0)
	t.Logf("%d plans lost a race", strings.Count(logs(), "too little")+strings.Count(logs(), "already bound"))
}

func TestTheGangSchedulerPlacesOnePodToAHost(t *testing.T) {
	const size = 8
	t.Parallel()
	program := harness.Build(t, "./examples/gang-scheduler")
	w := worldOn(t, harness.StartBerth(t, harness.BerthOptions{}))
	limited := func(pods string) func(*v1alpha1.Host) {
		return func(host *v1alpha1.Host) { host.Spec.Allocatable[corev1.ResourcePods] = resource.MustParse(pods) }
	}
	for i := range size {
		w.host(fmt.Sprint(i), "8", limited("1"))
		w.host(fmt.Sprint("full", i), "8", limited("0"))
	}
	gang := func(name string, ports ...v1alpha1.HostPort) {
		for i := range size {
			w.pod(fmt.Sprint(name, i), "1", func(pod *v1alpha1.Pod) {
				pod.Labels, pod.Spec.HostPorts = map[string]string{
					"example.com/gang": name, "example.com/gang-size": fmt.Sprint(size),
				}, ports
			})
		}
	}
	p := harness.NewProcess(t, "scheduler", program, nil, nil)
	p.Env = w.server.Environ(t)
	p.Start(t)
	gang("counted")
	w.until("the gang on hosts for one pod", func() bool { return len(placedGangs(w, size)) == 1 })
	equal(t, "plans that overlooked the count of pods", strings.Count(p.Log(), "too little"), 0)

	for i := range size {
		w.host(fmt.Sprint("roomy", i), "8")
	}
	gang("ported", v1alpha1.HostPort{Port: 29500})
	w.until("the gang that shares a port", func() bool { return len(placedGangs(w, size)) == 2 })
}

// placedGangs fails the test if a list shows part of a gang, a failed pod or an overfilled host.
func placedGangs(w *world, size int) map[string][]string {
	w.t.Helper()
	list, err := w.api.Pods(w.name).List(w.ctx, metav1.ListOptions{})
	harness.Must(w.t, err)
	placed, load := map[string][]string{}, map[string]int{}
	for _, pod := range list.Items {
		if pod.Status.Phase == v1alpha1.PodPending {
			continue
		}
		gang := pod.Labels["example.com/gang"]
		placed[gang] = append(placed[gang], pod.Name)
		load[pod.Spec.Host]++
		if pod.Status.Phase != v1alpha1.PodBound || load[pod.Spec.Host] > 4 || strings.HasSuffix(pod.Spec.Host, "unfit") {
			w.t.Fatalf("pod %s is %s as number %d on host %q", pod.Name, pod.Status.Phase, load[pod.Spec.Host], pod.Spec.Host)
		}
	}
	for gang, pods := range placed {
		if len(pods) != size {
			w.t.Fatalf("of gang %s only %v are bound", gang, pods)
		}
	}
	return placed
}
