package storage

import (
	"strings"

	"berth.dev/berth/pkg/storage/internal/format"
)

// Key names a stored object. If its Resource is not among Config.Resources it
// is a marker: a key with no object, which Load and Follow report like any other.
type Key struct{ Resource, Namespace, Name string }

// No stored object has either character in its name, but a guard may be given
// any text, and must not alias another key.
var (
	escaper   = strings.NewReplacer("%", "%25", "/", "%2F")
	unescaper = strings.NewReplacer("%25", "%", "%2F", "/")
)

func escape(segment string) string { return escaper.Replace(segment) }

func unescape(segment string) string {
	if !strings.Contains(segment, "%") {
		return segment
	}
	return unescaper.Replace(segment)
}

func (b *Backend) formatKey() []byte { return []byte(b.prefix + format.Key) }

func (b *Backend) originKey() []byte { return []byte(b.prefix + format.OriginKey) }

func (b *Backend) root(r resource) string {
	if r.journal {
		return b.prefix + "/journal"
	}
	if r.unwatched {
		return b.prefix + "/unwatched"
	}
	return b.prefix + "/objects"
}

// followedRange covers every key under the root of watched resources: '0' follows '/'.
func (b *Backend) followedRange() (start, end []byte) {
	root := b.root(resource{})
	return []byte(root + "/"), []byte(root + "0")
}

func (b *Backend) etcdKey(key Key) []byte {
	root := b.root(b.resources[key.Resource])
	if key.Namespace == "" {
		return []byte(root + "/" + escape(key.Resource) + "/" + escape(key.Name))
	}
	return []byte(root + "/" + escape(key.Resource) + "/" + escape(key.Namespace) + "/" + escape(key.Name))
}

// parseKey undoes etcdKey.
func (b *Backend) parseKey(etcdKey []byte) Key {
	_, rest, _ := strings.Cut(string(etcdKey[len(b.prefix)+1:]), "/")
	resource, rest, _ := strings.Cut(rest, "/")
	namespace, name, namespaced := strings.Cut(rest, "/")
	if !namespaced {
		namespace, name = "", rest
	}
	return Key{Resource: unescape(resource), Namespace: unescape(namespace), Name: unescape(name)}
}
