package storage

import (
	"fmt"
	"slices"
	"testing"
)

func TestTrimDeletesWhatIsChosenAndNoMore(t *testing.T) {
	b := open(t, Config{Resources: []Resource{{Name: "log", Codec: podCodec, Journal: true}}})
	for group, size := range map[string]int{"busy": 9, "busy-too": 7, "quiet": 3} {
		for i := range size {
			commit(t, b, must(b.Put(t.Context(), Key{"log", group, fmt.Sprint(i)}, aPod("a", ""))))
		}
	}
	expectLeft := func(group string, from Key, want ...string) {
		t.Helper()
		var got []string
		for change, err := range b.Scan(t.Context(), group, from) {
			check(err)
			got = append(got, change.Key.Namespace+change.Key.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	check(b.Trim(t.Context(), "log", func(keys []Key) (goes []bool) {
		first := map[string]string{"busy-too": "4", "busy": "6", "quiet": "1"}
		for _, key := range keys {
			goes = append(goes, key.Name < first[key.Namespace])
		}
		return goes
	}))
	expectLeft("", Key{Resource: "log"},
		"busy-too4", "busy-too5", "busy-too6", "busy6", "busy7", "busy8", "quiet1", "quiet2")
	expectLeft("busy", Key{"log", "busy", "7"}, "busy7", "busy8")
	expectLeft("quiet", Key{"log", "busy", "7"}, "quiet1", "quiet2")
	if count := must(b.Count(t.Context(), "log")); count != 8 || len(storedKeys(t, b)) != 0 {
		t.Errorf("it counts %d, and a load gives %v", count, storedKeys(t, b))
	}
}
