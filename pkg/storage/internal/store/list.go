package store

import (
	"context"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"

	"berth.dev/berth/pkg/storage/internal/rv"
)

// wholeLists shows all of a transaction or none, although the watch cache
// applies one an object at a time.
type wholeLists struct{ storage.Interface }

func (s wholeLists) GetList(ctx context.Context, key string, opts storage.ListOptions, list runtime.Object) error {
	opts.ResourceVersion, _ = endOfTransaction(opts.ResourceVersion)
	if err := s.Interface.GetList(ctx, key, opts, list); err != nil {
		return err
	}
	listMeta, err := meta.ListAccessor(list)
	if err != nil {
		return err
	}
	end, inside := endOfTransaction(listMeta.GetResourceVersion())
	if !inside || !opts.Recursive {
		return nil
	}
	if opts, err = pinned(key, opts, end); err != nil {
		return err
	}
	if err := runtime.SetZeroValue(list); err != nil {
		return err
	}
	return s.Interface.GetList(ctx, key, opts, list)
}

// endOfTransaction rounds up a version that lies inside a transaction. It
// leaves alone the special ones, and the malformed, which the store reports.
func endOfTransaction(version string) (end string, inside bool) {
	parsed, err := strconv.ParseUint(version, 10, 64)
	if err != nil || parsed == 0 || parsed > math.MaxInt64 || rv.IsWhole(parsed) {
		return version, false
	}
	return strconv.FormatUint(rv.RoundUp(parsed), 10), true
}

// pinned asks for the same list at exactly this version.
func pinned(key string, opts storage.ListOptions, version string) (storage.ListOptions, error) {
	if opts.Predicate.Continue == "" {
		if opts.ResourceVersion == "0" {
			opts.Predicate.Limit = 0 // as the cache did
		}
		opts.ResourceVersion, opts.ResourceVersionMatch = version, metav1.ResourceVersionMatchExact
		return opts, nil
	}
	// The token issued after a compaction has a position and no version.
	prefix := strings.TrimSuffix(key, "/") + "/"
	position, _, err := storage.DecodeContinue(opts.Predicate.Continue, prefix)
	if err != nil {
		return opts, err
	}
	parsed, err := strconv.ParseInt(version, 10, 64)
	if err != nil {
		return opts, err
	}
	opts.Predicate.Continue, err = storage.EncodeContinue(position, prefix, parsed)
	return opts, err
}
