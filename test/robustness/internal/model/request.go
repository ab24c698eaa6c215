package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Verb is a kind of request.
type Verb string

// The requests. CreatePod with a host asks that host to admit the pod.
const (
	CreatePod   Verb = "create pod"
	Bind        Verb = "bind"
	BindGang    Verb = "bind gang"
	BindEach    Verb = "bind independently"
	FinishPod   Verb = "finish pod"
	DeletePod   Verb = "delete pod"
	SetTaint    Verb = "set taint"
	CreateClaim Verb = "create claim"
	CreateSet   Verb = "create claim set"
	RenewClaim  Verb = "renew claim"
	DeleteClaim Verb = "delete claim"
	CleanMember Verb = "clean member"
	List        Verb = "list"
)

// Resource is the plural name of a kind.
type Resource string

// The resources in a View.
const (
	HostResource   Resource = "hosts"
	PodResource    Resource = "pods"
	ClaimResource  Resource = "claims"
	MemberResource Resource = "members"
)

// Resources lists them all.
var Resources = []Resource{HostResource, PodResource, ClaimResource, MemberResource}

// Policy is a binding's failurePolicy.
type Policy string

// The failure policies.
const (
	Never   Policy = "Never"
	OnUnfit Policy = "OnUnfit"
	Always  Policy = "Always"
)

// Placement is a pod and the host that is wanted for it.
type Placement struct{ Pod, Host int }

// Ask is a claim to be made.
type Ask struct {
	Claim, Priority int
	Term            Term
}

// Request is one call. Each verb reads only some of the fields.
type Request struct {
	Verb     Verb
	Resource Resource
	// Number is the object, for all but bindings, new claims and lists.
	Number int
	// Host is for CreatePod.
	Host       int
	Placements []Placement
	Victims    []int
	Asks       []Ask
	// Tag is a binding's annotation, or the name of a claim set. Only a retry repeats one.
	Tag    int
	Policy Policy
	Taint  Taint
	// Refuse makes a claim fail instead of waiting.
	Refuse bool
	DryRun bool
	// Retry is set if the same request was sent before.
	Retry bool
}

func (r Request) String() string {
	if r.DryRun {
		r.DryRun = false
		return "dry run of " + r.String()
	}
	switch r.Verb {
	case Bind, BindGang, BindEach:
		return fmt.Sprintf("%s %+v tag %d %s, victims %v", r.Verb, r.Placements, r.Tag, r.Policy, r.Victims)
	case CreatePod:
		return fmt.Sprintf("%s %d on host %d", r.Verb, r.Number, r.Host)
	case CreateClaim, CreateSet:
		return fmt.Sprintf("%s %+v tag %d, refuse %t", r.Verb, r.Asks, r.Tag, r.Refuse)
	case List:
		return fmt.Sprintf("%s %s", r.Verb, r.Resource)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %d %s", r.Verb, r.Number, r.Taint))
}

// Result is the gist of an answer.
type Result string

// The results.
const (
	// Unknown means that the request may have taken effect, may yet, or may never.
	Unknown       Result = "Unknown"
	Done          Result = "Done"
	AlreadyBound  Result = "AlreadyBound"
	AlreadyExists Result = "AlreadyExists"
	NotFound      Result = "NotFound"
	Invalid       Result = "Invalid"
	// Refused stores nothing.
	Refused Result = "Refused"
	// PodFailed is a refusal that is stored in the pod.
	PodFailed Result = "PodFailed"
	// Waiting is a claim that was stored without a member.
	Waiting Result = "Waiting"
)

// Answer is a reply.
type Answer struct {
	Result Result
	// Causes is made by JoinCauses.
	Causes string
	// Members are what new claims got.
	Members [MaxEntries]int
	// Entries are the results of an Independent set, which is Done if any of them stored something, or else Refused.
	Entries [MaxEntries]Result
	// Listed has the listed resource, and is otherwise zero.
	Listed View
}

func (a Answer) String() string {
	switch {
	case a.Listed != View{}:
		return fmt.Sprint(a.Listed)
	case a.Members != [MaxEntries]int{}:
		return fmt.Sprint(a.Result, " members ", a.Members)
	case a.Entries[0] != "":
		return fmt.Sprint(a.Entries, " ", a.Causes)
	}
	return strings.TrimSpace(string(a.Result) + " " + a.Causes)
}

// JoinCauses makes causes comparable, whatever their order.
func JoinCauses(causes ...string) string {
	return strings.Join(slices.Sorted(slices.Values(causes)), ",")
}

// EntryCause is a cause of one entry of a list in the request.
func EntryCause(list string, entry int, cause string) string {
	return list + "[" + strconv.Itoa(entry) + "]:" + cause
}

// Summary is the result of an Independent set with these entries.
func Summary(entries [MaxEntries]Result) Result {
	if slices.Contains(entries[:], Done) || slices.Contains(entries[:], PodFailed) {
		return Done
	}
	return Refused
}

// Only is the part of a view that a list of one resource shows.
func (v *View) Only(resource Resource) (part View) {
	switch resource {
	case HostResource:
		part.Hosts = v.Hosts
	case PodResource:
		part.Pods = v.Pods
	case ClaimResource:
		part.Claims = v.Claims
	case MemberResource:
		part.Members = v.Members
	}
	return part
}
