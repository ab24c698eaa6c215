package storage

import (
	"bytes"
	"testing"
)

// FuzzKey shows that no two keys share a place in etcd, whatever text they are given.
func FuzzKey(f *testing.F) {
	f.Add("pods", "default", "web")
	f.Add("pods", "", "default/web")
	f.Add("pods/default", "%2F", "%252F")
	f.Add("", "..", "")
	f.Add("ledger", "\x00", "\xff%")
	b := &Backend{prefix: "/berth"}
	start, end := b.followedRange()
	f.Fuzz(func(t *testing.T, resource, namespace, name string) {
		key := Key{resource, namespace, name}
		stored := b.etcdKey(key)
		if b.parseKey(stored) != key || bytes.Compare(stored, start) < 0 || bytes.Compare(stored, end) >= 0 {
			t.Fatalf("%q is stored at %q, which reads as %q", key, stored, b.parseKey(stored))
		}
	})
}
