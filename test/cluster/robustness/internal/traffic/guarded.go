package traffic

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/test/cluster/robustness/internal/history"
	"berth.dev/berth/test/cluster/robustness/internal/witness"
)

// bindInCore binds as a scheduler does that knows nothing of berth. It may choose what another has just committed.
func (c *client) bindInCore(ctx context.Context) {
	placements := c.place(c.choosePods(1))
	if record := pick(c, c.pendingRecords()); record != nil && c.oneIn(5) {
		placements = []history.Placement{{Name: record.PodName, UID: record.PodUID, Node: record.Node}}
	}
	if placements != nil {
		c.sendToCore(ctx, placements)
	}
}

func (c *client) sendToCore(ctx context.Context, placements []history.Placement) {
	p := placements[0]
	request := c.scheduler.CoreV1().RESTClient().Post().Namespace(witness.Namespace).Body(&corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: p.Name, UID: types.UID(p.UID)}, Target: corev1.ObjectReference{Name: p.Node},
	})
	// kube-apiserver drops the UID of a top-level binding, which could then land on a later pod of the same name.
	if c.oneIn(4) && !strings.HasPrefix(p.Name, reusedPrefix) {
		request.Resource("bindings")
	} else {
		request.Resource("pods").Name(p.Name).SubResource("binding")
	}
	c.answered(history.Call{Route: history.CoreBinding, Placements: placements}, request.Do(ctx).Error())
}

func (c *client) createOnNode(ctx context.Context) {
	pod := c.drawPod()
	pod.Spec.NodeName = c.chooseNode(&history.Pod{CPU: pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()})
	placement := history.Placement{Name: pod.Name, Node: pod.Spec.NodeName}
	created, err := c.admin.CoreV1().Pods(witness.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	if err == nil {
		placement.UID = string(created.UID)
	}
	c.answered(history.Call{Route: history.Creation, Placements: []history.Placement{placement}}, err)
}

// tendClaim takes one ResourceClaim a step further: made, allocated, and freed or deleted once its pod has ended.
// Only an allocation is an answer of berth's, so the errors of the other steps are dropped.
func (c *client) tendClaim(ctx context.Context) {
	name := claimName(c.random.IntN(claimCount))
	claims, claim := c.admin.ResourceV1().ResourceClaims(witness.Namespace), c.view.Claims[name]
	switch {
	case claim == nil:
		_, _ = claims.Create(ctx, aClaim(name), metav1.CreateOptions{})
	case claim.Devices == nil:
		c.allocate(ctx, name)
	case history.Where(c.view.Pods, func(p *history.Pod) bool { return p.UID == claim.Pod && !p.Finished }) != nil:
	case c.oneIn(3):
		_ = claims.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(claim.UID))
	default:
		_, _ = claims.Patch(ctx, name, types.MergePatchType, []byte(`{"status":{"allocation":null,"reservedFor":null}}`),
			metav1.PatchOptions{}, "status")
	}
}

func (c *client) allocate(ctx context.Context, name string) {
	claims := c.scheduler.ResourceV1().ResourceClaims(witness.Namespace)
	claim, err := claims.Get(ctx, name, metav1.GetOptions{})
	if err != nil || claim.Status.Allocation != nil {
		return
	}
	claim.Status.Allocation = &resourcev1.AllocationResult{Devices: resourcev1.DeviceAllocationResult{
		Results: []resourcev1.DeviceRequestAllocationResult{
			{Request: "one", Driver: driver, Pool: "shared", Device: fmt.Sprint("d", c.random.IntN(deviceCount))},
		},
	}}
	for _, pod := range c.waitingPods() {
		if pod.DeviceClaim == name {
			claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{
				{Resource: "pods", Name: pod.Name, UID: types.UID(pod.UID)},
			}
		}
	}
	_, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	c.answered(history.Call{Route: history.Allocation}, err)
}
