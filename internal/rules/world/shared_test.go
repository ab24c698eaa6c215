package world

import (
	"maps"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestOnlyEqualListsAreShared(t *testing.T) {
	// More lists than slots, so that some collide.
	for i := range int64(3 * len(listSlots)) {
		list := corev1.ResourceList{"cpu": *resource.NewQuantity(i, resource.DecimalSI), "memory": resource.MustParse("1Gi")}
		first, second := Share(maps.Clone(list)), Share(maps.Clone(list))
		if !maps.Equal(first, list) {
			t.Fatalf("%v became %v", list, first)
		}
		if reflect.ValueOf(first).Pointer() != reflect.ValueOf(second).Pointer() {
			t.Fatalf("%v is held twice", list)
		}
	}
}
