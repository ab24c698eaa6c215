package server

import (
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/informers"
)

// withoutParams keeps the parameters of admission policies out of the shared informers, all of which readiness waits
// for. Any policy in the cluster may name a kind that berth has no right to list, even one that matches nothing of
// berth's. Admission then gives each such kind an informer of its own, and stops it when the last policy that names the
// kind goes.
type withoutParams struct {
	informers.SharedInformerFactory
}

func (withoutParams) ForResource(schema.GroupVersionResource) (informers.GenericInformer, error) {
	return nil, errors.New("the parameters of admission policies have no shared informer")
}
