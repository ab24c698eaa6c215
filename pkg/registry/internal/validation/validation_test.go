package validation_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/registry/internal/validation"
)

// cases maps an object, in YAML, to the fields that are wrong with it.
type cases map[string]string

type pointer[T any] interface {
	*T
	runtime.Object
}

func parse[T any, P pointer[T]](t *testing.T, manifest string) P {
	t.Helper()
	object := P(new(T))
	if err := yaml.UnmarshalStrict([]byte(manifest), object); err != nil {
		t.Fatalf("%.200s: %v", manifest, err)
	}
	scheme.Scheme.Default(object)
	return object
}

func check[T any, P pointer[T]](t *testing.T, validate func(P) field.ErrorList, table cases) {
	t.Helper()
	for manifest, want := range table {
		var fields []string
		errs := validate(parse[T, P](t, manifest))
		for _, err := range errs {
			fields = append(fields, err.Field)
		}
		slices.Sort(fields)
		if got := strings.Join(slices.Compact(fields), " "); got != want {
			t.Errorf("%.200s:\n got %q, want %q\n %v", manifest, got, want, errs)
		}
	}
}

func checkChange[T any, P pointer[T]](
	t *testing.T, validate func(object, old P) field.ErrorList, old string, table cases,
) {
	t.Helper()
	check(t, func(object P) field.ErrorList { return validate(object, parse[T, P](t, old)) }, table)
}

// numbered joins count items, each made from the format and its number.
func numbered(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(items, ", ")
}

func TestHost(t *testing.T) {
	check(t, validation.Host, cases{
		`spec: {}`: "",
		`spec: {allocatable: {cpu: 0, pods: 110, example.com/gpu: 2, memory: 7Ei}}`: "",
		`spec: {allocatable: {cpu: "9223372036854775806"}}`:                         "",
		`spec: {allocatable: {cpu: "9223372036854775807"}}`:                         "spec.allocatable[cpu]",
		`spec: {allocatable: {cpu: -1m, memory: 8Ei, disk: "1e30"}}`: "spec.allocatable[cpu] " +
			"spec.allocatable[disk] spec.allocatable[memory]",
		`spec: {allocatable: {"a b": 1}}`:                                              "spec.allocatable[a b]",
		`spec: {allocatable: {` + numbered(128, "r%d: 1") + `}}`:                       "",
		`spec: {allocatable: {` + numbered(129, "r%d: 1") + `}}`:                       "spec.allocatable",
		`spec: {taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]}`:  "",
		`spec: {taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoSchedule}]}`: "spec.taints[1]",
		`spec: {taints: [{value: "a b"}]}`: "spec.taints[0].effect " +
			"spec.taints[0].key spec.taints[0].value",
		`spec: {taints: [` + numbered(129, "{key: k%d, effect: NoSchedule}") + `]}`: "spec.taints",
	})
}

func TestPod(t *testing.T) {
	check(t, validation.Pod, cases{
		`spec: {requests: {cpu: 0.5}, claims: [a, b], host: h.example.com}`:  "",
		`spec: {requests: {pods: 1}}`:                                        "spec.requests[pods]",
		`spec: {host: a/b, claims: [a, a, ""]}`:                              "spec.claims[1] spec.claims[2] spec.host",
		`spec: {claims: [` + numbered(65, "c%d") + `]}`:                      "spec.claims",
		`spec: {hostSelector: {matchExpressions: [{key: a, operator: In}]}}`: "spec.hostSelector.matchExpressions[0].values",

		`spec: {tolerations: [{operator: Exists}, {key: a, value: b}, {key: a, tolerationSeconds: 0}]}`: "",
		`spec: {tolerations: [{}]}`:                                   "spec.tolerations[0].key",
		`spec: {tolerations: [{key: a, operator: Exists, value: b}]}`: "spec.tolerations[0].value",
		`spec: {tolerations: [{key: a, operator: Gt, effect: Never}]}`: "spec.tolerations[0].effect " +
			"spec.tolerations[0].operator",
		`spec: {tolerations: [{key: a, effect: NoSchedule, tolerationSeconds: 1}]}`: "spec.tolerations[0].tolerationSeconds",
		`spec: {tolerations: [{key: a, tolerationSeconds: -1}]}`:                    "spec.tolerations[0].tolerationSeconds",
		`spec: {tolerations: [{key: a, tolerationSeconds: 9223372037}]}`:            "spec.tolerations[0].tolerationSeconds",

		`spec: {hostPorts: [{port: 80}, {port: 80, protocol: UDP}, {port: 65535, hostIP: "::1"}]}`: "",
		`spec: {hostPorts: [{port: 80}, {port: 80, protocol: TCP, hostIP: 0.0.0.0}]}`:              "spec.hostPorts[1]",

		`spec: {hostPorts: [{port: 0, protocol: tcp, hostIP: 010.0.0.1}]}`: "" +
			"spec.hostPorts[0].hostIP spec.hostPorts[0].port spec.hostPorts[0].protocol",

		`spec: {hostPorts: [{port: 65536}]}`: "spec.hostPorts[0].port",
	})
}

func TestPodUpdate(t *testing.T) {
	checkChange(t, validation.PodUpdate, `spec: {requests: {cpu: 1}}`, cases{
		`spec: {requests: {cpu: 2}, claims: [a]}`: "",
		`spec: {requests: {cpu: 1}, host: h}`:     "spec.host",
	})
	checkChange(t, validation.PodUpdate, `spec: {host: h, requests: {cpu: 1}, tolerations: [{key: a}]}`, cases{
		`spec: {host: h, requests: {cpu: 1000m}, tolerations: [{key: b}, {key: a}], claims: []}`: "",
		`spec: {requests: {cpu: 1}, tolerations: [{key: a}]}`:                                    "spec.host",
		`spec: {host: h, requests: {cpu: 1}, tolerations: [{key: a, tolerationSeconds: 5}]}`:     "spec.tolerations",
		`spec: {host: h, tolerations: [{key: a}], claims: [c], hostPorts: [{}], hostSelector: {}}`: "spec.claims " +
			"spec.hostPorts spec.hostSelector spec.requests",
	})
}

func TestPodPhasesOnlyMoveForward(t *testing.T) {
	for from, allowed := range map[string]string{
		"Pending": "Pending Succeeded Failed", "Bound": "Bound Running Succeeded Failed",
		"Running":   "Running Succeeded Failed",
		"Succeeded": "Succeeded", "Failed": "Failed",
	} {
		table := cases{}
		for to := range strings.FieldsSeq("Pending Bound Running Succeeded Failed Unknown") {
			table["status: {phase: "+to+"}"] = "status.phase"
		}
		for to := range strings.FieldsSeq(allowed) {
			table["status: {phase: "+to+"}"] = ""
		}
		checkChange(t, validation.PodStatus, "status: {phase: "+from+"}", table)
	}
}

func TestPool(t *testing.T) {
	check(t, validation.Pool, cases{
		`spec: {namespaces: ["*"], bindingMode: WaitForHost, provisioning: true, size: 0, maxSize: 0, maxLifetime: 1s}`: "",
		`spec: {}`:                                                     "spec.namespaces",
		`spec: {namespaces: [a, a, "b*"]}`:                             "spec.namespaces[1] spec.namespaces[2]",
		`spec: {namespaces: [a], provisioning: true}`:                  "spec.provisioning",
		`spec: {namespaces: [a], bindingMode: x, reclaimPolicy: x}`:    "spec.bindingMode spec.reclaimPolicy",
		`spec: {namespaces: [a], size: -1, maxSize: -1}`:               "spec.maxSize spec.size",
		`spec: {namespaces: [a], size: 100001, maxLifetime: -1s}`:      "spec.maxLifetime spec.size",
		`spec: {namespaces: [a], template: {labels: {a: "b c"}}}`:      "spec.template.labels",
		`spec: {namespaces: [a], template: {capacity: {storage: -1}}}`: "spec.template.capacity[storage]",

		`spec: {namespaces: [a], template: {annotations: {claim.berth.dev/a: b}}}`: "" +
			"spec.template.annotations[claim.berth.dev/a]",
	})
}

func TestMember(t *testing.T) {
	check(t, validation.Member, cases{
		`spec: {pool: p, host: h, initialState: Dirty, details: {"any key": "any value"}}`: "",
		`spec: {initialState: Asleep, host: H, capacity: {storage: -1}}`: "spec.capacity[storage] " +
			"spec.host spec.initialState spec.pool",
		`spec: {pool: p, details: {a: ` + strings.Repeat("x", 64<<10) + `}}`: "spec.details",
	})
	checkChange(t, validation.MemberUpdate, `spec: {pool: p}`,
		cases{`spec: {pool: p, host: h}`: "", `spec: {pool: q}`: "spec.pool"})
}

func TestMemberStatus(t *testing.T) {
	checkChange(t, validation.MemberStatus, `status: {state: Dirty, fencingToken: 7, cleanedToken: 3}`, cases{
		`status: {state: Cleaning, fencingToken: 7, cleanedToken: 3}`:    "",
		`status: {state: Running, fencingToken: 7, cleanedToken: 7}`:     "",
		`status: {state: Running, fencingToken: 7, cleanedToken: 3}`:     "status.state",
		`status: {state: Resuming, fencingToken: 7, cleanedToken: 3}`:    "status.state",
		`status: {state: Hibernating, fencingToken: 7, cleanedToken: 3}`: "status.state",
		`status: {state: Clean, fencingToken: 7, cleanedToken: 7}`:       "status.state",
		`status: {state: Running, fencingToken: 7, cleanedToken: 8}`:     "status.cleanedToken",
	})
	checkChange(t, validation.MemberStatus, `status: {state: Hibernating, fencingToken: 7, claimRef: {name: c}}`, cases{
		`status: {state: Running, fencingToken: 7, claimRef: {name: c}}`:                  "",
		`status: {state: Running, fencingToken: 7, claimRef: {name: c}, cleanedToken: 7}`: "status.cleanedToken",
	})
}

func TestClaim(t *testing.T) {
	check(t, validation.Claim, cases{
		`spec: {pool: p, leaseDuration: 1m, selectors: [{}], memberAnnotations: {claim.berth.dev/job: "7"}}`: "",

		`spec: {whenEmpty: Fail, leaseDuration: 0s, lifetime: -1h}`: "" +
			"spec.leaseDuration spec.lifetime spec.pool spec.whenEmpty",

		`spec: {pool: p, memberAnnotations: {example.com/job: "7"}}`: "spec.memberAnnotations",

		`spec: {pool: p, selectors: [{}, {matchLabels: {a: "b c"}}]}`: "spec.selectors[1].matchLabels",

		`spec: {pool: p, selectors: [` + numbered(33, "{matchLabels: {a: v%d}}") +
			`]}`: "spec.selectors",
	})
	checkChange(t, validation.ClaimUpdate, `spec: {pool: p}`,
		cases{`spec: {pool: p, selectors: []}`: "", `spec: {pool: p, singlePod: true}`: "spec"})
}

func TestBindingSet(t *testing.T) {
	const entry = "{metadata: {name: p%d}, target: {name: h}}"
	check(t, validation.BindingSet, cases{
		`bindings: [` + numbered(v1alpha1.MaxBindingSetSize, entry) + `]`:   "",
		`bindings: [` + numbered(v1alpha1.MaxBindingSetSize+1, entry) + `]`: "bindings",
		`bindings: []`:   "bindings",
		`bindings: [{}]`: "bindings[0].metadata.name bindings[0].target.name",
		`bindings: [` + numbered(1, entry) + `, ` + numbered(1, entry) + `]`:             "bindings[1].metadata.name",
		`{metadata: {name: A}, mode: All, bindings: [` + numbered(1, entry) + `]}`:       "metadata.name mode",
		`bindings: [{metadata: {name: p, namespace: other}, target: {name: h}}]`:         "bindings[0].metadata.namespace",
		`bindings: [{metadata: {name: p, labels: {a: "b c"}}, target: {name: h}}]`:       "bindings[0].metadata.labels",
		`bindings: [{metadata: {name: p}, target: {name: h, kind: Pod}}]`:                "bindings[0].target.kind",
		`bindings: [{metadata: {name: p}, target: {name: h}, failurePolicy: never}]`:     "bindings[0].failurePolicy",
		`bindings: [{metadata: {name: p}, target: {name: h}, preconditions: {uid: ""}}]`: "bindings[0].preconditions.uid",
	})
}

func TestPoolUpkeep(t *testing.T) {
	table := cases{}
	for fields, want := range map[string]string{
		`timeouts: {Installing: 30m, Dirty: 1h, Cleaning: 10m, Resuming: 5m}`: "",
		`choice: LeastRecentlyUsed, rollout: Replace, deleteClaimsAfter: 0s`:  "",
		`timeouts: {Sleeping: 1m, Cleaning: -1s}`: "spec.timeouts[Cleaning] " +
			"spec.timeouts[Sleeping]",
		`timeouts: {Broken: 1m}`: "spec.timeouts[Broken]",
		`deleteBrokenAfter: -1s, deleteClaimsAfter: -1s`: "spec.deleteBrokenAfter " +
			"spec.deleteClaimsAfter",
		`maxPriority: -1, maxPerNamespace: -1`:           "spec.maxPerNamespace spec.maxPriority",
		`choice: Newest, rollout: Always`:                "spec.choice spec.rollout",
		`template: {finalizers: [a.io/b, a.io/b]}`:       "spec.template.finalizers[1]",
		`template: {finalizers: [berth.dev/protection]}`: "spec.template.finalizers[0]",
		`template: {finalizers: [orphan, "a b/c"]}`: "spec.template.finalizers[0] " +
			"spec.template.finalizers[1]",
	} {
		table[`spec: {namespaces: ["*"], `+fields+`}`] = want
	}
	check(t, validation.Pool, table)
}

func TestClaimSet(t *testing.T) {
	const named = `metadata: {name: s, namespace: ns}, `
	check(t, validation.ClaimSet, cases{
		`{` + named + `claims: [` + numbered(64, `{metadata: {name: c%d}}`) + `]}`: "",
		`{` + named + `claims: [` + numbered(65, `{metadata: {name: c%d}}`) + `]}`: "claims",
		`{` + named + `claims: []}`:                                             "claims",
		`{whenEmpty: Never, claims: [{}]}`:                                      "metadata.name whenEmpty",
		`{` + named + `claims: [{metadata: {name: a}}, {metadata: {name: a}}]}`: "claims[1].metadata.name",
		`{` + named + `claims: [{spec: {member: m}}, {spec: {member: m}}]}`:     "claims[1].spec.member",
		`{` + named + `claims: [{metadata: {namespace: other}}]}`:               "claims[0].metadata.namespace",
		`{` + named + `claims: [{spec: {whenEmpty: Refuse}}]}`:                  "claims[0].spec.whenEmpty",
	})
}
