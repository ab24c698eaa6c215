package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

const (
	gangRounds = 3
	jobSize    = 8
	ownGangs   = "--feature-gates=GenericWorkload=true"
	containers = `"containers":[{"name":"main","image":"main","resources":{"requests":` + requests + `}}]`
)

// contender is a scheduler, and how it is told of a gang.
type contender struct {
	title, name string
	start       func() *harness.Process
	// These are templates of a gang's name and size. group is the object that is posted to groups, if it needs one.
	groups, group, metadata, spec string
}

// pod is the JSON of a gang's pod, without its braces. Its metadata and its spec may have more fields.
func (c contender) pod(gang string, size int, metadata, spec string) string {
	fill := strings.NewReplacer("NAME", gang, "SIZE", fmt.Sprint(size)).Replace
	return fmt.Sprintf(`"metadata":{%s},"spec":{"schedulerName":%q,"restartPolicy":"Never",%s}`,
		strings.Trim(metadata+","+fill(c.metadata), ","), c.name, fill(c.spec)+spec+containers)
}

// gangField is a cluster with berth and Kubernetes' own PodGroups. It has no guard, which would slow the other
// schedulers.
type gangField struct {
	*harness.Cluster
	*fleet
	t       harness.T
	replica *client
	bound   *tally
	made    int
}

// newGangField has so many other pods on its nodes.
func newGangField(t harness.T, nodes, others int) *gangField {
	f := &gangField{t: t, Cluster: harness.StartCluster(t, harness.ClusterOptions{
		Flags: []string{ownGangs, "--runtime-config=scheduling.k8s.io/v1beta1=true"},
	})}
	withNodes := coreAPI
	withNodes.host = node("", allocatable)
	f.fleet = newFleet(t, newClient(t, f.Admin.Config), withNodes, nodes)
	f.create(t, f.podsPath, others, func(i int) []byte {
		return fmt.Appendf(nil, `{"metadata":{"name":"other-%d"},"spec":{"nodeName":%q,%s}}`, i, f.hostOf(i), containers)
	})
	f.replica = newClient(t, f.InstallBerth(t, harness.InstallOptions{}).Replicas[0].Config)
	f.replica.awaitCount(t, berthAPI.hostsPath, nodes)
	f.bound = watchCore(t, f.Admin.Config)
	return f
}

// node is a template that takes a name. It has the label and the capacity that a kubelet reports.
func node(track, room string) string {
	return `{"metadata":{"name":%[1]q,"labels":{"kubernetes.io/hostname":%[1]q,"track":"` + track + `"}},` +
		`"status":{"capacity":` + room + `,"allocatable":` + room + `}}`
}

func (f *gangField) berth(preflight bool) contender {
	return contender{
		title: "berth", name: "berth-gang",
		metadata: `"labels":{"berth.dev/gang":"NAME"},"annotations":{"berth.dev/gang-size":"SIZE"}`,
		start: func() *harness.Process {
			return f.StartGangScheduler(f.t, "--leader-elect=false", fmt.Sprint("--preflight=", preflight)).Process
		},
	}
}

func (f *gangField) kubeScheduler(name string, flags ...string) contender {
	return contender{title: "kube-scheduler without gangs", name: name, start: func() *harness.Process {
		return f.StartExampleScheduler(f.t, harness.SchedulerOptions{Name: name, Unthrottled: true, Flags: flags})
	}}
}

func (f *gangField) kubeSchedulersGangs() contender {
	c := f.kubeScheduler("own-gangs", ownGangs)
	c.title, c.spec = "kube-scheduler's gangs", `"schedulingGroup":{"podGroupName":"NAME"},`
	c.groups = "/apis/scheduling.k8s.io/v1beta1/namespaces/default/podgroups"
	c.group = `{"metadata":{"name":"NAME"},"spec":{"schedulingPolicy":{"gang":{"minCount":SIZE}}}}`
	return c
}

// volcano is left out, with a note, unless "make test-peers" has built it.
func (f *gangField) volcano(b *bench) []contender {
	found, err := exec.Command(harness.Path(f.t, "hack/tool.sh"), "--at-hand", "vc-scheduler").Output()
	if err != nil {
		b.note("Gangs against Volcano", "not built")
		return nil
	}
	program := strings.TrimSpace(string(found))
	f.Admin.Kubectl(f.t, "apply", "--server-side", "-f", filepath.Join(filepath.Dir(program), "..", "crds"))
	f.AwaitCRDs(f.t)
	// Volcano's controllers would open the queue.
	f.Admin.KubectlIn(f.t, "apiVersion: scheduling.volcano.sh/v1beta1\nkind: Queue\nmetadata: {name: default}\n"+
		"spec: {weight: 1}", "create", "-f", "-")
	f.Admin.Kubectl(f.t, "patch", "queue/default", "--subresource=status", "--type=merge",
		`--patch={"status":{"state":"Open"}}`)
	return []contender{{
		title: "Volcano", name: "volcano", metadata: `"annotations":{"scheduling.k8s.io/group-name":"NAME"}`,
		groups: "/apis/scheduling.volcano.sh/v1beta1/namespaces/default/podgroups",
		group: `{"apiVersion":"scheduling.volcano.sh/v1beta1","kind":"PodGroup","metadata":{"name":"NAME"},` +
			`"spec":{"minMember":SIZE}}`,
		start: func() (p *harness.Process) {
			p = harness.NewProcess(f.t, "vc-scheduler", program, []string{
				"--kubeconfig=" + f.Admin.Kubeconfig, "--leader-elect=false", "--cache-dumper=false", "-v=2",
			}, func() error {
				if !strings.Contains(p.Log(), "completes Initialization") {
					return errors.New("it has not begun to schedule")
				}
				return nil
			})
			p.Env = []string{"DEBUG_SOCKET_DIR=" + f.t.TempDir()}
			p.Start(f.t)
			return p
		},
	}}
}

// describeGangs makes the objects that a contender needs for so many new gangs, and gives their names.
func (f *gangField) describeGangs(c contender, count, size int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("gang-", f.made+i*size))
	}
	if f.made += count * size; c.group != "" {
		f.create(f.t, c.groups, count, func(i int) []byte {
			return []byte(strings.NewReplacer("NAME", names[i], "SIZE", fmt.Sprint(size)).Replace(c.group))
		})
	}
	return names
}

// addGangs makes gangs of plain pods, which have more in their spec.
func (f *gangField) addGangs(c contender, count, size int, spec string) []string {
	names := f.describeGangs(c, count, size)
	f.create(f.t, f.podsPath, count*size, func(i int) []byte {
		return []byte("{" + c.pod(names[i/size], size, fmt.Sprintf(`"name":"%s-%d"`, names[i/size], i%size), spec) + "}")
	})
	return names
}

func (f *gangField) awaitBound() {
	if seen := f.bound.await(f.made); seen < f.made {
		f.t.Fatalf("%d of %d pods were seen to get a node", seen, f.made)
	}
}

// placeJobs times a frozen scheduler, with its caches full, until core has bound the pods of so many new Jobs.
func (f *gangField) placeJobs(c contender, jobs int) time.Duration {
	scheduler := c.start()
	defer scheduler.Kill()
	scheduler.Pause()
	names := f.describeGangs(c, jobs, jobSize)
	f.create(f.t, "/apis/batch/v1/namespaces/default/jobs", jobs, func(i int) []byte {
		return fmt.Appendf(nil, `{"metadata":{"name":%q},"spec":{"parallelism":%d,"template":{%s}}}`, names[i], jobSize,
			c.pod(names[i], jobSize, "", ""))
	})
	f.awaitCount(f.t, f.podsPath, f.made)
	start := time.Now()
	scheduler.Resume()
	f.awaitBound()
	return time.Since(start)
}

// manyJobs compares the gang scheduler with the others, which take turns. Then it has each race a second scheduler.
func (b *bench) manyJobs(t harness.T) {
	f, jobs := newGangField(t, b.hosts(500), 0), b.hosts(100)
	f.StartControllers(t, []string{"job"})
	rivals := append([]contender{f.kubeScheduler("stock"), f.kubeSchedulersGangs()}, f.volcano(b)...)
	var checked, unchecked time.Duration
	theirs := make([]time.Duration, len(rivals))
	for range gangRounds {
		checked += f.placeJobs(f.berth(true), jobs)
		for i, rival := range rivals {
			theirs[i] += f.placeJobs(rival, jobs)
		}
		unchecked += f.placeJobs(f.berth(false), jobs)
	}
	for i, rival := range rivals {
		what, target := "100 Jobs of 8 pods, until bound: rate against "+rival.title, 0.9
		if rival.name == "volcano" {
			target = 1
		}
		b.atLeast(what, theirs[i].Seconds()/checked.Seconds(), target)
		b.note(what+", without preflight", times(theirs[i].Seconds()/unchecked.Seconds()))
	}

	f.InstallGuard(t, "enforce")
	for i, c := range append([]contender{f.berth(true)}, rivals[1:]...) {
		partial, whole := f.race(c, b.hosts(30))
		what := "Gangs that " + c.title + " left partly started, racing a second scheduler under the guard"
		if result := fmt.Sprintf("%d, and %d whole", partial, whole); i == 0 {
			b.add(what, result, "0", partial == 0 && whole > 0)
		} else {
			b.note(what, result)
		}
	}
}

// race has gangs want all the places on some new nodes, and another scheduler's single pods half of them.
func (f *gangField) race(c contender, nodes int) (partial, whole int) {
	const places, quiet = 5, 3 * time.Second
	second := f.kubeScheduler("second")
	schedulers := []*harness.Process{c.start(), second.start()}
	var gangs []string
	for round := range gangRounds {
		for _, p := range schedulers {
			p.Pause()
		}
		track := fmt.Sprint(c.name, "-", round)
		f.create(f.t, f.hostsPath, nodes, func(i int) []byte {
			room := fmt.Sprintf(`{"cpu":"%d00m","memory":"8Gi","pods":"110"}`, places)
			return fmt.Appendf(nil, node(track, room), fmt.Sprint(track, "-", i))
		})
		selector := fmt.Sprintf(`"nodeSelector":{"track":%q},`, track)
		gangs = append(gangs, f.addGangs(c, nodes*places/jobSize, jobSize, selector)...)
		f.addGangs(second, nodes*places/2, 1, selector)
		for _, p := range schedulers {
			p.Resume()
		}
		for before := int64(-1); before != f.bound.progress.Load(); time.Sleep(quiet) {
			before = f.bound.progress.Load()
		}
	}
	for _, p := range schedulers {
		p.Kill()
	}
	return f.countStarted(c, gangs)
}

func (f *gangField) countStarted(c contender, gangs []string) (partial, whole int) {
	pods, err := f.Client.CoreV1().Pods("default").List(context.Background(),
		metav1.ListOptions{FieldSelector: "spec.nodeName!=,spec.schedulerName=" + c.name})
	harness.Must(f.t, err)
	bound := map[string]int{}
	for _, pod := range pods.Items {
		bound[pod.Name[:strings.LastIndex(pod.Name, "-")]]++
	}
	for _, gang := range gangs {
		if bound[gang] == jobSize {
			whole++
		} else if bound[gang] > 0 {
			partial++
		}
	}
	return partial, whole
}

// placeGang times a frozen scheduler until a new gang is committed, and until it is bound. For one that does not commit
// through berth, those are the same.
func (f *gangField) placeGang(c contender, scheduler *harness.Process, size int) (committed, bound time.Duration) {
	scheduler.Pause()
	record := berthAPI.podsPath + "/" + f.addGangs(c, 1, size, "")[0] + "-0"
	start := time.Now()
	for scheduler.Resume(); c.title == "berth"; time.Sleep(20 * time.Millisecond) {
		_, err := f.replica.do(http.MethodGet, record, nil)
		if committed = time.Since(start); err == nil {
			break
		}
		if committed > harness.Patience {
			f.t.Fatalf("the gang was not committed: %v", err)
		}
	}
	f.awaitBound()
	return cmp.Or(committed, time.Since(start)), time.Since(start)
}

// largeGang compares the largest gang in a large, busy cluster with kube-scheduler's.
func (b *bench) largeGang(t harness.T) {
	f := newGangField(t, b.hosts(5000), b.count(100000))
	size := min(b.count(berth.MaxBindingSetSize), berth.MaxBindingSetSize)
	own, rival := f.berth(true), f.kubeSchedulersGangs()
	ours, theirs := own.start(), rival.start()
	var committed, bound, theirTime time.Duration
	for range gangRounds {
		toCommit, toBind := f.placeGang(own, ours, size)
		theirRound, _ := f.placeGang(rival, theirs, size)
		committed, bound, theirTime = committed+toCommit, bound+toBind, theirTime+theirRound
	}
	const what = "A gang of 1,024 on 5,000 nodes with 100,000 pods"
	b.below(what+", until committed: time against kube-scheduler's gang", committed.Seconds()/theirTime.Seconds(), 1)
	b.note(what+", until bound", times(bound.Seconds()/theirTime.Seconds()))
	b.note(what+", peak memory of the gang scheduler and of kube-scheduler",
		mebibytes(memoryMiB(ours, "VmHWM"))+" and "+mebibytes(memoryMiB(theirs, "VmHWM")))
}
