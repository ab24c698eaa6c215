package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// survey reads a resource page by page, and gathers what inspect has to say of its objects.
func survey[T, L runtime.Object](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error), inspect func(T) []string,
) (found []string, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		found = append(found, inspect(object.(T))...)
		return nil
	})
	return found, err
}

func (d *Doctor) deliveries(ctx context.Context) (Finding, error) {
	stuck, err := survey(ctx, d.berth.Pods(metav1.NamespaceAll).List, func(record *api.Pod) []string {
		pod, age := record.Status.ClusterPod, time.Since(record.CreationTimestamp.Time)
		if pod == nil || pod.Delivery != api.DeliveryPending && pod.Delivery != api.DeliveryReleasing || age < d.stuckAfter {
			return nil
		}
		line := fmt.Sprintf("%s/%s on %s is %s after %v", record.Namespace, record.Name, record.Spec.Host, pod.Delivery,
			age.Round(time.Second))
		if synced := meta.FindStatusCondition(record.Status.Conditions, api.ConditionSynced); synced != nil {
			line += ": " + synced.Reason + ": " + synced.Message
		}
		return []string{line}
	})
	if len(stuck) > 0 {
		return problem("bindings have not reached the cluster, and hold their room",
			"Remove what each waits for, or cancel it: kubectl delete bpod --namespace=NAMESPACE NAME", stuck...), err
	}
	return ok("none has waited for over %v", d.stuckAfter), err
}

func (d *Doctor) hosts(ctx context.Context) (Finding, error) {
	var unread error
	overfilled, err := survey(ctx, d.berth.Hosts().List, func(host *api.Host) []string {
		if excess(host) != nil && unread == nil {
			host, unread = d.withoutUndelivered(ctx, host)
		}
		return excess(host)
	})
	if unread != nil {
		return Finding{}, unread
	}
	if len(overfilled) > 0 {
		return problem("hosts are overfilled", "They shrank, or pods were bound around berth. Move pods off them. In a "+
			"cluster, kubectl apply -k artifacts/guard/enforce checks every scheduler.", overfilled...), err
	}
	return ok("none is overfilled"), err
}

// withoutUndelivered leaves out the pods that are not on the node yet. They may be waiting for their victims' room.
func (d *Doctor) withoutUndelivered(ctx context.Context, host *api.Host) (*api.Host, error) {
	host = host.DeepCopy()
	onHost := fields.OneTermEqualSelector("spec.host", host.Name).String()
	records, err := d.berth.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: onHost})
	if err != nil {
		return host, err
	}
	for _, record := range records.Items {
		if pod := record.Status.ClusterPod; pod == nil || pod.Delivery != api.DeliveryPending {
			continue
		}
		for name, used := range host.Status.Allocated {
			if used.Sub(record.Spec.Requests[name]); name == corev1.ResourcePods {
				used.Sub(*resource.NewQuantity(1, resource.DecimalSI))
			}
			host.Status.Allocated[name] = used
		}
	}
	return host, nil
}

func excess(host *api.Host) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(host.Status.Allocated)) {
		total, listed := host.Spec.Allocatable[name]
		// What a node does not list may be one of the resources that berth leaves out.
		unlimited := !listed && (name == corev1.ResourcePods || host.Status.NodeUID != "")
		if used := host.Status.Allocated[name]; !unlimited && used.Cmp(total) > 0 {
			lines = append(lines, fmt.Sprintf("%s has %s %s, and its pods request %s", host.Name, &total, name, &used))
		}
	}
	return lines
}

func (d *Doctor) pools(ctx context.Context) (Finding, error) {
	var unsuited []string
	stalled, err := survey(ctx, d.berth.Pools().List, func(pool *api.Pool) []string {
		c := meta.FindStatusCondition(pool.Status.Conditions, api.ConditionStalled)
		if c == nil || c.Status != metav1.ConditionTrue {
			return nil
		}
		// Any tenant can bring this about with a slip in a selector.
		if c.Reason == "NoSuitableMember" && pool.Status.Members > 0 {
			unsuited = append(unsuited, pool.Name)
			return nil
		}
		return []string{fmt.Sprintf("%s: %s: %s", pool.Name, c.Reason, c.Message)}
	})
	if len(stalled) > 0 {
		return problem("pools cannot make what their claims wait for", "Raise maxSize, add members, mend or delete "+
			"the Broken ones, or tear down the deleted ones. kubectl berth why claim/NAME explains one claim.", stalled...), err
	}
	if unsuited != nil {
		return ok("claims wait that no member suits, in %s; kubectl berth why explains them",
			strings.Join(unsuited, ", ")), err
	}
	return ok("none is stalled"), err
}

// members leaves out those that are cordoned, which somebody is seeing to.
func (d *Doctor) members(ctx context.Context) (Finding, error) {
	list := func(ctx context.Context, options metav1.ListOptions) (*api.MemberList, error) {
		options.FieldSelector = "status.state=" + string(api.MemberBroken)
		return d.berth.Members().List(ctx, options)
	}
	broken, err := survey(ctx, list, func(member *api.Member) []string {
		if member.Spec.Unschedulable {
			return nil
		}
		message, _, _ := strings.Cut(member.Status.Message, "\n")
		return []string{strings.TrimRight(
			fmt.Sprintf("%s of pool %s: %s: %s", member.Name, member.Spec.Pool, member.Status.Reason, message), ": ")}
	})
	if len(broken) > 0 {
		return problem("members are Broken", "Mend them, and run kubectl berth repair. Or delete or cordon them.",
			broken...), err
	}
	return ok("none is Broken and in service"), err
}
