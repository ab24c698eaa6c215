package coding

import (
	"bytes"
	"testing"
)

func TestTheMemoGivesUpEachOfTheLatestWritesOnce(t *testing.T) {
	m := newMemo()
	value := func(i byte) []byte { return bytes.Repeat([]byte{i}, generationBytes+1) }
	for i := range byte(3) {
		m.put(Encoded{plain: value(i)})
	}
	for i, kept := range []bool{false, true, true} {
		_, first := m.take(value(byte(i)))
		if _, second := m.take(value(byte(i))); first != kept || second {
			t.Errorf("value %d gave %v and then %v", i, first, second)
		}
	}
}
