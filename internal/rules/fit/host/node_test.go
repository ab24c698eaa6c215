package host_test

import (
	"testing"

	"berth.dev/berth/internal/rules/fit/host"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestMirrorNode(t *testing.T) {
	s := NewScene(t, AHost("n", "cpu=1"))
	mirror := func(before, node *api.Host) bool {
		return Decide(s, func(tx *world.Tx) bool { return host.MirrorNode(tx, "n", before, node) })
	}
	ordinary := s.World.Host("n")
	Expect(t, mirror(ordinary, nil), true)
	Expect(t, s.World.Host("n"), ordinary)

	Expect(t, mirror(ordinary, ANode("n", "cpu=2")), true)
	taken := s.World.Host("n")
	Expect(t, host.Mirrors(taken, ANode("n", "cpu=2000m")), true)
	Expect(t, []bool{mirror(ordinary, ANode("n", "cpu=3")), mirror(nil, ANode("n", "cpu=3")), mirror(ordinary, nil)},
		[]bool{false, false, false})
	Expect(t, s.World.Host("n"), taken)

	Expect(t, mirror(taken, nil), true)
	Expect(t, s.World.Host("n"), nil)
}
