package core

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Policy is the site's choice of what counts for the cluster's pods.
type Policy struct {
	// IgnoredResources has names of resources, and prefixes that end in a slash.
	IgnoredResources []string
	// SkippedChecks has the causes for which no pod is refused.
	SkippedChecks []metav1.CauseType
}

func (policy *Policy) ignores(name corev1.ResourceName) bool {
	return slices.ContainsFunc(policy.IgnoredResources, func(ignored string) bool {
		return string(name) == ignored || strings.HasSuffix(ignored, "/") && strings.HasPrefix(string(name), ignored)
	})
}
