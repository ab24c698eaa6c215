package main

import (
	"strings"
	"testing"
)

const root = "../.."

func TestEveryMutantStillApplies(t *testing.T) {
	if _, err := mutate(root, mutants); err != nil {
		t.Fatal(err)
	}
}

func TestAReplacementMustMatchOnce(t *testing.T) {
	for _, old := range []string{"no such text", "return"} {
		_, err := mutate(root, []mutant{{name: "stale", file: "internal/rules/fit/bind.go", old: old}})
		if err == nil || !strings.Contains(err.Error(), "no longer applies") {
			t.Errorf("replacing %q gave %v", old, err)
		}
	}
}
