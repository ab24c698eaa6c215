package main

import (
	"bytes"
	"fmt"
	"strconv"

	"berth.dev/berth/test/internal/harness"
)

const (
	berthRoot      = "/apis/berth.dev/v1alpha1"
	berthNamespace = berthRoot + "/namespaces/default"
)

// api is how one server spells hosts, pods and bindings. The templates take names.
type api struct {
	version, hostsPath, podsPath string
	host, pod                    string
}

var (
	coreAPI = api{
		version:   "v1",
		hostsPath: "/api/v1/nodes",
		podsPath:  "/api/v1/namespaces/default/pods",
		host:      `{"apiVersion":"v1","kind":"Node","metadata":{"name":%q},"status":{"allocatable":` + allocatable + `}}`,
		pod: `{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q},` +
			`"spec":{"containers":[{"name":"main","image":"main","resources":{"requests":` + requests + `}}]}}`,
	}
	berthAPI = api{
		version:   "berth.dev/v1alpha1",
		hostsPath: berthRoot + "/hosts",
		podsPath:  berthNamespace + "/pods",
		host: `{"apiVersion":"berth.dev/v1alpha1","kind":"Host","metadata":{"name":%q},"spec":{"allocatable":` +
			allocatable + `}}`,
		pod: `{"apiVersion":"berth.dev/v1alpha1","kind":"Pod","metadata":{"name":%q},"spec":{"requests":` +
			requests + `}}`,
	}
)

const (
	allocatable = `{"cpu":"128","memory":"512Gi","pods":"500"}`
	requests    = `{"cpu":"100m","memory":"128Mi"}`

	taskKey, schedulerKey = "example.com/task", "example.com/scheduler"
	annotations           = `{"` + taskKey + `":%q,"` + schedulerKey + `":"bench"}`
)

// fleet is numbered hosts on one server. Pod i of any group belongs on host i modulo their number.
type fleet struct {
	*client
	api
	hosts int
}

func newFleet(t harness.T, c *client, a api, hosts int) *fleet {
	f := &fleet{client: c, api: a, hosts: hosts}
	c.create(t, a.hostsPath, hosts, func(i int) []byte { return fmt.Appendf(nil, a.host, f.hostOf(i)) })
	return f
}

func (f *fleet) hostOf(pod int) string { return "host-" + strconv.Itoa(pod%f.hosts) }

func (c *client) create(t harness.T, path string, count int, body func(int) []byte) {
	drive(t, manyClients, 0, count, func(_, i int) error { return c.post(path, body(i)) })
}

// pods is a numbered group of pods in a fleet.
type pods struct {
	*fleet
	prefix string
	count  int
	// uids is set if the bindings are to name them, as those of a scheduler do.
	uids map[string]object
}

func (p pods) name(i int) string { return p.prefix + "-" + strconv.Itoa(i) }

// pending creates pods that have no host.
func (f *fleet) pending(t harness.T, prefix string, count int) pods {
	p := pods{fleet: f, prefix: prefix, count: count}
	f.create(t, f.podsPath, count, func(i int) []byte { return fmt.Appendf(nil, f.pod, p.name(i)) })
	return p
}

// bound creates berth pods that look as if a binding had placed them.
func (f *fleet) bound(t harness.T, prefix string, count int) pods {
	const pod = `{"apiVersion":"berth.dev/v1alpha1","kind":"Pod","metadata":{"name":%q,"annotations":` +
		annotations + `},` +
		`"spec":{"host":%q,"requests":` + requests + `}}`
	p := pods{fleet: f, prefix: prefix, count: count}
	f.create(t, f.podsPath, count, func(i int) []byte { return fmt.Appendf(nil, pod, p.name(i), p.name(i), p.hostOf(i)) })
	return p
}

func (p pods) appendEntry(body []byte, i int) []byte {
	body = fmt.Appendf(body, `"metadata":{"name":%q,`, p.name(i))
	if p.uids != nil {
		body = fmt.Appendf(body, `"uid":%q,`, p.uids[p.name(i)].Metadata.UID)
	}
	return fmt.Appendf(body, `"annotations":`+annotations+`},"target":{"name":%q}}`, p.name(i), p.hostOf(i))
}

// bind sends pod i's binding to pods/binding.
func (p pods) bind(via *client, i int) error {
	body := fmt.Appendf(nil, `{"apiVersion":%q,"kind":"Binding",`, p.version)
	return via.post(p.podsPath+"/"+p.name(i)+"/binding", p.appendEntry(body, i))
}

// bindSet sends the numbered set of bindings to berth, as one atomic BindingSet.
func (p pods) bindSet(via *client, set int) error {
	body := fmt.Appendf(nil,
		`{"apiVersion":"berth.dev/v1alpha1","kind":"BindingSet","metadata":{"name":"set-%d"},"bindings":[`, set)
	for i := set * setSize; i < (set+1)*setSize; i++ {
		body = append(p.appendEntry(append(body, '{'), i), ',')
	}
	return via.post(berthNamespace+"/bindingsets", append(bytes.TrimSuffix(body, []byte(",")), "]}"...))
}

// check reads the pods back, and fails the run unless each has its host and its annotations.
func (p pods) check(t harness.T, others ...pods) {
	stored := p.list(t, p.podsPath)
	for _, group := range append(others, p) {
		harness.Must(t, group.verify(stored))
	}
}

func (p pods) verify(stored map[string]object) error {
	for i := range p.count {
		pod := stored[p.name(i)]
		if host := pod.Spec.Host + pod.Spec.NodeName; host != p.hostOf(i) || pod.Status.Phase == "Failed" {
			return fmt.Errorf("pod %s is on %q in phase %q, but was bound to %s", p.name(i), host, pod.Status.Phase, p.hostOf(i))
		}
		if got := pod.Metadata.Annotations; got[taskKey] != p.name(i) || got[schedulerKey] != "bench" {
			return fmt.Errorf("pod %s has the annotations %v, not its binding's", p.name(i), got)
		}
	}
	return nil
}

// singles is the load that binds each pod with a request of its own.
func (p pods) singles(id, title string, clients int, servers ...*harness.Process) load {
	l := load{
		id: id, title: title, subject: ofCore, clients: clients, requests: p.count, servers: servers,
		send: func(_, i int) error { return p.bind(p.client, i) },
	}
	if p.api == berthAPI {
		l.subject, l.profiled = ofBerth, p.client
	}
	return l
}
