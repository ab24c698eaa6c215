package client_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

const fleetSize, fleetJobs = 20, 50

// fleet is a pool whose machines are directories. testdata/fleet.sh works on them, injects the faults, and notes any
// machine that is shared or handed on dirty.
type fleet struct {
	*world
	dir, script string
	runners     []*harness.Process
}

func TestAFleetRunsItself(t *testing.T) {
	f := newFleet(newWorld(t))
	early := f.startJobs(0, fleetJobs/2)
	survivor, abandoned := f.killTheStuckRunner()
	f.awaitLog(survivor, abandoned+": clean started")
	f.awaitJobs(early)
	// The template changes while old members are held, free and dirty.
	late := f.startJobs(fleetJobs/2, fleetJobs)
	f.awaitJobs(late[:1])
	_, err := f.api.Pools().Patch(f.ctx, f.name, types.MergePatchType,
		[]byte(`{"spec":{"template":{"labels":{"image":"new"}}}}`), metav1.PatchOptions{})
	harness.Must(t, err)
	f.awaitJobs(late)
	harness.Eventually(t, "a full pool of new members", f.settled)

	if violations, err := os.ReadFile(filepath.Join(f.dir, "violations")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("violations: %s%v", violations, err)
	}
	equal(t, "claims", len(f.claims()), 0)
	contains(t, survivor.Log(), ": clean done", ": teardown done")
	contains(t, f.runners[0].Log()+f.runners[1].Log(), "install failed: exit code 1: out of quota",
		"install stopped: the member has changed: it is Broken TimedOut")
}

func newFleet(w *world) *fleet {
	f := &fleet{world: w, dir: w.t.TempDir(), script: harness.Path(w.t, "test/client/testdata/fleet.sh")}
	harness.Must(w.t, os.Mkdir(filepath.Join(f.dir, "locks"), 0o700))
	w.pool(tended, func(p *v1alpha1.Pool) {
		p.Spec.Size, p.Spec.MaxSize, p.Spec.Rollout = new(int32(fleetSize)), new(int32(fleetSize)), v1alpha1.RolloutReplace
		p.Spec.Timeouts = map[v1alpha1.MemberState]metav1.Duration{v1alpha1.MemberInstalling: {Duration: 6 * time.Second}}
		p.Spec.DeleteBrokenAfter = &metav1.Duration{Duration: time.Second}
		p.Spec.Template.Labels = map[string]string{"image": "old"}
	})
	args := []string{"tend", w.name, "--parallel=10", "--lease=" + shortLease.String()}
	for _, task := range []string{"install", "clean", "teardown"} {
		args = append(args, fmt.Sprintf("--%s='%s' '%s' %[1]s", task, f.script, f.dir))
	}
	f.runners = []*harness.Process{w.launchPlugin(args...), w.launchPlugin(args...)}
	return f
}

type fleetJob struct {
	*harness.Process
	members int
}

func (f *fleet) startJobs(from, to int) (jobs []fleetJob) {
	for i := from; i < to; i++ {
		members := 1 + i%3
		jobs = append(jobs, fleetJob{
			f.launchPlugin("claim", fmt.Sprint(f.name, ":", members), "--wait", "--", f.script, f.dir, "job"), members,
		})
	}
	return jobs
}

func (f *fleet) awaitJobs(jobs []fleetJob) {
	for _, job := range jobs {
		equal(f.t, "a job's exit code", job.Wait(f.t), 0)
		contains(f.t, job.Log(), fmt.Sprintf("ran on %d\n", job.members))
	}
}

// killTheStuckRunner returns the other runner, and the member that the killed one was cleaning.
func (f *fleet) killTheStuckRunner() (*harness.Process, string) {
	var note string
	harness.Eventually(f.t, "the first cleaning", func() (err error) {
		note, err = os.Readlink(filepath.Join(f.dir, "stuck"))
		return err
	})
	pid, member, _ := strings.Cut(note, " ")
	i := slices.IndexFunc(f.runners, func(p *harness.Process) bool { return strconv.Itoa(p.PID()) == pid })
	if i < 0 {
		f.t.Fatalf("process %s is cleaning, and is no runner", pid)
	}
	f.runners[i].Kill()
	return f.runners[1-i], member
}

// settled also wants a machine for each member, and no other.
func (f *fleet) settled() error {
	members, err := f.api.Members().List(f.ctx, metav1.ListOptions{FieldSelector: "spec.pool=" + f.name})
	if err != nil {
		return err
	}
	var want []string
	for _, m := range members.Items {
		if m.Labels["image"] != "new" || m.Status.State != v1alpha1.MemberRunning || m.DeletionTimestamp != nil {
			return fmt.Errorf("%s is %s, with the %s image, deleted at %v",
				m.Name, m.Status.State, m.Labels["image"], m.DeletionTimestamp)
		}
		want = append(want, filepath.Join(f.dir, "machines", m.Name))
	}
	machines, err := filepath.Glob(filepath.Join(f.dir, "machines", "*"))
	if len(want) != fleetSize || !slices.Equal(machines, want) {
		return fmt.Errorf("the members are %v, and the machines %v", want, machines)
	}
	return err
}
