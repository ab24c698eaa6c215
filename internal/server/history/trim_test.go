package history

import (
	"slices"
	"strings"
	"testing"

	"berth.dev/berth/pkg/storage"
)

func TestTheBusiestLoseTheirOldestRecords(t *testing.T) {
	all := strings.Fields(`gpus/1.busy gpus/2.quiet gpus/3.busy gpus/4.busy gpus/5.busy gpus/6.busy
		phones/0.quiet phones/1.busy phones/2.quiet`)
	var keys []storage.Key
	for _, record := range all {
		pool, name, _ := strings.Cut(record, "/")
		keys = append(keys, storage.Key{Namespace: pool, Name: name + ".uid"})
	}
	for most, want := range map[int]string{
		8: "phones/0.quiet",
		5: "gpus/1.busy gpus/3.busy gpus/4.busy phones/0.quiet",
		4: "gpus/1.busy gpus/3.busy gpus/4.busy gpus/5.busy phones/0.quiet",
		1: "gpus/1.busy gpus/2.quiet gpus/3.busy gpus/4.busy gpus/5.busy phones/0.quiet phones/1.busy phones/2.quiet",
	} {
		var gone []string
		for i, goes := range surplus(keys, "1", most) {
			if goes {
				gone = append(gone, all[i])
			}
		}
		if !slices.Equal(gone, strings.Fields(want)) {
			t.Errorf("with room for %d, %v go; want %s", most, gone, want)
		}
	}
}
