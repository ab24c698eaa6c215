package queue

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// BenchmarkAPass is of 5,000 nodes that hold 100,000 pods, with room for one more each.
func BenchmarkAPass(b *testing.B) {
	const nodes, each, largest = 5000, 20, 1024
	w := newWorld(b, "")
	for i := range nodes {
		name := fmt.Sprint("n", i)
		w.node(name, fmt.Sprint(each+1))
		for j := range each {
			w.add(aGang(fmt.Sprint(name, "-", j, "-"), "1", 0, name).with(func(pod *corev1.Pod) { pod.Spec.SchedulerName = "" }))
		}
	}
	for name, c := range map[string]struct {
		gangs, size int
		cpu         string
		priority    int32
		want        string
		pause       time.Duration
	}{
		"a gang of 8 fits":         {1, 8, "1", 0, "refused", maxBackoff},
		"a gang of 1,024 fits":     {1, largest, "1", 0, "refused", maxBackoff},
		"a gang of 1,024 preempts": {1, largest, "2", 1, "refused", maxBackoff},
		"500 gangs of 8 wait":      {500, 8, "2", 0, unschedulable, time.Second / 2},
	} {
		b.Run(name, func(b *testing.B) {
			// A commit that fails leaves the view as it was.
			w.answer = func(*Commit) error { return errors.New("no") }
			for i := range c.gangs {
				g := aGang(fmt.Sprint("g", i, "-"), c.cpu, c.priority, make([]string, c.size)...)
				w.add(g)
				for _, pod := range g {
					defer w.remove(pod.UID)
				}
			}
			w.pass()
			for b.Loop() {
				w.now = w.now.Add(c.pause)
				expect(b, w.pass()["g0-"], c.want)
			}
		})
	}
}
