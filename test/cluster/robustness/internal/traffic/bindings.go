package traffic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/cluster/robustness/internal/history"
	"berth.dev/berth/test/cluster/robustness/internal/witness"
)

// plan is a call to berth, with what only berth's own bindings have.
type plan struct {
	history.Call
	victims []api.Victim
	timeout *metav1.Duration
	options metav1.CreateOptions
}

func (c *client) drawPlan(route history.Route, size int) plan {
	pods := c.choosePods(size)
	p := plan{Call: history.Call{Route: route, Tag: int(c.serial.Add(1)), Placements: c.place(pods)}}
	if c.oneIn(2) {
		p.name(c.chooseVictims(pods, p.Placements))
	}
	if c.oneIn(4) {
		p.timeout = &metav1.Duration{Duration: time.Duration(1+c.random.IntN(400)) * time.Millisecond}
	}
	if p.DryRun = c.oneIn(12); p.DryRun {
		p.options.DryRun = []string{metav1.DryRunAll}
	}
	return p
}

func (p *plan) name(victims []*history.Pod) {
	for _, victim := range victims {
		p.Victims = append(p.Victims, victim.UID)
		p.victims = append(p.victims, api.Victim{Name: victim.Name, UID: types.UID(victim.UID)})
	}
}

func entryOf(p history.Placement, tag int) api.BindingSetEntry {
	return api.BindingSetEntry{
		ObjectMeta:    metav1.ObjectMeta{Name: p.Name, Annotations: map[string]string{witness.TagKey: fmt.Sprint(tag)}},
		Target:        corev1.ObjectReference{Name: p.Node},
		Preconditions: &metav1.Preconditions{UID: new(types.UID(p.UID))},
	}
}

var errLost = errors.New("the reply was lost")

// send makes a call at some door. If its reply is lost, it makes the same call again.
func (c *client) send(p plan, call func(*Door) error) {
	door := c.chooseDoor()
	err := call(door)
	if err == nil || apierrors.IsConflict(err) {
		door.Decided.Add(1)
	}
	if err == nil && !p.DryRun {
		door.Accepted.Add(1)
		if c.LoseReplies.Load() && c.oneIn(2) {
			c.answered(p.Call, errLost)
			err = call(c.chooseDoor())
			c.Retries.Add(1)
		}
	}
	c.answered(p.Call, err)
}

func (c *client) bind(ctx context.Context) {
	if p := c.drawPlan(history.Binding, 1); p.Placements != nil {
		c.send(p, func(door *Door) error { return p.bindAt(ctx, door) })
	}
}

// overtake is a scheduler that preempts through berth, and then binds the pod itself without waiting for the victims.
func (c *client) overtake(ctx context.Context) {
	p := c.drawPlan(history.Binding, 1)
	if p.victims == nil || p.DryRun {
		return
	}
	err := p.bindAt(ctx, c.chooseDoor())
	if c.answered(p.Call, err); err == nil {
		c.sendToCore(ctx, p.Placements)
	}
}

func (p plan) bindAt(ctx context.Context, door *Door) error {
	entry := entryOf(p.Placements[0], p.Tag)
	_, err := door.Bindings(witness.Namespace).Create(ctx, &api.Binding{
		ObjectMeta: entry.ObjectMeta, Target: entry.Target, Preconditions: entry.Preconditions,
		Victims: p.victims, DeliveryTimeout: p.timeout,
	}, p.options)
	return err
}

// preemptForGone is a scheduler that has not heard that a waiting pod was deleted. It tries each node at a replica
// that has not heard either.
func (c *client) preemptForGone(ctx context.Context) {
	door := c.Lagging.Load()
	if door == nil {
		c.earlier = c.waitingPods()
		return
	}
	// The replica knows only the pods from before it fell behind. Those that others delete seldom outrank anybody.
	var gone []*history.Pod
	for _, pod := range c.earlier {
		if c.view.Pods[pod.Name] == nil {
			gone = append(gone, pod)
		} else if pod.Priority > 0 && c.view.Pods[pod.Name].Node == "" {
			c.deletePod(ctx, pod, 0)
		}
	}
	c.earlier = slices.DeleteFunc(c.earlier, func(p *history.Pod) bool { return slices.Contains(gone, p) })
	for _, pod := range gone {
		for _, node := range nodes {
			p := plan{Call: history.Call{
				Route: history.Binding, Tag: int(c.serial.Add(1)),
				Placements: []history.Placement{{Name: pod.Name, UID: pod.UID, Node: node}},
			}}
			if p.name(c.chooseVictims([]*history.Pod{pod}, p.Placements)); p.victims != nil {
				c.answered(p.Call, p.bindAt(ctx, door))
			}
		}
	}
}

func (c *client) bindSet(ctx context.Context) {
	p := c.drawPlan(history.AtomicSet, pick(c, []int{2, 2, 2, 3}))
	if p.Placements == nil {
		return
	}
	if c.oneIn(5) {
		c.bindIndependently(ctx, p)
		return
	}
	set := &api.BindingSet{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("set-", p.Tag)}, Victims: p.victims, DeliveryTimeout: p.timeout,
		Preflight: c.oneIn(5), WhenBroken: pick(c, []api.WhenBroken{api.WhenBrokenKeep, api.WhenBrokenDelete}),
	}
	for _, placement := range p.Placements {
		set.Bindings = append(set.Bindings, entryOf(placement, p.Tag))
	}
	c.send(p, func(door *Door) error {
		_, err := door.BindingSets(witness.Namespace).Create(ctx, set, p.options)
		return err
	})
}

// bindIndependently counts each entry as a call, with a tag of its own.
func (c *client) bindIndependently(ctx context.Context, p plan) {
	set := &api.BindingSet{
		ObjectMeta: metav1.ObjectMeta{Name: "set"}, Mode: api.ModeIndependent, DeliveryTimeout: p.timeout,
	}
	var calls []history.Call
	for i, placement := range p.Placements {
		tag := int(c.serial.Add(1))
		set.Bindings = append(set.Bindings, entryOf(placement, tag))
		calls = append(calls,
			history.Call{Route: history.SetEntry, Tag: tag, DryRun: p.DryRun, Placements: p.Placements[i : i+1]})
	}
	reply, err := c.chooseDoor().BindingSets(witness.Namespace).Create(ctx, set, p.options)
	for i, call := range calls {
		if err == nil && reply.Bindings[i].Status.Result == api.ResultRefused {
			c.answered(call, refusal("", reply.Bindings[i].Status.Causes))
		} else {
			c.answered(call, err)
		}
	}
}

// bindByExtender makes kube-scheduler's calls: mostly a filter, and then a bind.
func (c *client) bindByExtender(ctx context.Context) {
	placements := c.place(c.choosePods(1))
	if placements == nil {
		return
	}
	p := &placements[0]
	if pod, err := c.scheduler.CoreV1().Pods(witness.Namespace).Get(ctx, p.Name, metav1.GetOptions{}); err == nil {
		var passed extenderv1.ExtenderFilterResult
		err := c.callExtender(ctx, "filter", extenderv1.ExtenderArgs{Pod: pod, NodeNames: &nodes}, &passed)
		if err == nil && passed.NodeNames != nil && len(*passed.NodeNames) > 0 {
			p.Node = pick(c, *passed.NodeNames)
		}
	}
	var result extenderv1.ExtenderBindingResult
	err := c.callExtender(ctx, "bind", extenderv1.ExtenderBindingArgs{
		PodName: p.Name, PodNamespace: witness.Namespace, PodUID: types.UID(p.UID), Node: p.Node,
	}, &result)
	if strings.HasPrefix(result.Error, "berth refused") || strings.HasPrefix(result.Error, "PodNotFound") {
		err = refusal(result.Error, nil)
	} else if result.Error != "" {
		err = errors.New(result.Error)
	}
	c.answered(history.Call{Route: history.Extender, Placements: placements}, err)
}

func (c *client) callExtender(ctx context.Context, verb string, args, result any) error {
	body, err := json.Marshal(args)
	if err != nil {
		return err
	}
	reply, err := c.chooseDoor().RESTClient().Post().Resource("extender").Name(verb).
		SetHeader("Content-Type", "application/json").Body(body).DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, result)
}
