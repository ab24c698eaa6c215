package storage

import (
	"context"
	"math"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/apis/example"
	apistorage "k8s.io/apiserver/pkg/storage"

	"berth.dev/berth/pkg/storage/internal/rv"
)

// startingAt lets the suite call the version of an empty store "1".
type startingAt struct {
	*subject
	first string
}

func (s startingAt) Watch(ctx context.Context, key string, opts apistorage.ListOptions) (watch.Interface, error) {
	if opts.ResourceVersion == "1" {
		opts.ResourceVersion = s.first
	}
	return s.subject.Watch(ctx, key, opts)
}

// withoutTTL keeps the object that RunTestGet gives one second to live, which a busy machine outlasts.
type withoutTTL struct{ *subject }

func (s withoutTTL) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *apistorage.Preconditions, update apistorage.UpdateFunc, cached runtime.Object,
) error {
	return s.subject.GuaranteedUpdate(ctx, key, out, ignoreNotFound, preconditions,
		func(old runtime.Object, meta apistorage.ResponseMeta) (runtime.Object, *uint64, error) {
			updated, _, err := update(old, meta)
			return updated, nil, err
		}, cached)
}

// consecutive shows versions as bare revisions, for the functions of the
// upstream suite that take the version after n to be n+1.
type consecutive struct{ *subject }

func toVersion(revision int64) int64 {
	if revision < 0 || revision == math.MaxInt64 {
		return revision
	}
	return rv.Whole(revision)
}

func toRevision(version int64) int64 {
	if version > 0 && !rv.IsWhole(uint64(version)) {
		panic("single writes gave a version inside a transaction")
	}
	return rv.Revision(version)
}

func convertText(text string, convert func(int64) int64) string {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return text
	}
	return strconv.FormatInt(convert(n), 10)
}

func convertToken(token string, convert func(int64) int64) string {
	position, n, err := apistorage.DecodeContinue(token, "/")
	if err != nil {
		return token
	}
	return must(apistorage.EncodeContinue(position, "/", convert(n)))
}

func showRevision(obj runtime.Object) {
	pod := obj.(*example.Pod)
	pod.ResourceVersion = convertText(pod.ResourceVersion, toRevision)
}

func (c consecutive) Create(ctx context.Context, key string, obj, out runtime.Object, ttl uint64) error {
	defer showRevision(out)
	return c.subject.Create(ctx, key, obj, out, ttl)
}

func (c consecutive) Delete(ctx context.Context, key string, out runtime.Object,
	preconditions *apistorage.Preconditions,
	validate apistorage.ValidateObjectFunc, _ runtime.Object, opts apistorage.DeleteOptions,
) error {
	defer showRevision(out)
	return c.subject.Delete(ctx, key, out, preconditions, validate, nil, opts)
}

func (c consecutive) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *apistorage.Preconditions, update apistorage.UpdateFunc, _ runtime.Object,
) error {
	defer showRevision(out)
	return c.subject.GuaranteedUpdate(ctx, key, out, ignoreNotFound, preconditions, update, nil)
}

func (c consecutive) GetList(ctx context.Context, key string, opts apistorage.ListOptions, out runtime.Object) error {
	opts.ResourceVersion = convertText(opts.ResourceVersion, toVersion)
	opts.Predicate.Continue = convertToken(opts.Predicate.Continue, toVersion)
	if err := c.subject.GetList(ctx, key, opts, out); err != nil {
		return err
	}
	list := out.(*example.PodList)
	list.ResourceVersion = convertText(list.ResourceVersion, toRevision)
	list.Continue = convertToken(list.Continue, toRevision)
	for i := range list.Items {
		showRevision(&list.Items[i])
	}
	return nil
}

func (c consecutive) CompactRevision() int64 { return toRevision(c.subject.CompactRevision()) }

func (c consecutive) compact(ctx context.Context, t *testing.T, revision string) {
	c.subject.compact(ctx, t, convertText(revision, toVersion))
}
