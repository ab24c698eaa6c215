package world

// Index is what a rule derives from the world, so that a decision does not cost more as the world grows. It hears of
// everything once as it comes and once as it goes, and always equals what a fresh index would make of the rest.
type Index interface {
	// AccountObject is for stored objects, and for those that are seen in the cluster.
	AccountObject(obj Object, present bool)
	AccountHolding(holding *Holding, present bool)
}

// ChangeIndex is an index that also needs to see both sides of a change at once. Either may be nil.
type ChangeIndex interface {
	AccountChange(old, current Object)
}

var registered []func() Index

// Handle finds one index in any world.
type Handle[T Index] struct{ slot int }

// Register gives every world an index. Call it only to initialize a package's variable.
func Register[T Index](newIndex func() T) Handle[T] {
	registered = append(registered, func() Index { return newIndex() })
	return Handle[T]{len(registered) - 1}
}

// In returns a world's index.
func (h Handle[T]) In(w *World) T { return w.indexes[h.slot].(T) }

// MultiMap maps a key to a set, and holds no empty sets.
type MultiMap[K, V comparable] map[K]map[V]struct{}

// Set adds a value under a key, or takes it away.
func (m MultiMap[K, V]) Set(key K, value V, present bool) {
	if !present {
		delete(m[key], value)
		if len(m[key]) == 0 {
			delete(m, key)
		}
		return
	}
	if m[key] == nil {
		m[key] = map[V]struct{}{}
	}
	m[key][value] = struct{}{}
}

// Counts holds no zeros.
type Counts[K comparable] map[K]int

// Count adds one to a key's count, or takes one away.
func (c Counts[K]) Count(key K, present bool) {
	step := -1
	if present {
		step = 1
	}
	if c[key] += step; c[key] == 0 {
		delete(c, key)
	}
}

// SetIn puts a value in a map, or takes its key out.
func SetIn[K comparable, V any](m map[K]V, key K, value V, present bool) {
	if present {
		m[key] = value
	} else {
		delete(m, key)
	}
}
