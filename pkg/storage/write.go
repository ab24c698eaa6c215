package storage

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/storage/internal/coding"
	"berth.dev/berth/pkg/storage/internal/rv"
)

// Write is a put or a delete, ready for one transaction.
type Write struct {
	key     []byte
	deleted bool
	// coder identifies the resource. It is nil for a marker.
	coder   *coding.Coder
	encoded coding.Encoded
}

// Size is the most bytes that the write adds to a transaction.
func (w Write) Size() int {
	const framing = 24
	return len(w.key) + rv.PrefixSize + len(w.encoded.Value) + framing
}

// Put encodes and encrypts obj, which is nil for a marker, and ignores its resourceVersion. A commit gives obj the new
// one, and the watch cache then serves that very object. So obj must have its defaults, and be nobody else's yet.
func (b *Backend) Put(ctx context.Context, key Key, obj runtime.Object) (Write, error) {
	w := Write{key: b.etcdKey(key), coder: b.resources[key.Resource].coder}
	switch {
	case w.coder == nil && obj == nil:
		return w, nil
	case w.coder == nil:
		return Write{}, fmt.Errorf("resource %q is not configured in the storage backend", key.Resource)
	case obj == nil:
		return Write{}, fmt.Errorf("no object was given for %q", w.key)
	}
	var err error
	if w.encoded, err = w.coder.Encode(ctx, w.key, obj); err != nil {
		return Write{}, err
	}
	return w, nil
}

// Delete removes a key, if it exists.
func (b *Backend) Delete(key Key) Write {
	return Write{key: b.etcdKey(key), deleted: true, coder: b.resources[key.Resource].coder}
}
