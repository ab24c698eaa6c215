package v1alpha1

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CauseClass says what a scheduler should do about a cause.
type CauseClass string

// The classes.
const (
	// ClassPod is for a pod that no other host would help.
	ClassPod CauseClass = "pod"
	// ClassUnfit is for a host that does not match the pod, however long one waits.
	ClassUnfit CauseClass = "unfit"
	// ClassContention is for a request that may pass later.
	ClassContention CauseClass = "contention"
	// ClassRequest is for a binding's victims and its preflight.
	ClassRequest CauseClass = "request"
)

// CauseSource says where the facts are that a cause rests on.
type CauseSource string

// The sources.
const (
	// InPod is the pod and its claims. The message says nothing of any host.
	InPod CauseSource = "pod"
	// InBinding is this binding, or an earlier one.
	InBinding CauseSource = "binding"
	// InHost is the host alone.
	InHost CauseSource = "host"
	// InUsage is what other pods and claims have, on the host or near it.
	InUsage CauseSource = "usage"
)

// CauseTraits is one row of the table of causes.
// +k8s:deepcopy-gen=false
// +k8s:openapi-gen=false
//
// +protobuf=false
type CauseTraits struct {
	Class  CauseClass
	Source CauseSource
	// Skippable is true of a cause that says that a binding is unwise, and not that it is impossible.
	Skippable bool
	// Curable is true if evicting pods can put it right.
	Curable bool
}

var causeTable = map[metav1.CauseType]CauseTraits{
	CausePodNotFound:        {Class: ClassPod, Source: InPod},
	CauseAmbiguousPod:       {Class: ClassPod, Source: InPod},
	CausePodFinished:        {Class: ClassPod, Source: InPod},
	CausePodTerminating:     {Class: ClassPod, Source: InPod},
	CauseSchedulingGated:    {Class: ClassPod, Source: InPod},
	CausePreconditionFailed: {Class: ClassPod, Source: InBinding},
	CauseMetadataMismatch:   {Class: ClassPod, Source: InBinding},
	CauseHostMismatch:       {Class: ClassPod, Source: InBinding},
	CauseReleasePending:     {Class: ClassPod, Source: InBinding},

	CauseUntoleratedTaint:     {Class: ClassUnfit, Source: InHost, Skippable: true},
	CauseHostSelectorMismatch: {Class: ClassUnfit, Source: InHost, Skippable: true},
	CauseClaimHostMismatch:    {Class: ClassUnfit, Source: InHost, Skippable: true},

	CauseHostNotFound:            {Class: ClassContention, Source: InHost},
	CauseHostUnschedulable:       {Class: ClassContention, Source: InHost, Skippable: true},
	CauseClaimNotFound:           {Class: ClassContention, Source: InPod, Skippable: true},
	CauseUnboundImmediateClaim:   {Class: ClassContention, Source: InPod, Skippable: true},
	CauseClaimUnusable:           {Class: ClassContention, Source: InPod, Skippable: true},
	CauseDeviceNotAllocated:      {Class: ClassContention, Source: InPod, Skippable: true},
	CauseClaimInUse:              {Class: ClassContention, Source: InPod, Skippable: true, Curable: true},
	CauseNoMemberAvailable:       {Class: ClassContention, Source: InUsage, Skippable: true},
	CausePodAffinityUnsatisfied:  {Class: ClassContention, Source: InUsage, Skippable: true},
	CauseInsufficientResource:    {Class: ClassContention, Source: InUsage, Skippable: true, Curable: true},
	CauseHostPortConflict:        {Class: ClassContention, Source: InUsage, Skippable: true, Curable: true},
	CausePodAntiAffinityConflict: {Class: ClassContention, Source: InUsage, Skippable: true, Curable: true},
	CauseTopologySpreadViolated:  {Class: ClassContention, Source: InUsage, Skippable: true, Curable: true},
	CauseVolumeLimitExceeded:     {Class: ClassContention, Source: InUsage, Skippable: true, Curable: true},
	CauseDiskConflict:            {Class: ClassContention, Source: InUsage, Skippable: true, Curable: true},
	CauseDeviceConflict:          {Class: ClassContention, Source: InUsage, Skippable: true, Curable: true},

	CauseVictimNotPreemptible: {Class: ClassRequest, Source: InBinding},
	CauseVictimTaken:          {Class: ClassRequest, Source: InBinding},
	CauseDeliveryRefused:      {Class: ClassRequest, Source: InBinding},
}

// Causes lists every cause of a binding, by name.
func Causes() []metav1.CauseType { return slices.Sorted(maps.Keys(causeTable)) }

// TraitsOf is empty for a cause that this release does not know.
func TraitsOf(cause metav1.CauseType) CauseTraits { return causeTable[cause] }

// IsUnfit reports whether a cause says that the host does not match the pod, however long one waits.
func IsUnfit(cause metav1.CauseType) bool { return causeTable[cause].Class == ClassUnfit }
