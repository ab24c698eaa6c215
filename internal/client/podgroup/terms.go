package podgroup

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Objects finds what describes a gang. Both methods give nil for an object that is not known.
type Objects interface {
	Job(namespace, name string) *batchv1.Job
	Object(kind Kind, namespace, name string) *Object
}

// Terms is what a gang asks for.
type Terms struct {
	// Minimum is how many pods start together.
	Minimum int
	// Need is how many of the minimum are not placed. Pods that finished in this run still count, so a failed pod can be
	// replaced alone.
	Need int
	// Topology has the node labels in which all the gang's nodes must agree.
	Topology []string
	// Blocked says why the gang cannot start, however many pods it has.
	Blocked string
	// Leader is set if the gang has only its leader, whose workers will be made after it has started.
	Leader *Leader
}

// Leader describes the workers that a leader waits for.
type Leader struct {
	// Worker is nil if it is not known what the workers will be like.
	Worker *corev1.PodTemplateSpec
	// Presumed is true if nothing says whether the workers wait for the leader, or are only late.
	Presumed bool
}

// Terms reads the description of a gang that has a member. The error says what is wrong with it.
func (g *Gang) Terms(objects Objects) (Terms, error) {
	t, err := g.minimum(objects)
	if err != nil {
		return t, err
	}
	if t.Minimum > api.MaxBindingSetSize {
		return t, fmt.Errorf("the gang's size is %d, and one transaction binds at most %d pods", t.Minimum,
			api.MaxBindingSetSize)
	}
	t.Need = max(t.Minimum-len(g.Placed)-g.done(t.Minimum), 0)
	key, err := g.agreed(TopologyAnnotation)
	if key != "" && validation.IsQualifiedName(key) != nil {
		err = fmt.Errorf("the annotation %s is %.40q, and must be the key of a node label", TopologyAnnotation, key)
	}
	for _, key := range []string{key, g.Members()[0].Annotations[lwsTopology]} {
		if key != "" && !slices.Contains(t.Topology, key) {
			t.Topology = append(t.Topology, key)
		}
	}
	if t.Minimum > 1 {
		t.Leader = g.leader(objects)
	}
	return t, err
}

var sizeAnnotations = map[Kind]string{Labelled: SizeAnnotation, Kueue: kueueSize, LeaderWorkerSet: lwsSize}

func (g *Gang) minimum(objects Objects) (Terms, error) {
	if annotation, stated := sizeAnnotations[g.Kind]; stated {
		size, err := g.statedSize(annotation)
		return Terms{Minimum: size}, err
	}
	if metav1.HasAnnotation(g.Members()[0].ObjectMeta, GangLabel) {
		return Terms{}, fmt.Errorf("%s is an annotation here, and must be a label", GangLabel)
	}
	if g.Kind == Job {
		return g.jobTerms(objects.Job(g.Namespace, g.Name)), nil
	}
	if g.Kind != Lone {
		return g.podGroupTerms(objects.Object(g.Kind, g.Namespace, g.Name)), nil
	}
	if stated, err := g.statedSize(SizeAnnotation); err == nil && stated > 1 {
		return Terms{}, fmt.Errorf("the pod has the annotation %s, but no label %s", SizeAnnotation, GangLabel)
	}
	return Terms{Minimum: 1}, nil
}

func (g *Gang) jobTerms(job *batchv1.Job) Terms {
	if job == nil || job.UID != g.UID {
		return Terms{Minimum: len(g.Placed), Blocked: "the Job " + g.Name + " does not exist"}
	}
	t := Terms{Minimum: jobSize(job, len(g.Succeeded))}
	if ptr.Deref(job.Spec.Suspend, false) {
		t.Blocked = "the Job " + g.Name + " is suspended"
	}
	return t
}

// jobSize takes the pods that are seen to have succeeded, which the Job's status may not show yet.
func jobSize(job *batchv1.Job, succeeded int) int {
	size, done := int(ptr.Deref(job.Spec.Parallelism, 1)), max(int(job.Status.Succeeded), succeeded)
	if job.Spec.Completions == nil {
		if done > 0 {
			return 0 // A Job without completions makes no more pods once one has succeeded.
		}
		return size
	}
	// The indexes read like "1,3-5".
	for span := range strings.FieldsFuncSeq(ptr.Deref(job.Status.FailedIndexes, ""), func(r rune) bool {
		return r == ','
	}) {
		var first, last int
		_, _ = fmt.Sscanf(span, "%d-%d", &first, &last) // A lone index leaves last at zero.
		done += max(last-first, 0) + 1
	}
	return max(min(size, int(*job.Spec.Completions)-done), 0)
}

func (g *Gang) podGroupTerms(group *Object) Terms {
	if group == nil {
		return Terms{
			Minimum: len(g.Placed),
			Blocked: fmt.Sprintf("the PodGroup %s of %s does not exist", g.Name, APIs[g.Kind].Group),
		}
	}
	t := Terms{Minimum: max(group.Spec.MinMember, 0)}
	if gang := group.Spec.SchedulingPolicy.Gang; gang != nil {
		t.Minimum = int(gang.MinCount)
	}
	for _, constraint := range group.Spec.SchedulingConstraints.Topology {
		t.Topology = append(t.Topology, constraint.Key)
	}
	return t
}

// leader gives nil unless the gang is just the leader of a LeaderWorkerSet whose workers may wait for it.
func (g *Gang) leader(objects Objects) *Leader {
	members := g.Members()
	if len(members) != 1 || members[0].Labels[lwsWorkerLabel] != "0" {
		return nil
	}
	exclusive := members[0].Annotations[lwsTopology] != ""
	set := objects.Object(LeaderWorkerSet, g.Namespace, members[0].Labels[lwsNameLabel])
	switch {
	case set == nil:
		return &Leader{Presumed: !exclusive}
	case exclusive || set.Spec.StartupPolicy == "LeaderReady":
		return &Leader{Worker: set.Spec.LeaderWorkerTemplate.WorkerTemplate}
	}
	return nil
}

// WorkerLabels are those that a worker of a leader will have.
func WorkerLabels(template *corev1.PodTemplateSpec, leader *corev1.Pod) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, template.Labels)
	for key, value := range leader.Labels {
		if strings.HasPrefix(key, lwsPrefix) {
			labels[key] = value
		}
	}
	labels[lwsWorkerLabel] = "1"
	return labels
}

func (g *Gang) statedSize(annotation string) (int, error) {
	text, err := g.agreed(annotation)
	if err != nil {
		return 0, err
	}
	switch size, err := strconv.Atoi(text); {
	case text == "":
		return 0, fmt.Errorf("the annotation %s is missing", annotation)
	case err != nil || size < 1:
		return 0, fmt.Errorf("the annotation %s is %.40q, and must be a number of at least 1", annotation, text)
	default:
		return size, nil
	}
}

// agreed gives an annotation that all members must have alike.
func (g *Gang) agreed(key string) (string, error) {
	members := g.Members()
	value := strings.TrimSpace(members[0].Annotations[key])
	for _, m := range members[1:] {
		if other := strings.TrimSpace(m.Annotations[key]); other != value {
			return "", fmt.Errorf("the gang's pods disagree on the annotation %s: %.40q on %s, and %.40q on %s", key, value,
				members[0].Name, other, m.Name)
		}
	}
	return value, nil
}

// done counts the pods that have succeeded in this run, and leaves out an earlier run of the same name. A pod is of
// this run if a member has its owner, or if it was committed together with a member or with a pod of such an owner. A
// member without an owner is taken to replace a pod that has failed and has none either.
func (g *Gang) done(minimum int) (count int) {
	if g.Kind == Job || minimum == 0 || len(g.Succeeded) == 0 {
		return 0 // A Job's minimum has left them out already.
	}
	owners, commits := sets.New[types.UID](), sets.New[types.UID]()
	for _, m := range g.Members() {
		owners.Insert(m.owner())
	}
	noteCommits := func(pods []*Member) {
		for _, m := range pods {
			if owners.Has(m.owner()) && m.commit() != "" {
				commits.Insert(m.commit())
			}
		}
	}
	noteCommits(slices.Concat(g.Placed, g.Failed))
	current, began := commits.Clone(), RankOf(g.ID, g.Placed).Born
	owners.Delete("")
	noteCommits(g.Succeeded)
	var finished time.Time
	var earlier int
	for _, m := range g.Succeeded {
		switch end := m.finished(); {
		case !owners.Has(m.owner()) && !commits.Has(m.commit()):
		case !current.Has(m.commit()) && !end.IsZero() && !end.After(began):
			earlier++
		default:
			if count++; end.After(finished) {
				finished = end
			}
		}
	}
	// Of those that had finished before any placed pod was made, each whole minimum is an earlier wave.
	count += earlier % minimum
	// A pod that was waiting while its peers ran is of their wave.
	if len(g.Placed) == 0 &&
		!slices.ContainsFunc(g.Members(), func(m *Member) bool { return m.CreationTimestamp.Time.Before(finished) }) {
		return count % minimum // The rest are earlier waves, and the next one starts whole.
	}
	return count
}

// finished is when the last of a pod's containers ended, or zero.
func (m *Member) finished() (last time.Time) {
	for _, c := range m.Status.ContainerStatuses {
		if ended := c.State.Terminated; ended != nil && ended.FinishedAt.After(last) {
			last = ended.FinishedAt.Time
		}
	}
	return last
}

// owner is empty for a pod without a controller.
func (m *Member) owner() types.UID {
	if owner := metav1.GetControllerOfNoCopy(m); owner != nil {
		return owner.UID
	}
	return ""
}

// commit names the set in which the pod was last bound, if there is one.
func (m *Member) commit() types.UID {
	if m.Record == nil {
		return ""
	}
	return m.Record.Status.ClusterPod.Gang
}
