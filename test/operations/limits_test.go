package operations_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"berth.dev/berth/test/internal/harness"
)

func spec(format, item string) func(int) string {
	return func(count int) string { return object("x", fmt.Sprintf(format, repeat(count, item))) }
}

func padded(body string) func(int) string {
	return func(size int) string { return body + strings.Repeat(" ", size-len(body)) }
}

func entryOf(field, key string) func(int) string {
	return func(size int) string {
		return object("x", fmt.Sprintf(`{"pool":"pool",%q:{%q:%q}}`, field, key, strings.Repeat("v", size-len(key))))
	}
}

func number(format string) func(int) string {
	return func(n int) string { return object("x", fmt.Sprintf(format, n)) }
}

// withExtra is a pod with a field that is dropped, unless it is refused first.
func withExtra(value string) string { return `{"metadata":{"name":"x"},"extra":` + value + `}` }

func TestEachLimitIsReachedAndThenNamed(t *testing.T) {
	t.Parallel()
	s := start(t, harness.BerthOptions{})
	s.populate()
	independent := func(count int) string { return `{"mode":"Independent",` + set(count)[1:] }
	ports := func(count int) string {
		return object("x", `{"hostPorts":[`+repeat(count, `{"port":1#}`)+`]}`)
	}
	values := func(count int) string {
		const overhead, perList = 4, 4096 // The pod, its metadata, its name and the extra list.
		full, rest := (count-overhead)/perList, (count-overhead)%perList
		return withExtra("[" + repeat(full, "["+repeat(perList-1, "0")+"]") + ",[" + repeat(rest-1, "0") + "]]")
	}
	for name, c := range map[string]struct {
		path  string
		body  func(int) string
		limit int
		code  int
		field string
	}{
		"body":          {pods, padded(object("x", "{}")), 3 << 20, 413, "body"},
		"body of a set": {sets, padded(set(2)), 16 << 20, 413, "body"},
		"nesting": {pods, func(n int) string {
			return withExtra(strings.Repeat("[", n-1) + strings.Repeat("]", n-1))
		}, 32, 422, "extra"},
		"any list": {pods, func(n int) string { return withExtra("[" + repeat(n, "#") + "]") }, 4096, 422, "extra"},
		"any map": {pods, func(n int) string {
			return withExtra("{" + repeat(n, `"k#":0`) + "}")
		}, 4096, 422, "extra"},
		"values":       {pods, values, 131072, 422, "body"},
		"entries":      {sets, independent, 1024, 422, "bindings"},
		"resources":    {hosts, spec(`{"allocatable":{%s}}`, `"r#":"1"`), 128, 422, "spec.allocatable"},
		"taints":       {hosts, spec(`{"taints":[%s]}`, `{"key":"k#","effect":"NoSchedule"}`), 128, 422, "spec.taints"},
		"tolerations":  {pods, spec(`{"tolerations":[%s]}`, `{"key":"k#"}`), 128, 422, "spec.tolerations"},
		"host ports":   {pods, ports, 1024, 422, "spec.hostPorts"},
		"claims":       {pods, spec(`{"claims":[%s]}`, `"c#"`), 64, 422, "spec.claims"},
		"selectors":    {claims, spec(`{"pool":"pool","selectors":[%s]}`, `{}`), 32, 422, "spec.selectors"},
		"requirements": {pods, spec(`{"hostSelector":{"matchLabels":{%s}}}`, `"k#":"v"`), 64, 422, "spec.hostSelector"},
		"values of a claim's selectors": {claims, func(n int) string {
			in := func(values int) string {
				return `{"matchExpressions":[{"key":"k","operator":"In","values":[` + repeat(values, `"v#"`) + `]}]}`
			}
			return object("x", `{"pool":"pool","selectors":[`+in(99)+","+in(n-101)+`]}`)
		}, 256, 422, "spec.selectors"},
		"size times template": {pools, number(`{"namespaces":["*"],"size":%d,"template":{"annotations":{"k":"` +
			strings.Repeat("v", 200_000) + `"}}}`), 671, 422, "spec.size"},
		"details": {members, entryOf("details", "k"), 64 << 10, 422, "spec.details"},
		"memberAnnotations": {
			claims, entryOf("memberAnnotations", "claim.berth.dev/k"), 64 << 10, 422, "spec.memberAnnotations",
		},
		"size": {pools, number(`{"namespaces":["*"],"size":%d}`), 100_000, 422, "spec.size"},
	} {
		t.Run(name, func(t *testing.T) {
			s, path := s.in(t), c.path+"?dryRun=All&fieldValidation=Ignore"
			s.expect("POST", path, c.body(c.limit), 201)
			s.expect("POST", path, c.body(c.limit+1), c.code, c.field, fmt.Sprint(c.limit))
		})
	}

	t.Run("quantity", func(t *testing.T) {
		s := s.in(t)
		s.expect("POST", pods+"?dryRun=All", object("x", `{"requests":{"cpu":"9223372036854775806"}}`), 201)
		s.expect("POST", pods, object("x", `{"requests":{"cpu":"9223372036854775807"}}`), 422, "spec.requests[cpu]", "2^63-1")
	})
	t.Run("body of unknown length", func(t *testing.T) {
		body := io.MultiReader(strings.NewReader(padded(object("x", "{}"))(3<<20 + 1)))
		harness.Must(t, s.do(s.request(t.Context(), "POST", pods, body)).is(413, "3145728"))
	})
	t.Run("YAML", func(t *testing.T) {
		post := func(path, body string) reply {
			request := s.request(t.Context(), "POST", path+"?dryRun=All&fieldValidation=Ignore", strings.NewReader(body))
			request.Header.Set("Content-Type", "application/yaml")
			return s.do(request)
		}
		aliased := func(count, size int) string {
			return fmt.Sprintf("metadata: {name: x}\ntext: &a %s\ncopies: [%s]", strings.Repeat("v", size), repeat(count, "*a"))
		}
		harness.Must(t, post(pods, aliased(14, 4096)).is(201))
		harness.Must(t, post(pods, aliased(17, 4096)).is(413, "aliases", fmt.Sprint(16*len(aliased(17, 4096)))))
		harness.Must(t, post(pods, aliased(3, 1<<20)).is(413, "aliases", "3145728"))
		harness.Must(t, post(sets, padded(set(2))(3<<20)).is(201))
		harness.Must(t, post(sets, padded(set(2))(3<<20+1)).is(413, "YAML", "3145728"))
	})
}
