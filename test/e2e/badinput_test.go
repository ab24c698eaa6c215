package e2e_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func entries(count int) string {
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprintf(`{"metadata":{"name":"p%d"},"target":{"name":"NS-h"}}`, i)
	}
	return `{"bindings":[` + strings.Join(list, ",") + `]}`
}

func TestBadInputNamesTheFieldAndStoresNothing(t *testing.T) {
	f := newFixture(t)
	heavy := aPod("heavy", "1")
	heavy.Annotations = map[string]string{"a": strings.Repeat("x", 200<<10)}
	f.addPool(api.PoolSpec{})
	f.add(f.aHost("h", "4"), aPod("p0", "1"), heavy)
	f.must(f.Pools().Create(f.ctx,
		&api.Pool{ObjectMeta: named(f.own("closed")), Spec: api.PoolSpec{Namespaces: []string{"other"}}}, create))
	before := f.send("GET", "namespaces/NS/pods/p0", "", "").body

	const (
		pods     = "namespaces/NS/pods"
		bindings = "namespaces/NS/bindings"
		sets     = "namespaces/NS/bindingsets"
		claims   = "namespaces/NS/claims"
	)
	pod := func(spec string) string { return `{"metadata":{"name":"new"},"spec":` + spec + `}` }
	requesting := func(amount string) string { return pod(`{"requests":{"cpu":` + amount + `}}`) }
	binding := func(metadata, rest string) string {
		return `{"metadata":{"name":"p0"` + metadata + `},"target":{"name":"NS-h"}` + rest + `}`
	}
	const tiny = `{"spec":{"requests":{"cpu":"1e-999999999"}}}`
	const heavyEntry = `{"metadata":{"name":"heavy","annotations":{"b":"MORE"}},"target":{"name":"NS-h"}}`
	more := strings.NewReplacer("MORE", strings.Repeat("y", 100<<10))
	for name, c := range map[string]struct {
		method, path, contentType, body string
		code                            int
		mentions                        string
	}{
		"malformed": {"POST", pods, plainJSON, `{"metadata":`, 400, "unexpected end"},
		"oversized": {
			"POST", pods, plainJSON, pod(`{"host":"` + strings.Repeat("x", 3<<20) + `"}`), 413, "3145728 bytes",
		},
		"deep":          {"POST", pods, plainJSON, pod(strings.Repeat("[", 5000)), 422, "nested more than"},
		"wrong type":    {"POST", pods, plainJSON, pod(`{"claims":"data"}`), 400, "spec.claims"},
		"protobuf":      {"POST", pods, "application/vnd.kubernetes.protobuf", "k8s", 400, ""},
		"CBOR":          {"POST", pods, "application/cbor", "x", 415, "application/json"},
		"unknown field": {"POST", pods, plainJSON, pod(`{"request":{}}`), 400, "spec.request"},
		"bad name":      {"POST", pods, plainJSON, `{"metadata":{"name":"a/../b"}}`, 422, "metadata.name"},
		"resource version": {
			"POST", pods, plainJSON, `{"metadata":{"name":"new","resourceVersion":"5"}}`, 422, "metadata.resourceVersion",
		},
		"negative":      {"POST", pods, plainJSON, requesting(`"-1"`), 422, "spec.requests[cpu]"},
		"no quantity":   {"POST", pods, plainJSON, requesting(`"lots"`), 422, "spec.requests[cpu]"},
		"overflow":      {"POST", pods, plainJSON, requesting(`"9Ei"`), 422, "spec.requests[cpu]"},
		"huge exponent": {"POST", pods, plainJSON, requesting(`1e999999999`), 422, "spec.requests[cpu]"},
		"tiny exponent": {"POST", pods, plainJSON, tiny, 422, "spec.requests[cpu]"},
		"exponent in YAML": {
			"POST", pods, plainYAML, "spec: {requests: {cpu: '1e-999999999'}}", 422, "spec.requests[cpu]",
		},
		"two YAML documents": {
			"POST", pods, plainYAML, "metadata: {name: new}\n---\nmetadata: {name: next}\n", 400, "more than one YAML document",
		},
		"two YAML documents applied": {
			"PATCH", pods + "/new?fieldManager=t", apply,
			"apiVersion: berth.dev/v1alpha1\nkind: Pod\nmetadata: {name: new}\n---\n---\nspec: {}\n", 400, "at line 5",
		},
		"exponent in another kind": {
			"POST", bindings, plainJSON, `{"kind":"PodList","items":[` + tiny + `]}`, 422, "items[0].spec.requests[cpu]",
		},
		"exponent merged":    {"PATCH", pods + "/p0", mergePatch, tiny, 422, "spec.requests[cpu]"},
		"exponent strategic": {"PATCH", pods + "/p0", strategic, tiny, 422, "spec.requests[cpu]"},
		"exponent applied":   {"PATCH", pods + "/p0?fieldManager=t", apply, tiny, 422, "spec.requests[cpu]"},
		"exponent in JSON patch": {
			"PATCH", pods + "/p0", jsonPatch, `[{"op":"add","path":"/spec/requests/cpu","value":"1e-999999999"}]`, 422,
			"spec.requests[cpu]",
		},
		"host patched in":         {"PATCH", pods + "/p0", mergePatch, `{"spec":{"host":"NS-h"}}`, 422, "spec.host"},
		"unknown selector":        {"GET", pods + "?fieldSelector=spec.pool%3Dx", "", "", 400, "spec.pool"},
		"binding of another kind": {"POST", bindings, plainJSON, `{"kind":"Pod"}`, 400, "Binding"},
		"binding without target":  {"POST", bindings, plainJSON, `{"metadata":{"name":"p0"}}`, 422, "target.name"},
		"binding unknown field":   {"POST", bindings, plainJSON, binding("", `,"polcy":"Never"`), 400, "polcy"},
		"binding duplicate field": {
			"POST", bindings, plainJSON, binding("", `,"target":{"name":"x"}`), 400, `duplicate field \"target\"`,
		},
		"binding annotation": {
			"POST", bindings, plainJSON, binding(`,"annotations":{"a b":""}`, ""), 422, "metadata.annotations",
		},
		"binding merged too large": {"POST", bindings, plainJSON, more.Replace(heavyEntry), 422, "metadata.annotations"},
		"binding of another pod":   {"POST", pods + "/heavy/binding", plainJSON, binding("", ""), 422, "metadata.name"},
		"binding elsewhere":        {"POST", bindings, plainJSON, binding(`,"namespace":"other"`, ""), 400, "namespace"},
		"binding of no pod": {
			"POST", pods + "/gone/binding", plainJSON, `{"target":{"name":"NS-h"}}`, 404, `\"gone\" not found`,
		},
		"empty set":          {"POST", sets, plainJSON, entries(0), 422, "bindings"},
		"set over the limit": {"POST", sets, plainJSON, entries(1025), 422, "at most 1024"},
		"set far over the limit": {
			"POST", sets, plainJSON, `{"bindings":[{}` + strings.Repeat(",{}", 1<<20) + `]}`, 422, "bindings",
		},
		"pod named twice": {
			"POST", sets, plainJSON, strings.Replace(entries(2), "p1", "p0", 1), 422, "bindings[1].metadata.name",
		},
		"set merged too large": {
			"POST", sets, plainJSON,
			more.Replace(`{"mode":"Independent","bindings":[` + binding("", "") + "," + heavyEntry + `]}`), 422,
			"bindings[1].metadata.annotations",
		},
		"missing pool": {"POST", claims, plainJSON, pod(`{"pool":"NS-gone"}`), 422, "spec.pool"},
		"closed pool":  {"POST", claims, plainJSON, pod(`{"pool":"NS-closed"}`), 403, "not open to namespace"},
		"zero lease": {
			"POST", claims, plainJSON, pod(`{"pool":"NS","leaseDuration":"0s"}`), 422, "spec.leaseDuration",
		},
		"no duration":           {"POST", claims, plainJSON, pod(`{"pool":"NS","lifetime":"1d"}`), 422, "spec.lifetime"},
		"renewal unknown field": {"POST", claims + "/c/renew", plainJSON, `{"uid":"x"}`, 400, "uid"},
		"renewal of no claim":   {"POST", claims + "/c/renew", plainJSON, `{}`, 404, `\"c\" not found`},
		"status applied to nobody": {
			"PATCH", pods + "/new/status?fieldManager=t", apply, `{"apiVersion":"berth.dev/v1alpha1","kind":"Pod"}`,
			404, "not found",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := f.in(t)
			f.expect(f.send(c.method, c.path, c.contentType, c.body), c.code, c.mentions)
		})
	}
	f.equal("pod", f.send("GET", pods+"/p0", "", "").body, before)
	f.equal("objects", f.kubectl("", "get", "bpod,bclaim", "-o", "name"), "pod.berth.dev/heavy\npod.berth.dev/p0\n")

	f.expect(f.send("POST", pods, plainYAML, "---\nmetadata: {name: one}\n---\n# nothing more\n"), 201)
	f.expect(f.send("POST", bindings+"?fieldValidation=Warn", plainJSON, "\uFEFF"+binding("", `,"polcy":"Never"`)), 201,
		`unknown field \"polcy\"`)
}

func TestABindingCannotLeaveAPodTooLargeToUpdate(t *testing.T) {
	f := newFixture(t)
	numbered := func(first, count int) map[string]string {
		items := map[string]string{}
		for i := range count {
			items[fmt.Sprint("k", first+i)] = ""
		}
		return items
	}
	pod := aPod("p", "1")
	pod.Annotations, pod.Labels = numbered(0, 2100), numbered(0, 2100)
	f.add(f.aHost("h", "1"), pod)
	bind := func(name string, items map[string]string, code int, mentions ...string) {
		encoded, err := json.Marshal(items)
		f.must(nil, err)
		body := fmt.Sprintf(`{"metadata":{"name":"p",%q:%s},"target":{"name":"NS-h"}}`, name, encoded)
		f.expect(f.send("POST", "namespaces/NS/bindings", plainJSON, body), code, mentions...)
	}
	bind("annotations", numbered(2100, 1997), 422, "metadata.annotations", "at most 4096")
	bind("labels", numbered(2100, 1997), 422, "metadata.labels", "at most 4096")
	bind("labels", numbered(1000, 3096), 201)
	f.expect(f.send("PATCH", "namespaces/NS/pods/p/status", mergePatch, `{"status":{"phase":"Succeeded"}}`), 200)
}
