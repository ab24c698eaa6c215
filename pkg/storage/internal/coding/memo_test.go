package coding

import (
	"bytes"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheMemoGivesUpEachOfTheLatestWritesOnce(t *testing.T) {
	m := newMemo()
	value := func(i byte) []byte { return bytes.Repeat([]byte{i}, generationBytes+1) }
	for i := range byte(3) {
		m.put(Encoded{plain: value(i), object: &corev1.Pod{}})
	}
	for i, kept := range []bool{false, true, true} {
		if first, second := m.take(value(byte(i))), m.take(value(byte(i))); (first != nil) != kept || second != nil {
			t.Errorf("value %d gave %v and then %v", i, first, second)
		}
	}
}
