package gang

import (
	"cmp"
	"fmt"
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

// The names by which a pod asks for this scheduler, and says what its gang is.
const (
	schedulerName      = "berth-gang"
	gangLabel          = "berth.dev/gang"
	sizeAnnotation     = "berth.dev/gang-size"
	topologyAnnotation = "berth.dev/gang-topology"
	kueueLabel         = "kueue.x-k8s.io/pod-group-name"
	kueueSize          = "kueue.x-k8s.io/pod-group-total-count"
)

// id names a gang.
type id struct {
	namespace, name string
	// source is the label that gave the name, or else the UID of the Job or of the lone pod.
	source string
}

func idOf(pod *corev1.Pod) id {
	for _, label := range []string{gangLabel, kueueLabel} {
		if name := pod.Labels[label]; name != "" && pod.Spec.SchedulerName == schedulerName {
			return id{pod.Namespace, name, label}
		}
	}
	if job := jobOf(pod); job != nil && pod.Spec.SchedulerName == schedulerName {
		return id{pod.Namespace, job.Name, string(job.UID)}
	}
	return id{pod.Namespace, pod.Name, string(pod.UID)}
}

func jobOf(pod *corev1.Pod) *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "Job" &&
		owner.APIVersion == batchv1.SchemeGroupVersion.String() {
		return owner
	}
	return nil
}

// gang is the pods that stand or fall together. A pod of another scheduler is one by itself.
type gang struct {
	id
	// placed have a node or a committed binding, and waiting have neither. None of them is on its way out.
	placed, waiting []*member
	// succeeded and failed are pods that have ended, and still exist.
	succeeded, failed []*member
	priority          int32
	born              time.Time
}

// member is a pod, with what it needs and where it is.
type member struct {
	*corev1.Pod
	needs amounts
	node  *node
	// record is berth's, if the pod has ever been committed.
	record *api.Pod
}

func (m *member) undelivered() bool { return m.Spec.NodeName == "" }

func (m *member) delivery() api.DeliveryState {
	if m.record == nil {
		return ""
	}
	return m.record.Status.ClusterPod.Delivery
}

// owner is empty for a pod without a controller.
func (m *member) owner() types.UID {
	if owner := metav1.GetControllerOfNoCopy(m); owner != nil {
		return owner.UID
	}
	return ""
}

// commit names the set in which the pod was last bound, if there is one.
func (m *member) commit() types.UID {
	if m.record == nil {
		return ""
	}
	return m.record.Status.ClusterPod.Gang
}

func (g *gang) members() []*member { return slices.Concat(g.placed, g.waiting) }

// heldUp has the committed pods whose delivery waits for victims or volumes, their own or their peers'.
func (g *gang) heldUp() (members []*member) {
	for _, m := range g.placed {
		if !m.undelivered() || m.delivery() != api.DeliveryPending {
			continue
		}
		if of := m.record.Status.ClusterPod; of.Barrier != "" || len(of.Victims)+len(of.Reservations) > 0 {
			members = append(members, m)
		}
	}
	return members
}

// missing is how many pods the gang still lacks, or else what is wrong with it. job is nil if it is not known.
func (g *gang) missing(job *batchv1.Job) (int, error) {
	members := g.members()
	size, have := 1, len(members)
	switch {
	case g.source == gangLabel || g.source == kueueLabel:
		key := map[string]string{gangLabel: sizeAnnotation, kueueLabel: kueueSize}[g.source]
		var err error
		if size, err = g.statedSize(key); err != nil {
			return 0, err
		}
		if have > size {
			return 0, fmt.Errorf("the gang has %d pods, which is more than the %d of its annotation %s", have, size, key)
		}
		done := g.succeededInThisRun()
		if len(g.placed) == 0 {
			done %= size // The rest are earlier waves, and the next one starts whole.
		}
		have += done
	case metav1.HasAnnotation(members[0].ObjectMeta, gangLabel):
		return 0, fmt.Errorf("%s is an annotation here, and must be a label", gangLabel)
	case g.source == string(members[0].UID):
		if stated, err := g.statedSize(sizeAnnotation); err == nil && stated > 1 {
			return 0, fmt.Errorf("the pod has the annotation %s, but no label %s", sizeAnnotation, gangLabel)
		}
	case job == nil:
		return 1, nil
	default:
		size = jobSize(job, len(g.succeeded))
	}
	if size > api.MaxBindingSetSize {
		return 0, fmt.Errorf("the gang's size is %d, and one transaction binds at most %d pods", size, api.MaxBindingSetSize)
	}
	key, err := g.agreed(topologyAnnotation)
	if key != "" && validation.IsQualifiedName(key) != nil {
		err = fmt.Errorf("the annotation %s is %.40q, and must be the key of a node label", topologyAnnotation, key)
	}
	return max(size-have, 0), err
}

func (g *gang) statedSize(annotation string) (int, error) {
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

// succeededInThisRun leaves out an earlier run of the same name. A pod is of this run if a member has its owner, or if
// it was committed together with a member or with a pod of such an owner. A member without an owner is taken to replace
// a pod that has failed and has none either.
func (g *gang) succeededInThisRun() (count int) {
	owners, commits := sets.New[types.UID](), sets.New[types.UID]()
	for _, m := range g.members() {
		owners.Insert(m.owner())
	}
	noteCommits := func(pods []*member) {
		for _, m := range pods {
			if owners.Has(m.owner()) && m.commit() != "" {
				commits.Insert(m.commit())
			}
		}
	}
	noteCommits(slices.Concat(g.placed, g.failed))
	owners.Delete("")
	noteCommits(g.succeeded)
	for _, m := range g.succeeded {
		if owners.Has(m.owner()) || commits.Has(m.commit()) {
			count++
		}
	}
	return count
}

// agreed gives an annotation that all members must have alike.
func (g *gang) agreed(key string) (string, error) {
	members := g.members()
	value := strings.TrimSpace(members[0].Annotations[key])
	for _, m := range members[1:] {
		if other := strings.TrimSpace(m.Annotations[key]); other != value {
			return "", fmt.Errorf("the gang's pods disagree on the annotation %s: %.40q on %s, and %.40q on %s", key, value,
				members[0].Name, other, m.Name)
		}
	}
	return value, nil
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
	return min(size, int(*job.Spec.Completions)-done)
}

// compare puts running gangs first, since what they lack are replacements. Then it goes by priority, and by age.
func (g *gang) compare(other *gang) int {
	return cmp.Or(
		cmp.Compare(min(len(other.placed), 1), min(len(g.placed), 1)), cmp.Compare(other.priority, g.priority),
		g.born.Compare(other.born), cmp.Compare(g.namespace, other.namespace), cmp.Compare(g.name, other.name),
	)
}
