package core

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/json"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A cluster that is newer than berth may have fields and operators that berth does not know. What is left of a term
// without them may be stricter than what was meant, so a check that rests on such a term is left out for that pod.

// The parts of a pod in which something unknown could cause a refusal.
const (
	tolerations     = "spec.tolerations"
	nodeAffinity    = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"
	podAffinity     = "spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution"
	podAntiAffinity = "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution"
	spread          = "spec.topologySpreadConstraints"
)

// restingOn has the causes that each part can give. A term that cannot be parsed gives HostSelectorMismatch.
var restingOn = map[string][]metav1.CauseType{
	tolerations:     {api.CauseUntoleratedTaint, api.CauseHostUnschedulable, api.CauseTopologySpreadViolated},
	nodeAffinity:    {api.CauseHostSelectorMismatch, api.CauseTopologySpreadViolated},
	podAffinity:     {api.CauseHostSelectorMismatch, api.CausePodAffinityUnsatisfied},
	podAntiAffinity: {api.CauseHostSelectorMismatch, api.CausePodAntiAffinityConflict},
	spread:          {api.CauseHostSelectorMismatch, api.CauseTopologySpreadViolated},
}

// WithUnknownParts reads a pod afresh, which only then shows the fields that berth does not know. Unless it has some,
// and also on an error, the result is the pod that was given.
func (c *Cluster) WithUnknownParts(ctx context.Context, pod *Pod) (*Pod, error) {
	live, err := c.Pods.Live(ctx, pod.Namespace, pod.Name)
	if err != nil || live == nil || live.UID != pod.UID || len(live.unknown) == 0 {
		return pod, err
	}
	return live, nil
}

func (p *Pod) skipped() []metav1.CauseType {
	skipped := slices.Clip(p.policy.SkippedChecks)
	for _, part := range p.unknown {
		skipped = append(skipped, restingOn[part]...)
	}
	return skipped
}

// PodFromJSON is PodOf for a pod that is still encoded. Only JSON shows the fields that berth does not know.
// edit, unless nil, sees the pod first.
func (policy *Policy) PodFromJSON(encoded []byte, edit func(*corev1.Pod)) (*Pod, error) {
	var whole corev1.Pod
	unknownFields, err := json.UnmarshalStrict(encoded, &whole, json.DisallowUnknownFields)
	if err != nil {
		return nil, err
	}
	if edit != nil {
		edit(&whole)
	}
	pod := policy.PodOf(&whole)
	for part := range restingOn {
		if slices.ContainsFunc(unknownFields, func(err error) bool {
			field, ok := errors.AsType[json.FieldError](err)
			return ok && strings.HasPrefix(field.FieldPath(), part)
		}) {
			pod.unknown = append(pod.unknown, part)
		}
	}
	return pod, nil
}

// readPod asks for JSON. A pod is read afresh before it is refused, so this is where unknown fields come to light.
func (policy *Policy) readPod(ctx context.Context, request *rest.Request) (*Pod, error) {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	encoded, _ := result.Raw() // It has the same error.
	return policy.PodFromJSON(encoded, nil)
}

// withUnknownOperators names the parts of a spec that have one.
func withUnknownOperators(spec *corev1.PodSpec) (parts []string) {
	note := func(part string, known bool) {
		if !known {
			parts = append(parts, part)
		}
	}
	for _, t := range spec.Tolerations {
		note(tolerations, slices.Contains([]corev1.TolerationOperator{
			"", corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpLt, corev1.TolerationOpGt,
		}, t.Operator))
	}
	for _, c := range spec.TopologySpreadConstraints {
		note(spread, knownSelector(c.LabelSelector) && knownPolicy(c.NodeAffinityPolicy) && knownPolicy(c.NodeTaintsPolicy))
	}
	noteTerms := func(part string, terms []corev1.PodAffinityTerm) {
		for _, t := range terms {
			note(part, knownSelector(t.LabelSelector) && knownSelector(t.NamespaceSelector))
		}
	}
	affinity := ptr.Deref(spec.Affinity, corev1.Affinity{})
	if a := affinity.NodeAffinity; a != nil && a.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			note(nodeAffinity, knownTerm(term))
		}
	}
	if a := affinity.PodAffinity; a != nil {
		noteTerms(podAffinity, a.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		noteTerms(podAntiAffinity, a.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return parts
}

func knownPolicy(policy *corev1.NodeInclusionPolicy) bool {
	return policy == nil || *policy == corev1.NodeInclusionPolicyHonor || *policy == corev1.NodeInclusionPolicyIgnore
}

func knownSelector(selector *metav1.LabelSelector) bool {
	unknown := func(r metav1.LabelSelectorRequirement) bool {
		return !slices.Contains([]metav1.LabelSelectorOperator{
			metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists,
			metav1.LabelSelectorOpDoesNotExist,
		}, r.Operator)
	}
	return selector == nil || !slices.ContainsFunc(selector.MatchExpressions, unknown)
}

func knownTerm(term corev1.NodeSelectorTerm) bool {
	return !slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields),
		func(r corev1.NodeSelectorRequirement) bool {
			return !slices.Contains([]corev1.NodeSelectorOperator{
				corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn, corev1.NodeSelectorOpExists,
				corev1.NodeSelectorOpDoesNotExist, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt,
			}, r.Operator)
		})
}

// readable is for the selector of a volume or an allocation, which may be nil. An empty term, which no driver writes,
// is what an unknown field leaves.
func readable(selector *corev1.NodeSelector) bool {
	return selector == nil || !slices.ContainsFunc(selector.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return len(term.MatchExpressions)+len(term.MatchFields) == 0 || !knownTerm(term)
	})
}
