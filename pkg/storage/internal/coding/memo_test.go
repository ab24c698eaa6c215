package coding

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestTwoReadersDecodeOnceHoweverFarApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const values = 20
		m, decoded := newMemo(), 0
		read := func(wantDecoded, wantKept int) {
			t.Helper()
			for i := range byte(values) {
				_, _ = m.get(bytes.Repeat([]byte{i}, generationBytes/2), func() (runtime.Object, error) {
					decoded++
					return &metav1.Status{}, nil
				})
			}
			m.mu.Lock()
			defer m.mu.Unlock()
			if decoded != wantDecoded || len(m.readOnce) != wantKept {
				t.Errorf("%d were decoded and %d are kept, want %d and %d", decoded, len(m.readOnce), wantDecoded, wantKept)
			}
		}
		read(values, values)
		read(values, 0)
		read(2*values, values)
		time.Sleep(2 * readerLag)
		synctest.Wait()
		if m.readOnce != nil {
			t.Errorf("%d values that had one reader are still kept", len(m.readOnce))
		}

		if m.room != readOnceBytes {
			t.Errorf("an empty memo has room for %d bytes", m.room)
		}
		m.room = 5 * generationBytes / 2
		read(3*values, 5)
	})
}
