package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

type topCommand struct {
	*plugin
	output               *output
	selector, sortBy, by string
	since                since
}

func (p *plugin) topCommand() *cobra.Command {
	t := &topCommand{plugin: p}
	cmd := &cobra.Command{
		Use:   "top [hosts|pools] [NAME...]",
		Short: "Show how full hosts and pools are",
		Long: `Show how much of each host its live pods request, and how many of each pool's members are claimed.
The figures are reservations, not measured use, and may trail by two seconds. OTHER counts the members
that are neither claimed nor ready. A tenant sees the pools that it may use, and their members.

With names, also list who holds them. A cluster pod is Committed until it is Delivered, Reserved by the
guard, Releasing, or OnNode if berth has no record of it. One that is Nominated is not in the totals.

With --by or --since, show how busy one pool's members are or were, and how long claims waited. USAGE
is the time held, over the time that today's members had. A claim that got no member counts for the
value that its first selector asks for. For a tenant only its own claims count.`,
		Example: `  kubectl berth top
  kubectl berth top hosts -l zone=a --sort-by usage
  kubectl berth top pools ci
  kubectl berth top pools phones --since 7d --by model`,
		ValidArgsFunction: func(
			cmd *cobra.Command, args []string, typed string,
		) ([]cobra.Completion, cobra.ShellCompDirective) {
			switch {
			case len(args) == 0:
				return oneOf("hosts", "pools")(cmd, args, typed)
			case topKind(args[0]) == "pool":
				return p.names(poolNames)(cmd, args, typed)
			default:
				return p.names(hostNames)(cmd, args, typed)
			}
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if t.sortBy != "name" && t.sortBy != "usage" {
				return misuse(cmd, fmt.Errorf("--sort-by is %q, but must be name or usage", t.sortBy))
			}
			if t.by != "" || !t.since.IsZero() {
				if len(args) != 2 || topKind(args[0]) != "pool" || t.selector != "" {
					return misuse(cmd, errors.New("--by and --since are for one pool, as in: top pools POOL"))
				}
				if problems := validation.IsQualifiedName(t.by); t.by != "" && len(problems) > 0 {
					return misuse(cmd, fmt.Errorf("--by is %q, but must be the key of a label", t.by))
				}
				return t.usage(cmd.Context(), bareName(args[1], "pool"))
			}
			if len(args) == 0 {
				return t.run(cmd.Context(), "", nil)
			}
			if kind := topKind(args[0]); kind == "host" || kind == "pool" {
				return t.run(cmd.Context(), kind, args[1:])
			}
			return misuse(cmd, fmt.Errorf("expected hosts or pools, but got %q", args[0]))
		},
	}
	t.output = p.addOutput(cmd)
	cmd.Flags().StringVarP(&t.selector, "selector", "l", "", "Show only those with these labels")
	cmd.Flags().StringVar(&t.sortBy, "sort-by", "name", "Order by name, or by usage with the fullest first")
	cmd.Flags().StringVar(&t.by, "by", "", "Give a pool a line for each value of this `LABEL` of its members")
	cmd.Flags().Var(&t.since, "since", "Count a pool's claims since this duration ago, or this date")
	completeFlag(cmd, "sort-by", oneOf("name", "usage"))
	return cmd
}

func topKind(arg string) string { return strings.TrimPrefix(strings.TrimSuffix(arg, "s"), "b") }

// gauge is one host or pool on the screen.
type gauge struct {
	name   string
	object runtime.Object
	rows   []meter
	// fullest is the greatest share in the rows.
	fullest float64
}

// section is the table of one kind.
type section struct {
	kind   string
	header []string
	read   func(context.Context, *connection) ([]gauge, error)
	// holders lists who holds those that were asked for by name. Its first row is the header.
	holders func(context.Context, *connection, []gauge) ([]row, error)
}

func (t *topCommand) run(ctx context.Context, kind string, names []string) error {
	c, err := t.connect(ctx)
	if err != nil {
		return err
	}
	sections := slices.DeleteFunc([]section{
		{"host", []string{"HOST", "RESOURCE", "USED", "TOTAL"}, t.hosts, t.hostHolders},
		{"pool", []string{"POOL", "MEMBERS", "CLAIMED", "READY", "OTHER", "WAITING"}, t.pools, poolHolders},
	}, func(s section) bool { return kind != "" && s.kind != kind })
	var objects []runtime.Object
	var forbidden int
	for _, s := range sections {
		gauges, err := s.read(ctx, c)
		// The owner of a pool may have no right to see hosts, or the other way round.
		if apierrors.IsForbidden(err) && forbidden+1 < len(sections) {
			forbidden++
			t.err.line("Warning: " + err.Error())
			continue
		}
		if err != nil {
			return err
		}
		if gauges, err = t.choose(gauges, s.kind, names); err != nil {
			return err
		}
		t.describe(s, gauges, len(objects) > 0)
		if len(names) > 0 && !t.output.wanted() {
			if err := t.describeHolders(s.holders(ctx, c, gauges)); err != nil {
				return err
			}
		}
		for _, g := range gauges {
			objects = append(objects, g.object)
		}
	}
	if t.output.wanted() {
		return t.output.printList(objects)
	}
	if len(objects) == 0 {
		t.err.linef("No %ss found", cmp.Or(kind, "hosts or pool"))
	}
	return nil
}

func (t *topCommand) choose(gauges []gauge, kind string, names []string) ([]gauge, error) {
	var chosen []gauge
	for _, name := range names {
		i := slices.IndexFunc(gauges, func(g gauge) bool { return g.name == bareName(name, kind) })
		if i < 0 {
			return nil, fmt.Errorf("%s %q not found", kind, name)
		}
		chosen = append(chosen, gauges[i])
	}
	if len(names) == 0 {
		chosen = gauges
	}
	if t.sortBy == "usage" {
		slices.SortStableFunc(chosen, func(a, b gauge) int { return cmp.Compare(b.fullest, a.fullest) })
	}
	return chosen, nil
}

func (t *topCommand) describe(s section, gauges []gauge, gap bool) {
	if t.output.wanted() || len(gauges) == 0 {
		return
	}
	if gap {
		t.out.line("")
	}
	rows := []meter{{cells: s.header, note: "USAGE"}}
	for _, g := range gauges {
		rows = append(rows, g.rows...)
	}
	t.out.meters(rows)
}

func (t *topCommand) hosts(ctx context.Context, c *connection) ([]gauge, error) {
	list, err := c.Hosts().List(ctx, metav1.ListOptions{LabelSelector: t.selector})
	if err != nil {
		return nil, err
	}
	var gauges []gauge
	for i := range list.Items {
		gauges = append(gauges, t.hostGauge(&list.Items[i]))
	}
	return gauges, nil
}

func (t *topCommand) hostGauge(host *v1alpha1.Host) gauge {
	g := gauge{name: host.Name, object: host}
	names := slices.AppendSeq(slices.Collect(maps.Keys(host.Spec.Allocatable)), maps.Keys(host.Status.Allocated))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		total, listed := host.Spec.Allocatable[name]
		used := host.Status.Allocated[name]
		switch {
		case total.IsZero() && used.IsZero():
		case name == corev1.ResourcePods && !listed:
			g.rows = append(g.rows, meter{cells: []string{host.Name, string(name), amount(used), "-"}, note: "no limit"})
		default:
			share := used.AsApproximateFloat64() / total.AsApproximateFloat64()
			g.fullest = max(g.fullest, share)
			g.rows = append(g.rows, meter{cells: []string{host.Name, string(name), amount(used), amount(total)}, share: &share})
		}
	}
	if g.rows == nil {
		g.rows = []meter{{cells: []string{host.Name, "-", "-", "-"}, note: "idle"}}
	}
	if host.Spec.Unschedulable {
		g.rows[0].note += "  unschedulable"
	}
	return g
}

// amount shortens the likes of 16318412Ki, as kubelets report memory.
func amount(q resource.Quantity) string {
	exact := q.String()
	if len(exact) <= len("1024Mi") || q.Format != resource.BinarySI {
		return exact
	}
	value, unit := q.AsApproximateFloat64(), ""
	for _, next := range []string{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"} {
		if value >= 1024 {
			value, unit = value/1024, next
		}
	}
	return fmt.Sprintf("%.1f%s", value, unit)
}
