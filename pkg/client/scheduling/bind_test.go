package scheduling

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAGangHasEachVictimOfItsBindingsOnce(t *testing.T) {
	evicting := func(pod string, victims ...v1alpha1.Victim) *v1alpha1.Binding {
		return &v1alpha1.Binding{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: pod}, Victims: victims}
	}
	near, far := v1alpha1.Victim{Namespace: "ns", Name: "low"}, v1alpha1.Victim{Namespace: "other", Name: "low"}
	set, err := gang("g", []*v1alpha1.Binding{evicting("a", v1alpha1.Victim{Name: "low"}), evicting("b", near, far)})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(set.Victims, []v1alpha1.Victim{near, far}) {
		t.Errorf("the victims are %v", set.Victims)
	}
}
