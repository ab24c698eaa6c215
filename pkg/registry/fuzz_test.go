package registry_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/intake"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/registry/internal/validation"
)

// Each line of a script is a kind, a name and a spec.
var scripts = []string{`
Host h {"allocatable":{"cpu":"2","pods":"2"},` +
	`"taints":[{"key":"k","effect":"NoExecute","timeAdded":"2030-01-01T00:00:00Z"}]}
Pod a {"requests":{"cpu":"1500m"},"tolerations":[{"operator":"Exists","tolerationSeconds":9}],` +
	`"hostPorts":[{"port":80,"hostIP":"::1"}]}
Pod b {"requests":{"cpu":0.6},"tolerations":[{"operator":"Exists"}],"hostPorts":[{"port":80}],"host":"h"}
Pod c {"requests":{"cpu":"1n"},"hostSelector":{"matchExpressions":[{"key":"z","operator":"NotIn","values":["a"]}]}}`, `
Host h {"allocatable":{"memory":"9223372036854775806"}}
Pod a {"requests":{"memory":"7Ei"}}
Pod b {"requests":{"memory":"5e18"}}
Pod c {"requests":{"memory":"1e-9"}}`, `
Pool p {"namespaces":["*"],"size":2,"maxSize":4,"maxLifetime":"2562047h",` +
	`"template":{"labels":{"os":"a"},"capacity":{"disk":"1Gi"}}}
Member m {"pool":"p","capacity":{"disk":"2Gi"},"details":{"url":"u"},"initialState":"Hibernating"}
Claim c {"pool":"p","requests":{"disk":"1Gi"},"leaseDuration":"1ns","memberAnnotations":{"claim.berth.dev/j":"7"}}
Claim d {"pool":"p","selectors":[{"matchLabels":{"os":"a"}},{}],"lifetime":"2562047h"}`, `
Host h {}
Pool p {"namespaces":["default"],"bindingMode":"WaitForHost","provisioning":true,"reclaimPolicy":"Delete"}
Member m {"pool":"p","host":"h","hostSelector":{}}
Claim c {"pool":"p","singlePod":true,"lifetime":"1m"}
Claim d {"pool":"p","requests":{"disk":"3"}}
Pod a {"claims":["c","d"]}
Pod b {"claims":["c"]}`,
}

var (
	asJSON, _ = runtime.SerializerInfoForMediaType(intake.Guard(scheme.Codecs).SupportedMediaTypes(),
		runtime.ContentTypeJSON)
	storageCodec = scheme.StorageCodec(api.SchemeGroupVersion)
)

// FuzzValidObjectsKeepTheRulesSound creates whatever passes validation, binds every pod, and lets time pass.
func FuzzValidObjectsKeepTheRulesSound(f *testing.F) {
	for _, script := range scripts {
		if got, want := len(parse(script)), strings.Count(script, "\n"); got != want {
			f.Fatalf("only %d objects are valid in %s", got, script)
		}
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		s := &story{T: t, world: world.New(), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
		for _, object := range parse(script) {
			s.decide(func(tx *world.Tx) { create(tx, object) })
		}
		for _, key := range s.keys() {
			if key.Resource == world.Pods {
				s.decide(func(tx *world.Tx) {
					fit.Bind(tx, fit.Set{Requests: []fit.Request{{Namespace: key.Namespace, Pod: key.Name, Host: "h"}}})
				})
			}
		}
		s.settle()
		s.now = s.now.Add(time.Hour)
		s.settle()
	})
}

func parse(script string) (objects []world.Object) {
	named := map[string]bool{}
	for line := range strings.Lines(script) {
		words := strings.SplitN(line, " ", 3)
		if len(words) < 3 || named[words[0]+words[1]] || len(objects) == 16 {
			continue
		}
		named[words[0]+words[1]] = true
		body := fmt.Appendf(nil, `{"apiVersion":"berth.dev/v1alpha1","kind":%q,"spec":%s}`, words[0], words[2])
		decoded, _, err := asJSON.StrictSerializer.Decode(body, nil, nil)
		object, ok := decoded.(world.Object)
		if err != nil || !ok {
			continue
		}
		scheme.Scheme.Default(object)
		object.SetName(words[1])
		object.SetUID(types.UID(fmt.Sprint(len(objects))))
		if words[0] == "Pod" || words[0] == "Claim" {
			object.SetNamespace(metav1.NamespaceDefault)
		}
		// A large pool is slow, and no different.
		if pool, ok := object.(*api.Pool); len(problems(object)) == 0 &&
			(!ok || pool.Spec.Size == nil || *pool.Spec.Size < 10) {
			objects = append(objects, object)
		}
	}
	return objects
}

func problems(object world.Object) field.ErrorList {
	metadata := object.DeepCopyObject().(world.Object)
	metadata.SetResourceVersion("")
	errs := validation.NewMetadata(metadata, object.GetNamespace() != "")
	switch object := object.(type) {
	case *api.Host:
		return slices.Concat(errs, validation.Host(object), validation.HostStatus(object, object))
	case *api.Pod:
		return slices.Concat(errs, validation.Pod(object), validation.Conditions(object.Status.Conditions))
	case *api.Pool:
		return slices.Concat(errs, validation.Pool(object), validation.Conditions(object.Status.Conditions))
	case *api.Member:
		return slices.Concat(errs, validation.Member(object))
	case *api.Claim:
		return slices.Concat(errs, validation.Claim(object), validation.Conditions(object.Status.Conditions))
	}
	return field.ErrorList{field.Forbidden(field.NewPath("kind"), "is not stored")}
}

// create stands in for the registry, which drops a status and adds the finalizer.
func create(tx *world.Tx, object world.Object) {
	finalizers := []string{api.Finalizer}
	switch object := object.(type) {
	case *api.Host:
		object.Status = api.HostStatus{}
		tx.Put(object)
	case *api.Pod:
		object.Status = api.PodStatus{Phase: api.PodPending}
		if object.Spec.Host == "" {
			tx.Put(object)
			return
		}
		fit.Admit(tx, object)
	case *api.Pool:
		object.Status, object.Finalizers = api.PoolStatus{}, finalizers
		tx.Put(object)
	case *api.Member:
		object.Status, object.Finalizers = api.MemberStatus{}, finalizers
		pool.CreateMember(tx, object)
	case *api.Claim:
		object.Status, object.Finalizers = api.ClaimStatus{}, finalizers
		pool.CreateClaim(tx, object)
	}
}

type story struct {
	*testing.T
	world *world.World
	now   time.Time
}

func (s *story) keys() []world.Key {
	return slices.SortedFunc(maps.Keys(maps.Collect(s.world.All())), func(a, b world.Key) int {
		return strings.Compare(a.Resource+a.Name, b.Resource+b.Name)
	})
}

// decide commits a decision, and puts what it wrote through storage, as another replica would read it.
func (s *story) decide(rule func(*world.Tx)) (edited bool) {
	tx := s.world.Begin(s.now)
	rule(tx)
	s.world.SetRevision(s.world.Revision() + 1)
	for _, edit := range tx.Edits() {
		edited = true
		if edit.New == nil {
			continue
		}
		stored, err := runtime.Encode(storageCodec, edit.New)
		if err != nil {
			s.Fatalf("%v cannot be stored: %v", edit.Key, err)
		}
		read, err := runtime.Decode(storageCodec, stored)
		if err != nil {
			s.Fatalf("%s cannot be read: %v", stored, err)
		}
		if errs := problems(read.(world.Object)); len(errs) > 0 {
			s.Fatalf("the rules wrote %s, which is invalid: %v", stored, errs)
		}
		s.world.Set(edit.Key, read.(world.Object))
	}
	if edited {
		s.checkPromises()
	}
	return edited
}

func (s *story) settle() {
	for range 100 {
		edited := false
		for _, key := range s.keys() {
			edited = s.decide(func(tx *world.Tx) { fit.Sync(tx, key) }) || edited
		}
		if !edited {
			return
		}
	}
	s.Fatal("the loops never come to rest")
}

func (s *story) checkPromises() {
	used, holders := map[[2]string]resource.Quantity{}, map[string]string{}
	for _, object := range s.world.All() {
		if claim, ok := object.(*api.Claim); ok && claim.Status.Phase == api.ClaimBound {
			if other, taken := holders[claim.Status.Member]; taken {
				s.Fatalf("%s and %s share member %s", other, claim.Name, claim.Status.Member)
			}
			holders[claim.Status.Member] = claim.Name
		}
		pod, ok := object.(*api.Pod)
		if !ok || !world.Live(pod) {
			continue
		}
		host := s.world.Host(pod.Spec.Host)
		charges := corev1.ResourceList{}
		maps.Copy(charges, pod.Spec.Requests)
		if _, limited := host.Spec.Allocatable[corev1.ResourcePods]; limited {
			charges[corev1.ResourcePods] = resource.MustParse("1")
		}
		for name, amount := range charges {
			key := [2]string{host.Name, string(name)}
			sum := used[key]
			sum.Add(amount)
			if used[key] = sum; sum.Cmp(host.Spec.Allocatable[name]) > 0 {
				s.Fatalf("host %s is overfilled with %s of %s", host.Name, &sum, name)
			}
		}
	}
}
