package delivery

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestABacklogIsAdoptedOnlyAsFastAsItMoves(t *testing.T) {
	all, start := backlogs{}, time.Now()
	for i := range 100 {
		all.add(podRef{"stuck", types.UID(strconv.Itoa(i))}, start)
		all.add(podRef{"busy", types.UID(strconv.Itoa(i))}, start)
	}
	now := start.Add(2 * grace)
	all.settled(podRef{"busy", "0"}, now)
	adopted := all.survey(now)
	if len(adopted) != adoptAtOnce || slices.ContainsFunc(adopted, func(p podRef) bool { return p.namespace != "stuck" }) {
		t.Fatalf("adopted at first: %v", adopted)
	}
	if more := all.survey(now.Add(time.Second)); more != nil {
		t.Fatalf("adopted while none has moved: %v", more)
	}
	for i := 0; i < len(adopted); i++ {
		adopted = append(adopted, all.advanced(adopted[i], now)...)
	}
	if len(sets.New(adopted...)) != 100 {
		t.Errorf("%d were adopted once they moved", len(adopted))
	}
}
