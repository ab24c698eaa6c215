package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"berth.dev/berth/internal/client/podgroup"
)

// gangsPeriod is how often --watch looks again.
const gangsPeriod = 2 * time.Second

type gangsCommand struct {
	*plugin
	everywhere, watch bool
	schedulers        []string
	// confined is true once the user has turned out to have no right to the pods of other namespaces.
	confined bool
}

func (p *plugin) gangsCommand() *cobra.Command {
	g := &gangsCommand{plugin: p}
	cmd := &cobra.Command{
		Use:   "gangs",
		Short: "List gangs, with their place in the queue and why they wait",
		Long: `List the gangs of berth's gang scheduler. Those that wait come first, in the order of their turns.

PODS is how many have a node, of those that exist.
QUEUE counts the gangs of all namespaces, if you may list their pods.`,
		Example: `  kubectl berth gangs
  kubectl berth gangs -A -w`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return g.run(cmd.Context()) },
	}
	cmd.Flags().BoolVarP(&g.everywhere, "all-namespaces", "A", false, "List the gangs of all namespaces")
	cmd.Flags().BoolVarP(&g.watch, "watch", "w", false, "After the list, print each gang again when it changes")
	cmd.Flags().StringSliceVar(&g.schedulers, "scheduler-name", []string{podgroup.SchedulerName},
		"The names that the gang scheduler answers to")
	return cmd
}

func (g *gangsCommand) run(ctx context.Context) error {
	c, err := g.configure()
	if err != nil {
		return err
	}
	source, err := newGangSource(c, g.schedulers)
	if err != nil {
		return err
	}
	var shown map[podgroup.ID]gangLine
	for {
		lines, err := g.read(ctx, source, c.namespace)
		if err != nil {
			return err
		}
		if shown = g.print(lines, shown); !g.watch {
			return nil
		}
		time.Sleep(gangsPeriod)
	}
}

func (g *gangsCommand) read(ctx context.Context, source *gangSource, namespace string) ([]gangLine, error) {
	scope := metav1.NamespaceAll
	if g.confined {
		scope = namespace
	}
	gangs, objects, err := source.read(ctx, scope)
	if apierrors.IsForbidden(err) && !g.everywhere && !g.confined {
		g.confined = true
		g.err.line("Warning: QUEUE counts only this namespace, since you may not list the pods of all")
		return g.read(ctx, source, namespace)
	}
	return slices.DeleteFunc(gangLines(gangs, objects), func(l gangLine) bool {
		return !g.everywhere && l.Namespace != namespace
	}), err
}

// print takes nil the first time, and after that what it gave. It leaves out the lines that have not changed.
func (g *gangsCommand) print(lines []gangLine, shown map[podgroup.ID]gangLine) map[podgroup.ID]gangLine {
	rows := [][]string{{"NAMESPACE", "NAME", "KIND", "PODS", "MINIMUM", "PRIORITY", "AGE", "QUEUE", "STATUS", "WHY"}}
	now := map[podgroup.ID]gangLine{}
	for _, l := range lines {
		if now[l.ID] = l; shown[l.ID] != l {
			rows = append(rows, l.cells())
		}
	}
	for id, l := range shown {
		if _, exists := now[id]; !exists {
			rows = append(rows, gangLine{ID: id, rank: l.rank, minimum: l.minimum, status: "Ended"}.cells())
		}
	}
	if len(rows) == 1 && shown == nil {
		g.err.line("No gangs found.")
	}
	if len(rows) > 1 {
		g.out.table(g.columns(rows))
	}
	return now
}

func (g *gangsCommand) columns(all [][]string) (rows []row) {
	for _, cells := range all {
		if !g.everywhere {
			cells = cells[1:]
		}
		rows = append(rows, row{cells: cells})
	}
	return rows
}

// gangLine is one gang on the screen.
type gangLine struct {
	podgroup.ID
	rank         podgroup.Rank
	placed, pods int
	minimum      string
	// place is 0 for a gang that is not in the queue.
	place       int
	status, why string
}

func (l gangLine) cells() []string {
	place := "-"
	if l.place > 0 {
		place = strconv.Itoa(l.place)
	}
	return []string{
		l.Namespace, l.Name, string(l.Kind), fmt.Sprintf("%d/%d", l.placed, l.pods), l.minimum, fmt.Sprint(l.rank.Priority),
		duration.HumanDuration(time.Since(l.rank.Born)), place, l.status, l.why,
	}
}

// gangLines has the gangs of the queue in its order, and then the others.
func gangLines(gangs []*podgroup.Gang, objects podgroup.Objects) []gangLine {
	var queued, others []gangLine
	for _, g := range gangs {
		if len(g.Members()) == 0 {
			continue
		}
		if line, inQueue := lineOf(g, objects); inQueue {
			queued = append(queued, line)
		} else {
			others = append(others, line)
		}
	}
	slices.SortFunc(queued, func(a, b gangLine) int { return a.rank.Compare(b.rank) })
	for i := range queued {
		queued[i].place = i + 1
	}
	slices.SortFunc(others, func(a, b gangLine) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return append(queued, others...)
}

func lineOf(g *podgroup.Gang, objects podgroup.Objects) (line gangLine, inQueue bool) {
	terms, err := g.Terms(objects)
	line = gangLine{
		ID: g.ID, rank: g.Rank(terms), placed: len(g.Placed), pods: len(g.Members()), minimum: "?", status: "Placed",
	}
	if err == nil && (terms.Blocked == "" || terms.Minimum > len(g.Placed)) {
		line.minimum = strconv.Itoa(terms.Minimum)
	}
	if len(g.Waiting) == 0 {
		if terms.Need > 0 {
			line.status, line.why = podgroup.ReasonIncomplete, "it lacks "+count(terms.Need, "pod")
		}
		return line, false
	}
	line.status = "Pending"
	for _, c := range g.Waiting[0].Status.Conditions {
		if c.Type == corev1.PodScheduled {
			line.status, line.why = c.Reason, c.Message
		}
	}
	return line, !slices.Contains([]string{
		podgroup.ReasonIncomplete, podgroup.ReasonInvalid, podgroup.ReasonCommitted, corev1.PodReasonSchedulingGated,
	}, line.status)
}
