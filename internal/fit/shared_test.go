package fit

import (
	"maps"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestOnlyEqualListsAreShared(t *testing.T) {
	lists := &NewWorld().lists
	// More lists than slots, so that some collide.
	for i := range int64(3 * len(lists.slots)) {
		list := corev1.ResourceList{"cpu": *resource.NewQuantity(i, resource.DecimalSI), "memory": resource.MustParse("1Gi")}
		first, second := lists.share(maps.Clone(list)), lists.share(maps.Clone(list))
		if !maps.Equal(first, list) {
			t.Fatalf("%v became %v", list, first)
		}
		if reflect.ValueOf(first).Pointer() != reflect.ValueOf(second).Pointer() {
			t.Fatalf("%v is held twice", list)
		}
	}
}
