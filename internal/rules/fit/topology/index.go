package topology

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/lru"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// maxQueries bounds the work that each new pod makes for the queries that are kept, and maxQueryBytes their memory.
	maxQueries    = 2048
	maxQueryBytes = 64 << 20
	// trimEvery is how many pods may join queries between two looks at their size.
	trimEvery = 256
)

// index has the cluster's pods by label, and what their anti-affinity forbids.
type index struct {
	nodes      map[string]*api.Host
	namespaces map[string]labels.Set
	pods       world.MultiMap[label, *world.Holding]

	antiTerms   map[string]*antiTerm
	antiTermsBy world.MultiMap[label, *antiTerm]

	queries *lru.Cache
	queryBy world.MultiMap[label, *query]
	// idBytes has each query that is kept, and joined counts the pods since they were last trimmed.
	idBytes map[*query]int
	joined  int
	// epoch moves when the nodes or the namespaces change in a way that outdates every census.
	epoch int
}

// antiTerm is an anti-affinity term, and the placed pods that have it.
type antiTerm struct {
	term
	key     string
	anchors []label
	owners  map[*world.Holding]struct{}
	// census is of the owners, as of an epoch. It is nil until a candidate needs it.
	census *census
	epoch  int
}

func newIndex() *index {
	return &index{
		nodes: map[string]*api.Host{}, namespaces: map[string]labels.Set{}, pods: world.MultiMap[label, *world.Holding]{},
		antiTerms: map[string]*antiTerm{}, antiTermsBy: world.MultiMap[label, *antiTerm]{},
		queryBy: world.MultiMap[label, *query]{},
	}
}

func (*index) AccountObject(world.Object, bool) {}

var _ world.ChangeIndex = (*index)(nil)

// AccountChange keeps the censuses through the many changes, such as to a host's status, that move no pod between
// domains.
func (x *index) AccountChange(old, current world.Object) {
	switch obj := cmp.Or(current, old).(type) {
	case *api.Host:
		before, after := x.nodes[obj.Name], obj
		if delete(x.nodes, obj.Name); current == nil || obj.Status.NodeUID == "" {
			after = nil
		} else {
			x.nodes[obj.Name] = after
		}
		if before != after && (before == nil || after == nil || !maps.Equal(before.Labels, after.Labels) ||
			!equality.Semantic.DeepEqual(before.Spec.Taints, after.Spec.Taints)) {
			x.outdate()
		}
	case *corev1.Namespace:
		if current == nil {
			delete(x.namespaces, obj.Name)
		} else if !maps.Equal(x.namespaces[obj.Name], obj.Labels) {
			x.namespaces[obj.Name] = obj.Labels
			x.outdate()
		}
	}
}

func (x *index) outdate() {
	x.epoch++
	x.queries, x.idBytes, x.queryBy = nil, nil, world.MultiMap[label, *query]{}
}

// AccountHolding leaves out berth's own pods, which no selector of the cluster can mean.
func (x *index) AccountHolding(h *world.Holding, present bool) {
	if h.Source == world.Own {
		return
	}
	for anchor := range anchorsOf(h.Labels) {
		x.pods.Set(anchor, h, present)
		for q := range x.queryBy[anchor] {
			if q.selects(h) {
				q.account(h, x.nodes[h.Host], present)
			}
		}
	}
	for i := range h.AntiAffinity {
		x.accountRepeller(h, &h.AntiAffinity[i], present)
	}
	if present && x.queries != nil {
		if x.joined++; x.joined == trimEvery {
			x.trim()
		}
	}
}

func (x *index) accountRepeller(h *world.Holding, t *corev1.PodAffinityTerm, present bool) {
	id := identify(h.Namespace, t)
	r := x.antiTerms[id]
	if r == nil {
		parsed, invalid := parseTerm(h.Namespace, t, nil)
		if invalid != nil || !present {
			return // A term that cannot be parsed forbids nothing to others.
		}
		r = &antiTerm{
			term: parsed, key: t.TopologyKey, anchors: parsed.anchors(x.podsWith), owners: map[*world.Holding]struct{}{},
		}
		x.antiTerms[id] = r
		for _, anchor := range r.anchors {
			x.antiTermsBy.Set(anchor, r, true)
		}
	}
	if _, owner := r.owners[h]; owner == present {
		return // The pod has the term twice.
	}
	if r.census != nil && r.epoch == x.epoch {
		r.census.account(h, x.nodes[h.Host], present)
	}
	if present {
		r.owners[h] = struct{}{}
	} else if delete(r.owners, h); len(r.owners) == 0 {
		delete(x.antiTerms, id)
		for _, anchor := range r.anchors {
			x.antiTermsBy.Set(anchor, r, false)
		}
	}
}

func (x *index) podsWith(anchor label) int { return len(x.pods[anchor]) }

func (x *index) selects(t term, namespace string, podLabels map[string]string) bool {
	return (slices.Contains(t.namespaces, namespace) || t.inSpaces.Matches(x.labelsOf(namespace))) &&
		t.pods.Matches(labels.Set(podLabels))
}

// labelsOf knows one label of a namespace that it has not seen yet.
func (x *index) labelsOf(namespace string) labels.Set {
	if known, ok := x.namespaces[namespace]; ok {
		return known
	}
	return labels.Set{corev1.LabelMetadataName: namespace}
}

func (x *index) ownersOf(r *antiTerm) *census {
	if r.census == nil || r.epoch != x.epoch {
		r.census, r.epoch = newCensus(byKey(r.key)), x.epoch
		for h := range r.owners {
			r.census.account(h, x.nodes[h.Host], true)
		}
	}
	return r.census
}

// ask returns the query with that id. If there is none it completes the one that start gives, which has no pods yet.
func (x *index) ask(id string, start func() *query) *query {
	if x.queries == nil {
		x.idBytes = map[*query]int{}
		x.queries = lru.NewWithEvictionFunc(maxQueries, func(_ lru.Key, evicted any) {
			x.follow(evicted.(*query), false)
			delete(x.idBytes, evicted.(*query))
		})
	}
	if known, ok := x.queries.Get(id); ok {
		return known.(*query)
	}
	q := start()
	for _, anchor := range q.anchors {
		for h := range x.pods[anchor] {
			if q.selects(h) {
				q.account(h, x.nodes[h.Host], true)
			}
		}
	}
	x.trim()
	x.follow(q, true)
	x.queries.Add(id, q)
	x.idBytes[q] = len(id)
	return q
}

// trim forgets all the queries once they take too much memory. Each comes back when it is next asked for.
func (x *index) trim() {
	// Parsed, the terms take several times their id. A pod takes a pointer, and a domain a map's entry.
	const perIDByte, perPod, perDomain = 8, 16, 96
	bytes := 0
	for q, idBytes := range x.idBytes {
		bytes += perIDByte*idBytes + perPod*q.total + perDomain*len(q.byDomain)
	}
	if x.joined = 0; bytes > maxQueryBytes {
		x.queries.Clear()
	}
}

func (x *index) follow(q *query, present bool) {
	for _, anchor := range q.anchors {
		x.queryBy.Set(anchor, q, present)
	}
}
