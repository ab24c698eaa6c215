package rv

import (
	"bytes"
	"cmp"
	"math"
	"testing"
)

// FuzzSplit reads any stored value, also one edited by hand.
func FuzzSplit(f *testing.F) {
	for _, stored := range []string{
		"", "\x00b", "\x00b\x0f", "\x00b\x0f\xfe{}", "\x00b\xff\xff", "\x00b\x00\x00\x00b\x00\x01",
		`{"kind":"Pod"}`, "k8s:enc:",
	} {
		f.Add([]byte(stored), uint16(len(stored)))
	}
	f.Fuzz(func(t *testing.T, stored []byte, wanted uint16) {
		value, index := Split(stored)
		if cut := len(stored) - len(value); index < 0 || index > LastIndex || !bytes.HasSuffix(stored, value) ||
			cut != PrefixSize && (cut != 0 || index != LastIndex) {
			t.Fatalf("%q splits into %q and %d", stored, value, index)
		}
		want := int(wanted) % MaxObjects
		if want == LastIndex && bytes.HasPrefix(stored, []byte(magic)) {
			return // No encoding starts that way.
		}
		if value, index := Split(Stamp(stored, want)); index != want || !bytes.Equal(value, stored) {
			t.Fatalf("%q stamped with %d comes back as %q and %d", stored, want, value, index)
		}
	})
}

func FuzzVersionsKeepTheirOrder(f *testing.F) {
	f.Add(uint64(1), uint16(LastIndex), uint64(2), uint16(0))
	f.Add(uint64(1<<51-2), uint16(7), uint64(1<<51-2), uint16(8))
	f.Fuzz(func(t *testing.T, a uint64, i uint16, b uint64, j uint16) {
		const revisions = math.MaxInt64 >> indexBits
		first, second := int64(a%revisions)+1, int64(b%revisions)+1
		i, j = i%MaxObjects, j%MaxObjects
		version := At(first, int(i))
		if cmp.Compare(version, At(second, int(j))) != cmp.Or(cmp.Compare(first, second), cmp.Compare(i, j)) {
			t.Fatalf("%d.%d and %d.%d change places", first, i, second, j)
		}
		if Revision(version) != first || RoundUp(uint64(version)) != uint64(Whole(first)) ||
			IsWhole(uint64(version)) != (i == LastIndex) {
			t.Fatalf("%d.%d becomes %d, which reads back otherwise", first, i, version)
		}
	})
}
