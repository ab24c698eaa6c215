package plugin

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func (t *topCommand) pools(ctx context.Context, c *connection) (gauges []gauge, err error) {
	list, err := c.Pools().List(ctx, metav1.ListOptions{LabelSelector: t.selector})
	if apierrors.IsForbidden(err) {
		return t.poolViews(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		gauges = append(gauges, poolGauge(list.Items[i].Name, &list.Items[i], list.Items[i].Status))
	}
	return gauges, nil
}

func (t *topCommand) poolViews(ctx context.Context, c *connection) (gauges []gauge, err error) {
	list, err := c.PoolViews(c.namespace).List(ctx, metav1.ListOptions{LabelSelector: t.selector})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		view := &list.Items[i]
		status := v1alpha1.PoolStatus{Members: int32(len(view.Members)), Ready: view.Ready, Waiting: view.Waiting}
		for _, member := range view.Members {
			if member.Claimed {
				status.Claimed++
			}
		}
		gauges = append(gauges, poolGauge(view.Name, view, status))
	}
	return gauges, nil
}

func poolGauge(name string, object runtime.Object, status v1alpha1.PoolStatus) gauge {
	cells := []string{name}
	for _, n := range []int32{
		status.Members, status.Claimed, status.Ready, status.Members - status.Claimed - status.Ready, status.Waiting,
	} {
		cells = append(cells, strconv.Itoa(int(n)))
	}
	share := float64(status.Claimed) / float64(max(status.Members, 1))
	m := meter{cells: cells, share: &share}
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled) {
		m.note = "  stalled"
	}
	return gauge{name: name, object: object, fullest: share, rows: []meter{m}}
}

// poolHolders lists the members that are claimed, Broken or cordoned. For a tenant it lists all, and no holder.
func poolHolders(ctx context.Context, c *connection, pools []gauge) ([]row, error) {
	if _, isView := pools[0].object.(*v1alpha1.PoolView); isView {
		return memberViews(pools), nil
	}
	rows := []row{{[]string{"MEMBER", "STATE", "CLAIM", "USER", "HELD"}, "NOTE"}}
	for _, pool := range pools {
		members, err := c.Members().List(ctx,
			metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.pool", pool.name).String()})
		if err != nil {
			return nil, err
		}
		for i := range members.Items {
			member := &members.Items[i]
			if member.Status.ClaimRef != nil || member.Status.State == v1alpha1.MemberBroken || member.Spec.Unschedulable {
				rows = append(rows, memberRow(member))
			}
		}
	}
	return rows, nil
}

// memberRow names the holder, or else whoever had the member last.
func memberRow(member *v1alpha1.Member) row {
	status, held := &member.Status, "-"
	var last v1alpha1.MemberHolder
	if n := len(status.History); n > 0 {
		last = status.History[n-1]
	}
	switch ref := status.ClaimRef; {
	case ref != nil && last.From != nil && last.Until == nil:
		held = "for " + duration.HumanDuration(time.Since(last.From.Time))
	case ref != nil:
		last = v1alpha1.MemberHolder{Claim: ref.Namespace + "/" + ref.Name}
	case last.Until != nil:
		held = "until " + duration.HumanDuration(time.Since(last.Until.Time)) + " ago"
	}
	note := cmp.Or(member.Annotations[v1alpha1.CordonReasonAnnotation], status.Report, firstLine(status.Message), "-")
	return row{[]string{
		member.Name, stateOf(status.State, member.Spec.Unschedulable), cmp.Or(last.Claim, "-"), cmp.Or(last.User, "-"), held,
	}, plain(note, "")}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func stateOf(state v1alpha1.MemberState, unschedulable bool) string {
	if unschedulable {
		return string(state) + ",Unschedulable"
	}
	return string(state)
}

func memberViews(pools []gauge) []row {
	rows := []row{{[]string{"MEMBER", "STATE", "CLAIMED"}, "LABELS"}}
	for _, pool := range pools {
		for _, member := range pool.object.(*v1alpha1.PoolView).Members {
			rows = append(rows, row{
				[]string{member.Name, stateOf(member.State, member.Unschedulable), strconv.FormatBool(member.Claimed)},
				plain(cmp.Or(labels.Set(member.Labels).String(), "-"), ""),
			})
		}
	}
	return rows
}
