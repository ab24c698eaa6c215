package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// reasonRefused is the reason of the event for a refusal that leaves the pod as it was.
const reasonRefused = "BindingRefused"

// Bind decides a set in order, each request seeing what the earlier ones took, and returns a verdict for each.
func Bind(tx *Tx, set Set) []Verdict {
	b := binder{tx: tx, set: &set}
	if set.Atomic {
		b.gang = uuid.NewUUID()
	}
	verdicts := b.bindEach()
	if set.Atomic && slices.ContainsFunc(verdicts, mayBeOutOfTurn) {
		verdicts = b.rematch(verdicts)
	}
	var refused, invalid, doubtful bool
	for i := range set.Requests {
		verdicts[i].Doubtful = set.Requests[i].Cached && restsOnCluster(&verdicts[i])
		doubtful = doubtful || verdicts[i].Doubtful
		refused = refused || len(verdicts[i].Causes) > 0
		invalid = invalid || len(verdicts[i].Invalid) > 0
		if verdicts[i].Result != api.ResultBound {
			tx.NeedCurrent()
		}
	}
	if invalid || doubtful {
		tx.events = nil
	}
	if invalid || doubtful || refused && set.Atomic {
		tx.Rollback()
	}
	for i := range verdicts {
		verdicts[i].Undecided = doubtful
	}
	return verdicts
}

// restsOnCluster reports whether a verdict binds nothing, and might if the cluster's pod were other than it was taken
// to be.
func restsOnCluster(v *Verdict) bool {
	return v.Result != api.ResultBound && (v.InCluster || slices.ContainsFunc(v.Causes, func(c Cause) bool {
		return c.Type == api.CausePodNotFound || c.Type == api.CauseAmbiguousPod || c.Type == api.CausePreconditionFailed
	}))
}

// Screen lists, for each of several hosts, the causes for which the request would be refused there. It edits nothing.
func Screen(tx *Tx, r Request, hosts []string) [][]Cause {
	tx.NeedCurrent()
	s, missing := resolve(tx, &r)
	causes := make([][]Cause, len(hosts))
	for i, host := range hosts {
		if causes[i] = missing; s == nil {
			continue
		}
		r.Host = host
		verdict, settled := settle(s, &r)
		if causes[i] = verdict.Causes; !settled {
			causes[i] = place(tx, s, host, byBinding).causes
		}
	}
	return causes
}

type binder struct {
	tx   *Tx
	set  *Set
	gang types.UID
}

func (b binder) bindEach() []Verdict {
	verdicts := make([]Verdict, len(b.set.Requests))
	for i := range verdicts {
		verdicts[i] = b.bind(&b.set.Requests[i])
	}
	return verdicts
}

func (b binder) bind(r *Request) Verdict {
	s, missing := resolve(b.tx, r)
	if s == nil {
		return refusal(missing...)
	}
	if invalid := checkMerge(s.pod, r); invalid != nil {
		return Verdict{Result: api.ResultRefused, Invalid: invalid, InCluster: s.cluster != nil}
	}
	verdict, settled := settle(s, r)
	if !settled {
		verdict = b.assign(s, r)
	}
	verdict.InCluster = s.cluster != nil
	if len(verdict.Causes) > 0 {
		verdict.Failure = b.refuse(s, r, verdict.Causes)
	}
	return verdict
}

// MaxItems bounds every list and map of a request. A pod beyond it could never be updated.
const MaxItems = 4096

func checkMerge(pod *api.Pod, r *Request) field.ErrorList {
	return slices.Concat(checkMergedSize(pod, r), checkMergedCount("annotations", pod.Annotations, r.Annotations),
		checkMergedCount("labels", pod.Labels, r.Labels))
}

func checkMergedCount(name string, have, added map[string]string) field.ErrorList {
	if len(have)+len(added) <= MaxItems {
		return nil
	}
	count := len(merged(have, added))
	if count <= MaxItems {
		return nil
	}
	err := field.TooMany(field.NewPath("metadata", name), count, MaxItems)
	err.Detail = "merged with the pod's, they " + err.Detail
	return field.ErrorList{err}
}

func checkMergedSize(pod *api.Pod, r *Request) field.ErrorList {
	size := 0
	for key, value := range r.Annotations {
		size += len(key) + len(value)
	}
	for key, value := range pod.Annotations {
		if _, replaced := r.Annotations[key]; !replaced {
			size += len(key) + len(value)
		}
	}
	if size <= apivalidation.TotalAnnotationSizeLimitB {
		return nil
	}
	err := field.TooLong(field.NewPath("metadata", "annotations"), "", apivalidation.TotalAnnotationSizeLimitB)
	err.Detail = fmt.Sprintf("merged with the pod's they take %d bytes, and %s", size, err.Detail)
	return field.ErrorList{err}
}

// settle answers a request from the state of the pod alone, where that is possible.
func settle(s *subject, r *Request) (verdict Verdict, settled bool) {
	if causes := uidCauses(s.pod, r.Preconditions); causes != nil {
		return refusal(causes...), true
	}
	if causes := stateCauses(s); causes != nil {
		return refusal(causes...), true
	}
	var causes []Cause
	if s.pod.Spec.Host == r.Host {
		differing := slices.Concat(missingFrom(s.pod.Annotations, r.Annotations), missingFrom(s.pod.Labels, r.Labels))
		if len(differing) == 0 {
			return Verdict{Result: api.ResultAlreadyBound, Pod: s.stored}, true
		}
		causes = append(causes,
			cause(api.CauseMetadataMismatch, "pod %q is already bound to host %q, with other values for %q", r.Pod,
				r.Host, differing))
	}
	if causes = append(causes, versionCauses(s.pod, r.Preconditions)...); causes != nil {
		return refusal(causes...), true
	}
	if s.pod.Spec.Host != "" {
		return refusal(cause(api.CauseHostMismatch, "pod %q is already bound to host %q", r.Pod, s.pod.Spec.Host)), true
	}
	return Verdict{}, false
}

func uidCauses(obj Object, want metav1.Preconditions) []Cause {
	if want.UID == nil || *want.UID == obj.GetUID() {
		return nil
	}
	return []Cause{cause(api.CausePreconditionFailed, "%q has the uid %q, not %q", obj.GetName(), obj.GetUID(), *want.UID)}
}

func versionCauses(obj Object, want metav1.Preconditions) []Cause {
	if want.ResourceVersion == nil || *want.ResourceVersion == obj.GetResourceVersion() {
		return nil
	}
	return []Cause{
		cause(api.CausePreconditionFailed, "%q has the resourceVersion %q, not %q", obj.GetName(), obj.GetResourceVersion(),
			*want.ResourceVersion),
	}
}

func stateCauses(s *subject) []Cause {
	var causes []Cause
	if Finished(s.pod) {
		causes = append(causes, cause(api.CausePodFinished, "pod %q is %s", s.pod.Name, s.pod.Status.Phase))
	}
	if s.pod.DeletionTimestamp != nil {
		causes = append(causes, cause(api.CausePodTerminating, "pod %q is being deleted", s.pod.Name))
	}
	if s.cluster != nil && s.cluster.Gated {
		causes = append(causes, cause(api.CauseSchedulingGated, "pod %q has scheduling gates", s.pod.Name))
	}
	if s.releasing() {
		causes = append(causes,
			cause(api.CauseReleasePending, "the binding of pod %q to host %q is still being withdrawn", s.pod.Name,
				s.pod.Spec.Host))
	}
	return causes
}

// missingFrom lists the keys of want that have lacks, or has with another value.
func missingFrom(have, want map[string]string) []string {
	var keys []string
	for key, value := range want {
		if got, ok := have[key]; !ok || got != value {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (b binder) assign(s *subject, r *Request) Verdict {
	p := place(b.tx, s, r.Host, byBinding)
	if p.causes != nil {
		return refusal(p.causes...)
	}
	var pod *api.Pod
	if s.cluster != nil {
		displace(b.tx, PodKey(r.Namespace, s.recordName))
		pod = s.newRecord(b.tx, b.gang, p.reservations)
	} else {
		pod = new(*s.pod)
		pod.Generation++
	}
	pod.Annotations, pod.Labels = merged(pod.Annotations, r.Annotations), merged(pod.Labels, r.Labels)
	if b.set.Atomic {
		pod.Status.BindingSet = b.set.Name
	}
	return p.take(b.tx, pod)
}

// refuse reports a refusal and applies the failure policy. It returns the pod's message if that fails the pod.
func (b binder) refuse(s *subject, r *Request, causes []Cause) string {
	message := fmt.Sprintf("binding to host %q refused: %s", r.Host, Summary(causes))
	if b.set.Atomic || !fails(s, r.Policy, causes) {
		b.tx.Tell(s.reference(), corev1.EventTypeWarning, reasonRefused, message)
		return ""
	}
	if s.cluster == nil {
		b.tx.Put(unscheduled(b.tx, s.pod, api.ReasonHostAssignmentFailed, message))
	}
	b.tx.Tell(s.reference(), corev1.EventTypeWarning, api.ReasonHostAssignmentFailed, message)
	return message
}

// sparing are the causes that never fail a pod: they say that the request was wrong, not the placement.
var sparing = []metav1.CauseType{
	api.CausePreconditionFailed, api.CausePodFinished, api.CausePodTerminating,
	api.CauseSchedulingGated, api.CauseMetadataMismatch, api.CauseReleasePending,
}

func fails(s *subject, policy api.FailurePolicy, causes []Cause) bool {
	if policy == api.FailNever || s.cluster != nil && (policy == "" || s.pod.Spec.Host != "") {
		return false
	}
	return slices.ContainsFunc(causes, func(c Cause) bool {
		return api.IsUnfit(c.Type) || policy == api.FailAlways && !slices.Contains(sparing, c.Type)
	})
}
