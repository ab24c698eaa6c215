package main

import (
	"context"
	"errors"
	"log"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	listers "berth.dev/berth/pkg/client/listers/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

const (
	gangLabel = "example.com/gang"
	sizeLabel = "example.com/gang-size"
)

// scheduler knows only about capacity. It learns of taints, selectors, ports and claims from refusals.
type scheduler struct {
	client *scheduling.Client
	pods   listers.PodLister
	hosts  listers.HostLister
	// avoid holds the placements that berth has refused, and until when not to try them again.
	avoid map[placement]time.Time
}

type placement struct{ namespace, pod, host string }

// room is what each host has free, in thousandths.
type room map[slot]int64

type slot struct {
	host     string
	resource corev1.ResourceName
}

func (r room) add(host string, resources corev1.ResourceList, sign int64) {
	for name, quantity := range resources {
		r[slot{host, name}] += sign * quantity.MilliValue()
	}
}

func (r room) fits(host string, requests corev1.ResourceList) bool {
	for name, quantity := range requests {
		if quantity.MilliValue() > r[slot{host, name}] {
			return false
		}
	}
	return true
}

// needs is a pod's requests, and its place in the host's count of pods.
func needs(pod *v1alpha1.Pod) corev1.ResourceList {
	all := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}
	maps.Copy(all, pod.Spec.Requests)
	return all
}

// pass tries once to place each gang that is complete.
func (s *scheduler) pass(ctx context.Context) error {
	hosts, hostsErr := s.hosts.List(labels.Everything())
	pods, podsErr := s.pods.List(labels.Everything())
	if err := errors.Join(hostsErr, podsErr); err != nil {
		return err
	}
	maps.DeleteFunc(s.avoid, func(_ placement, until time.Time) bool { return time.Now().After(until) })

	free, gangs := room{}, map[types.NamespacedName][]*v1alpha1.Pod{}
	for _, host := range hosts {
		free.add(host.Name, host.Spec.Allocatable, +1)
		if _, limited := host.Spec.Allocatable[corev1.ResourcePods]; !limited {
			free[slot{host.Name, corev1.ResourcePods}] = math.MaxInt64
		}
	}
	for _, pod := range pods {
		if pod.Status.Phase == v1alpha1.PodSucceeded || pod.Status.Phase == v1alpha1.PodFailed {
			continue
		}
		if pod.Spec.Host != "" {
			free.add(pod.Spec.Host, needs(pod), -1)
		}
		if name := pod.Labels[gangLabel]; name != "" && pod.DeletionTimestamp == nil {
			gang := types.NamespacedName{Namespace: pod.Namespace, Name: name}
			gangs[gang] = append(gangs[gang], pod)
		}
	}

	// Copies that take the gangs and the hosts in different orders collide less.
	rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	for gang, members := range gangs {
		if size, err := strconv.Atoi(members[0].Labels[sizeLabel]); err != nil || len(members) < size {
			continue
		}
		waiting := slices.DeleteFunc(members, func(pod *v1alpha1.Pod) bool { return pod.Spec.Host != "" })
		if len(waiting) == 0 {
			continue
		}
		left := maps.Clone(free)
		if plan := s.plan(waiting, hosts, left); plan != nil && s.commit(ctx, gang, plan) {
			free = left
		}
	}
	return nil
}

// plan gives each pod the next host with room and takes that room. It is nil if a pod finds none.
// Going round the hosts keeps apart pods that cannot share one, such as those with the same port.
func (s *scheduler) plan(pods []*v1alpha1.Pod, hosts []*v1alpha1.Host, free room) []*v1alpha1.Binding {
	var plan []*v1alpha1.Binding
	for _, pod := range pods {
		wanted := needs(pod)
		i := slices.IndexFunc(hosts, func(host *v1alpha1.Host) bool {
			_, refused := s.avoid[placement{pod.Namespace, pod.Name, host.Name}]
			return !refused && free.fits(host.Name, wanted)
		})
		if i < 0 {
			return nil
		}
		free.add(hosts[i].Name, wanted, -1)
		plan = append(plan, &v1alpha1.Binding{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Name: hosts[i].Name},
		})
		hosts = slices.Concat(hosts[i+1:], hosts[:i+1])
	}
	return plan
}

// commit reports whether the gang is bound. There is nothing to undo if not: the next pass plans again.
func (s *scheduler) commit(ctx context.Context, gang types.NamespacedName, plan []*v1alpha1.Binding) bool {
	set, err := s.client.BindGang(ctx, gang.Name, plan, metav1.CreateOptions{})
	if err == nil {
		log.Printf("gang %s: %s", gang, set.Bindings[0].Status.Result)
		return true
	}
	log.Printf("gang %s: %v", gang, err)
	if refusal, ok := errors.AsType[*scheduling.Refusal](err); ok {
		for _, cause := range refusal.Causes {
			pause := time.Second
			if v1alpha1.IsUnfit(cause.Type) {
				pause = time.Minute
			}
			s.avoid[placement{gang.Namespace, cause.Pod, cause.Host}] = time.Now().Add(pause)
		}
	}
	return false
}
