// Package scene is for the tests of the rules: a world with a clock, and builders of objects that start valid.
package scene

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const NS = "default"

// Scene is a world with a clock, in which each decision commits at once.
type Scene struct {
	*testing.T
	World   *world.World
	Now     time.Time
	Events  []world.Event
	Records []*api.ClaimRecord
	// Edited is how many objects the last decision changed.
	Edited int
	// Steps is the work of all decisions, and MostSteps that of the longest time for which one kept others waiting.
	Steps, MostSteps int
}

func NewScene(t *testing.T, objects ...world.Object) *Scene {
	s := &Scene{T: t, World: world.New(), Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	s.Add(objects...)
	return s
}

func Decide[T any](s *Scene, rule func(*world.Tx) T) T {
	tx := s.World.Begin(s.Now)
	result := rule(tx)
	if s.Steps, s.MostSteps = s.Steps+tx.Steps(), max(s.MostSteps, tx.Steps()); tx.Yielded() {
		tx.Rollback()
		return Decide(s, rule)
	}
	s.World.SetRevision(s.World.Revision() + 1)
	for _, edit := range tx.Edits() {
		if edit.New != nil {
			edit.New.SetResourceVersion(strconv.FormatInt(s.World.Revision(), 10))
		}
	}
	for _, edit := range tx.Edits() {
		reservation.Stored(s.World, edit)
	}
	for _, appended := range tx.Appended() {
		s.Records = append(s.Records, appended.New.(*api.ClaimRecord))
	}
	s.Events, s.Edited = append(s.Events, tx.Events()...), len(tx.Edits())
	return result
}

func (s *Scene) Do(rule func(*world.Tx)) {
	Decide(s, func(tx *world.Tx) bool { rule(tx); return true })
}

// Add creates objects as the server would.
func (s *Scene) Add(objects ...world.Object) {
	s.Helper()
	for _, obj := range objects {
		objection := world.NoObjection
		switch obj := obj.(type) {
		case *api.Member:
			objection = Decide(s, func(tx *world.Tx) world.Answer[*api.Member] { return pool.CreateMember(tx, obj) }).Objection
		case *api.Claim:
			objection = s.CreateClaim(obj).Objection
		default:
			s.Do(func(tx *world.Tx) { tx.Put(obj) })
		}
		Expect(s.T, objection, world.NoObjection)
	}
}

func (s *Scene) CreateClaim(claim *api.Claim) world.Answer[*api.Claim] {
	return Decide(s, func(tx *world.Tx) world.Answer[*api.Claim] { return pool.CreateClaim(tx, claim) })
}

func (s *Scene) CreateSet(name string, claims ...*api.Claim) pool.SetAnswer {
	return Decide(s, func(tx *world.Tx) pool.SetAnswer {
		return pool.CreateClaimSet(tx, pool.ClaimSet{Name: name, Claims: claims})
	})
}

// Change is a plain update, or an edit made straight in storage.
func Change[T world.Object](s *Scene, key world.Key, edit func(T)) {
	obj := world.Get[T](s.World, key).DeepCopyObject().(T)
	edit(obj)
	s.Do(func(tx *world.Tx) { tx.Put(obj) })
}

func (s *Scene) MarkDeleted(key world.Key) {
	Change(s, key, func(obj world.Object) { obj.SetDeletionTimestamp(&metav1.Time{Time: s.Now}) })
}

func (s *Scene) Report(member string, state api.MemberState) {
	Change(s, world.MemberKey(member), func(m *api.Member) {
		m.Status.State, m.Status.StateTime = state, &metav1.MicroTime{Time: s.Now}
	})
}

func (s *Scene) Finish(pod string) {
	Change(s, world.PodKey(NS, pod), func(p *api.Pod) { p.Status.Phase = api.PodSucceeded })
}

// Settle runs every loop until none has anything to do.
func (s *Scene) Settle() {
	s.Helper()
	for range 200 {
		var keys []world.Key
		for key := range s.World.All() {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b world.Key) int { return strings.Compare(a.Resource+a.Name, b.Resource+b.Name) })
		edited := 0
		for _, key := range keys {
			s.Do(func(tx *world.Tx) { fit.Sync(tx, key) })
			edited += s.Edited
		}
		if edited == 0 {
			return
		}
	}
	s.Fatal("the loops never come to rest")
}

func (s *Scene) BindSet(set fit.Set) []fit.Verdict {
	return Decide(s, func(tx *world.Tx) []fit.Verdict { return fit.Bind(tx, set) })
}

func (s *Scene) Bind(r fit.Request) fit.Verdict {
	return s.BindSet(fit.Set{Requests: []fit.Request{r}})[0]
}

func (s *Scene) Pod(name string) *api.Pod { return s.World.Pod(world.PodKey(NS, name)) }
func (s *Scene) Claim(name string) *api.Claim {
	return world.Get[*api.Claim](s.World, world.ClaimKey(NS, name))
}
func (s *Scene) Member(name string) *api.Member {
	return world.Get[*api.Member](s.World, world.MemberKey(name))
}
func (s *Scene) Pool() *api.Pool { return world.Get[*api.Pool](s.World, world.PoolKey("p")) }

func (s *Scene) MembersOfPool() []*api.Member {
	var members []*api.Member
	for _, obj := range s.World.All() {
		if member, ok := obj.(*api.Member); ok {
			members = append(members, member)
		}
	}
	slices.SortFunc(members, func(a, b *api.Member) int { return int(a.Status.Sequence - b.Status.Sequence) })
	return members
}

// Holdings gives each claim's member if it is Bound, and otherwise its phase.
func (s *Scene) Holdings(claims ...string) []string {
	var got []string
	for _, name := range claims {
		switch claim := s.Claim(name); {
		case claim == nil:
			got = append(got, "gone")
		case claim.Status.Phase == api.ClaimBound:
			got = append(got, claim.Status.Member)
		default:
			got = append(got, string(claim.Status.Phase))
		}
	}
	return got
}

func (s *Scene) EventReasons() []string {
	var reasons []string
	for _, event := range s.Events {
		reasons = append(reasons, event.About.Name+" "+event.Reason)
	}
	return reasons
}

func Expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func Condition(conditions []metav1.Condition, conditionType string) string {
	c := meta.FindStatusCondition(conditions, conditionType)
	if c == nil {
		return "absent"
	}
	return string(c.Status) + " " + c.Reason
}

type CauseTypes = []metav1.CauseType

func TypesOf(causes []world.Cause) (all CauseTypes) {
	for _, c := range causes {
		all = append(all, c.Type)
	}
	return all
}

// ExpectNoTrace fails the test unless a world that has been emptied has nothing left in any index.
func ExpectNoTrace(t *testing.T, w *world.World) {
	t.Helper()
	fresh := world.New()
	fresh.SetRevision(w.Revision())
	everyField := cmp.Exporter(func(reflect.Type) bool { return true })
	memo := cmp.FilterPath(func(p cmp.Path) bool { return p.String() == "issued" }, cmp.Ignore())
	if diff := cmp.Diff(fresh, w, everyField, memo); diff != "" {
		t.Fatalf("-fresh +emptied:\n%s", diff)
	}
}
