package store

import (
	"math"
	"testing"

	"k8s.io/apiserver/pkg/storage"
)

// FuzzEndOfTransaction holds the reading of a client's resourceVersion against the store's own.
func FuzzEndOfTransaction(f *testing.F) {
	for _, version := range []string{
		"", "0", "00", "1", "4095", "4096", "+5", "-1", "0x10", "9223372036854775806", "9223372036854775808",
		"18446744073709551616",
	} {
		f.Add(version)
	}
	f.Fuzz(func(t *testing.T, version string) {
		end, inside := endOfTransaction(version)
		given, err := storage.APIObjectVersioner{}.ParseResourceVersion(version)
		if err != nil || given == 0 || given > math.MaxInt64 {
			if end != version || inside {
				t.Fatalf("%q is no version, and became %q", version, end)
			}
			return
		}
		got, err := storage.APIObjectVersioner{}.ParseResourceVersion(end)
		if err != nil || got != given/4096*4096+4095 || inside != (got != given) {
			t.Fatalf("%q ends at %q (inside: %t)", version, end, inside)
		}
	})
}
