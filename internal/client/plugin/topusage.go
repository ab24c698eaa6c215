package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/usage"
)

// poolUsage is what -o prints of a report.
type poolUsage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Label  string        `json:"label,omitempty"`
	Since  metav1.Time   `json:"since,omitzero"`
	Groups []usage.Group `json:"groups"`
}

func (u *poolUsage) DeepCopyObject() runtime.Object {
	duplicate := *u
	duplicate.Groups = slices.Clone(u.Groups)
	return &duplicate
}

// usage shows one pool by the values of a label, over a period, or both.
func (t *topCommand) usage(ctx context.Context, pool string) error {
	c, err := t.connect(ctx)
	if err != nil {
		return err
	}
	report := &poolUsage{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "PoolUsage"}, Label: t.by,
		ObjectMeta: metav1.ObjectMeta{Name: pool}, Since: metav1.NewTime(t.since.Time),
	}
	progress := t.err.startProgress(fmt.Sprintf("reading the claims of pool %q", pool))
	report.Groups, err = widest(t.plugin, c, func(namespace string) ([]usage.Group, error) {
		report.Namespace = namespace
		return usage.Report(ctx, c, usage.Query{Pool: pool, Namespace: namespace, Since: t.since.Time}, t.by)
	})
	if progress.stop(); err != nil {
		return err
	}
	if t.sortBy == "usage" {
		slices.SortStableFunc(report.Groups, func(a, b usage.Group) int { return cmp.Compare(b.Use, a.Use) })
	}
	if t.output.wanted() {
		return t.output.print(report)
	}
	t.describeUsage(report)
	return nil
}

func (t *topCommand) describeUsage(report *poolUsage) {
	header := []string{cmp.Or(strings.ToUpper(t.by), "POOL"), "MEMBERS", "CLAIMED", "WAITING"}
	if !t.since.IsZero() {
		header = append(header, "CLAIMS", "GAVE UP", "WAIT P50", "WAIT MAX")
	}
	rows := []meter{{cells: header, note: "USAGE"}}
	for _, g := range report.Groups {
		name := cmp.Or(g.Value, "(none)")
		if t.by == "" {
			name = report.Name
		}
		cells := []string{
			name, strconv.Itoa(g.Members), strconv.Itoa(g.Claimed), strconv.Itoa(g.Waiting), strconv.Itoa(g.Claims),
			strconv.Itoa(g.GaveUp), duration.HumanDuration(g.MedianWait.Duration),
			duration.HumanDuration(g.LongestWait.Duration),
		}
		rows = append(rows, meter{cells: cells[:len(header)], share: &g.Use})
	}
	t.out.meters(rows)
	if report.Namespace != "" {
		t.err.linef("Only the claims of namespace %q are counted", report.Namespace)
	}
}
