package world

import "testing"

func TestSettingTheObjectThatIsThereChangesNothing(t *testing.T) {
	w, r := New(), &Reservation{Write: Placement, SubjectUID: "uid", Host: "a", Takes: &Holding{Host: "a"}}
	w.Set(KeyOf(r), r)
	w.Set(KeyOf(r), r)
	if got := w.ReservationsOf("uid"); len(got) != 1 {
		t.Errorf("the pod has the reservations %v", got)
	}
}
