// Package coding turns one resource's objects into stored values and back.
package coding

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/apiserver/pkg/storage/value/encrypt/identity"
)

// Coder encodes and encrypts as Kubernetes' store does. Objects that pass
// through it share their maps, slices and pointers, so nobody may change those.
type Coder struct {
	Codec       runtime.Codec
	Transformer value.Transformer
	share       func(runtime.Object)
	recent      *memo
	// cached is true once the resource has a watch cache.
	cached   atomic.Bool
	interner interner
}

// New returns a Coder. Without a transformer it stores plain text. share may be nil.
func New(codec runtime.Codec, transformer value.Transformer, share func(runtime.Object)) *Coder {
	if transformer == nil {
		transformer = identity.NewEncryptCheckTransformer()
	}
	return &Coder{Codec: codec, Transformer: transformer, share: share, recent: newMemo()}
}

// Encoded is an object ready to be stored.
type Encoded struct {
	Value []byte
	plain []byte
	// object is a copy of original, without its kind and its resourceVersion.
	object, original runtime.Object
	answered         <-chan struct{}
}

// Encode leaves the object untouched.
func (c *Coder) Encode(ctx context.Context, key []byte, original runtime.Object) (Encoded, error) {
	obj := shallowCopy(original)
	if err := (storage.APIObjectVersioner{}).PrepareObjectForStorage(obj); err != nil {
		return Encoded{}, fmt.Errorf("encoding %q: %w", key, err)
	}
	plain, err := runtime.Encode(c.Codec, obj)
	if err != nil {
		return Encoded{}, fmt.Errorf("encoding %q: %w", key, err)
	}
	stored, err := c.Transformer.TransformToStorage(ctx, plain, value.DefaultContext(key))
	if err != nil {
		return Encoded{}, fmt.Errorf("encrypting %q: %w", key, err)
	}
	obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return Encoded{Value: stored, plain: plain, object: obj, original: original}, nil
}

// Expect says that a value is about to come back through the cache's watch, which then need not decode it. If the watch
// is quicker than the writer, it waits until answered is closed, so that both have one object. answered may be nil.
// Call it once at most for each value.
func (c *Coder) Expect(e Encoded, answered <-chan struct{}) {
	if c.cached.Load() {
		c.recent.put(Encoded{plain: e.plain, object: e.object, answered: answered})
	}
}

// Stored gives the object that was encoded its resourceVersion, and holds it.
func (c *Coder) Stored(e Encoded, version string) {
	e.original.(metav1.Object).SetResourceVersion(version) // Encode has done so to the copy.
	c.Hold(e.original)
}

// Hold is for the watch cache and for the follower of etcd, when either is about to keep an object that has its
// resourceVersion. It returns the one that the other has kept of that version, or else obj. Nobody may change either.
func (c *Coder) Hold(obj runtime.Object) runtime.Object {
	if stored, ok := obj.(object); ok && c.cached.Load() {
		return c.interner.intern(stored)
	}
	return obj
}

// Decode reads a stored value that has no index in front.
func (c *Coder) Decode(ctx context.Context, key, stored []byte, version int64) (runtime.Object, error) {
	plain, _, err := c.Transformer.TransformFromStorage(ctx, stored, value.DefaultContext(key))
	if err != nil {
		return nil, fmt.Errorf("decrypting %q: %w", key, err)
	}
	obj, err := c.decode(plain)
	if err != nil {
		return nil, fmt.Errorf("decoding %q: %w", key, err)
	}
	if err := (storage.APIObjectVersioner{}).UpdateObject(obj, uint64(version)); err != nil {
		return nil, fmt.Errorf("decoding %q: %w", key, err)
	}
	return c.Hold(obj), nil
}

func (c *Coder) decode(plain []byte) (runtime.Object, error) {
	obj, err := runtime.Decode(c.Codec, plain)
	if err == nil && c.share != nil {
		c.share(obj)
	}
	return obj, err
}

// SharingCodec is the codec for the store behind a watch cache. Only that
// store's watch decodes without a target, and it gets objects that share their parts.
func (c *Coder) SharingCodec() runtime.Codec {
	c.cached.Store(true)
	return sharingCodec{c.Codec, c}
}

type sharingCodec struct {
	runtime.Codec
	coder *Coder
}

func (s sharingCodec) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	if into != nil || defaults != nil {
		return s.Codec.Decode(data, defaults, into)
	}
	if written, found := s.coder.recent.take(data); found {
		if written.answered != nil {
			<-written.answered
		}
		return written.object, nil, nil
	}
	obj, err := s.coder.decode(data)
	return obj, nil, err
}

// shallowCopy is enough for the encoder, which changes only the kind and the resourceVersion.
func shallowCopy(obj runtime.Object) runtime.Object {
	original := reflect.ValueOf(obj).Elem()
	duplicate := reflect.New(original.Type())
	duplicate.Elem().Set(original)
	copied, _ := reflect.TypeAssert[runtime.Object](duplicate)
	return copied
}
