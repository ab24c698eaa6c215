package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
)

// Group is the members that have one value of a label, with the claims that held them or asked for that value.
type Group struct {
	// Value is empty for the members without the label, and for the claims that waited for any.
	Value string `json:"value"`
	// Members and Claimed count the members as they are now, whichever namespace holds them.
	Members int `json:"members"`
	Claimed int `json:"claimed"`
	// Claims counts those of the query, ended or not. Of them Waiting still wait, and GaveUp ended without a member.
	Claims  int `json:"claims"`
	Waiting int `json:"waiting"`
	GaveUp  int `json:"gaveUp"`
	// MedianWait and LongestWait are of all those claims.
	MedianWait  metav1.Duration `json:"medianWait"`
	LongestWait metav1.Duration `json:"longestWait"`
	// Held is for how long they held members within the period, and Use that as a share of today's members' time.
	Held metav1.Duration `json:"held"`
	Use  float64         `json:"use"`

	waits []time.Duration
}

// Report groups a pool's members and claims by a label, or not at all if that is empty. The period begins at Since, or
// with the pool. Without Since it takes only the present into account.
func Report(ctx context.Context, berth typed.BerthV1alpha1Interface, q Query, label string) ([]Group, error) {
	view, err := viewOf(ctx, berth, q)
	if err != nil {
		return nil, err
	}
	claims, err := berth.Claims(q.Namespace).List(ctx,
		metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.pool", q.Pool).String()})
	if err != nil {
		return nil, err
	}
	t := newTally(view, label, q.Since)
	if !q.Since.IsZero() {
		for record, err := range History(ctx, berth, q, "") {
			if err != nil {
				return nil, err
			}
			t.addRecord(record)
		}
	}
	for i := range claims.Items {
		t.addClaim(&claims.Items[i])
	}
	return t.sum(), nil
}

func viewOf(ctx context.Context, berth typed.BerthV1alpha1Interface, q Query) (*v1alpha1.PoolView, error) {
	if q.Namespace != "" {
		return berth.PoolViews(q.Namespace).Get(ctx, q.Pool, metav1.GetOptions{})
	}
	views, err := berth.PoolViews("").List(ctx,
		metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, q.Pool).String()})
	if err != nil {
		return nil, err
	}
	if len(views.Items) == 0 {
		return nil, apierrors.NewNotFound(v1alpha1.Resource("pools"), q.Pool)
	}
	return &views.Items[0], nil
}

type tally struct {
	label    string
	from, to time.Time
	// values has each member's.
	values map[string]string
	groups map[string]*Group
	// ended keeps a claim that ends during the report from counting twice.
	ended map[types.UID]bool
}

func newTally(view *v1alpha1.PoolView, label string, since time.Time) *tally {
	t := &tally{
		label: label, from: since, to: time.Now(), values: map[string]string{}, groups: map[string]*Group{},
		ended: map[types.UID]bool{},
	}
	if since.IsZero() {
		t.from = t.to
	} else if view.CreationTimestamp.After(since) {
		t.from = view.CreationTimestamp.Time
	}
	for _, member := range view.Members {
		t.values[member.Name] = member.Labels[label]
		g := t.group(member.Labels[label])
		if g.Members++; member.Claimed {
			g.Claimed++
		}
	}
	return t
}

func (t *tally) group(value string) *Group {
	if t.groups[value] == nil {
		t.groups[value] = &Group{Value: value}
	}
	return t.groups[value]
}

func (t *tally) addRecord(record *v1alpha1.ClaimRecord) {
	spec := &record.Spec
	g := t.group(cmp.Or(spec.Labels[t.label], t.values[spec.Member])) // A record keeps only so many labels.
	if t.ended[record.UID] = true; spec.BoundTime == nil {
		g.GaveUp++
	}
	t.add(g, record.CreationTimestamp.Time, spec.BoundTime, spec.EndTime.Time)
}

func (t *tally) addClaim(claim *v1alpha1.Claim) {
	status := &claim.Status
	if t.ended[claim.UID] || status.Phase != v1alpha1.ClaimBound && status.Phase != v1alpha1.ClaimPending {
		return
	}
	value, known := t.values[cmp.Or(status.Member, claim.Spec.Member)]
	if !known {
		value = claim.Spec.WantedLabels()[t.label]
	}
	g := t.group(value)
	if status.BoundTime == nil {
		g.Waiting++
	}
	t.add(g, claim.CreationTimestamp.Time, status.BoundTime, t.to)
}

func (t *tally) add(g *Group, created time.Time, bound *metav1.MicroTime, end time.Time) {
	waitedUntil := end
	if bound != nil {
		waitedUntil = bound.Time
		g.Held.Duration += max(0, min(end.Sub(bound.Time), end.Sub(t.from)))
	}
	g.Claims++
	g.waits = append(g.waits, max(0, waitedUntil.Sub(created).Truncate(time.Second)))
}

func (t *tally) sum() []Group {
	groups := []Group{}
	for _, value := range slices.Sorted(maps.Keys(t.groups)) {
		g := t.groups[value]
		if slices.Sort(g.waits); len(g.waits) > 0 {
			g.MedianWait.Duration, g.LongestWait.Duration = g.waits[len(g.waits)/2], g.waits[len(g.waits)-1]
		}
		switch period := t.to.Sub(t.from); {
		case g.Members == 0:
		case period > 0:
			g.Use = g.Held.Seconds() / period.Seconds() / float64(g.Members)
		default:
			g.Use = float64(g.Claimed) / float64(g.Members)
		}
		g.waits = nil
		groups = append(groups, *g)
	}
	return groups
}
