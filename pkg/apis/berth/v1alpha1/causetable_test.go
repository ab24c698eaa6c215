package v1alpha1

import (
	"os"
	"regexp"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestEveryCauseIsInTheTable(t *testing.T) {
	source, err := os.ReadFile("cause.go")
	if err != nil {
		t.Fatal(err)
	}
	var declared []metav1.CauseType
	for _, match := range regexp.MustCompile(`CauseType = "(\w+)"`).FindAllSubmatch(source, -1) {
		declared = append(declared, metav1.CauseType(match[1]))
	}
	if slices.Sort(declared); !slices.Equal(declared, Causes()) {
		t.Errorf("the causes are %v, and the table has %v", declared, Causes())
	}
}
