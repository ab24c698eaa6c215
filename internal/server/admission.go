package server

import (
	"errors"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	cache "k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/server/cluster/optional"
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

// followMutatingPolicies gives the factory informers that see no policies while the cluster does not serve them.
// With the factory's own, every write would wait for them for ever. Call it before admission asks for its informers.
func followMutatingPolicies(factory informers.SharedInformerFactory) {
	for resource, example := range map[string]runtime.Object{
		"mutatingadmissionpolicies":       &admissionregistrationv1.MutatingAdmissionPolicy{},
		"mutatingadmissionpolicybindings": &admissionregistrationv1.MutatingAdmissionPolicyBinding{},
	} {
		factory.InformerFor(example, func(client kubernetes.Interface, resync time.Duration) cache.SharedIndexInformer {
			return cache.NewSharedIndexInformer(optional.ListWatch(client.AdmissionregistrationV1().RESTClient(), resource),
				example, resync, cache.Indexers{})
		})
	}
}
