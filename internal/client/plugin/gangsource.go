package plugin

import (
	"cmp"
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"berth.dev/berth/internal/client/podgroup"
)

// gangSource reads gangs from the cluster. It does not need berth or the scheduler to be up.
type gangSource struct {
	core       kubernetes.Interface
	dynamic    dynamic.Interface
	schedulers []string
}

func newGangSource(c *connection, schedulers []string) (s *gangSource, err error) {
	s = &gangSource{schedulers: slices.Compact(slices.Sorted(slices.Values(schedulers)))}
	if s.core, err = kubernetes.NewForConfig(c.config); err == nil {
		s.dynamic, err = dynamic.NewForConfig(c.config)
	}
	return s, err
}

func (s *gangSource) read(ctx context.Context, namespace string) ([]*podgroup.Gang, gangObjects, error) {
	members, kinds := map[podgroup.ID][]*podgroup.Member{}, map[podgroup.Kind]bool{}
	objects := gangObjects{map[podgroup.ID]*batchv1.Job{}, map[podgroup.ID]*podgroup.Object{}}
	for _, scheduler := range s.schedulers {
		pods, err := s.core.CoreV1().Pods(namespace).List(ctx,
			metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.schedulerName", scheduler).String()})
		if err != nil {
			return nil, objects, err
		}
		for i := range pods.Items {
			id := podgroup.IDOf(&pods.Items[i])
			members[id], kinds[id.Kind] = append(members[id], podgroup.NewMember(&pods.Items[i], nil)), true
		}
	}
	for kind := range kinds {
		// Without the right to read what describes a gang, only its minimum is unknown.
		if err := s.readObjects(ctx, namespace, kind, objects); err != nil && !apierrors.IsForbidden(err) {
			return nil, objects, err
		}
	}
	var gangs []*podgroup.Gang
	for id, pods := range members {
		gangs = append(gangs, podgroup.NewGang(id, pods))
	}
	return gangs, objects, nil
}

func (s *gangSource) readObjects(ctx context.Context, namespace string, kind podgroup.Kind, into gangObjects) error {
	if kind == podgroup.Job {
		jobs, err := s.core.BatchV1().Jobs(namespace).List(ctx, metav1.ListOptions{})
		for i := 0; err == nil && i < len(jobs.Items); i++ {
			into.jobs[podgroup.ID{Namespace: jobs.Items[i].Namespace, Name: jobs.Items[i].Name}] = &jobs.Items[i]
		}
		return err
	}
	resource, served := podgroup.APIs[kind].In(func(gv schema.GroupVersion) []metav1.APIResource {
		list, _ := s.core.Discovery().ServerResourcesForGroupVersion(gv.String()) // An error is taken as not served.
		return cmp.Or(list, &metav1.APIResourceList{}).APIResources
	})
	if !served {
		return nil
	}
	list, err := s.dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	for i := 0; err == nil && i < len(list.Items); i++ {
		if object, malformed := podgroup.ObjectFrom(&list.Items[i]); malformed == nil {
			into.groups[podgroup.ID{Namespace: object.Namespace, Name: object.Name, Kind: kind}] = object
		}
	}
	return err
}

type gangObjects struct {
	jobs   map[podgroup.ID]*batchv1.Job
	groups map[podgroup.ID]*podgroup.Object
}

func (o gangObjects) Job(namespace, name string) *batchv1.Job {
	return o.jobs[podgroup.ID{Namespace: namespace, Name: name}]
}

func (o gangObjects) Object(kind podgroup.Kind, namespace, name string) *podgroup.Object {
	return o.groups[podgroup.ID{Namespace: namespace, Name: name, Kind: kind}]
}
