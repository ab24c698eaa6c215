package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/usage"
)

type historyCommand struct {
	*plugin
	output *output
	since  since
}

func (p *plugin) historyCommand() *cobra.Command {
	h := &historyCommand{plugin: p, since: since{time.Now().Add(-24 * time.Hour)}}
	cmd := &cobra.Command{
		Use:   "history POOL [MEMBER]",
		Short: "Show who had the members of a pool, and who gave up waiting",
		Long: `List the claims that have ended, in that order. "kubectl berth top pools POOL" has the present holders.
It covers all namespaces if you may list them, and otherwise yours or the one that you name.`,
		Example: `  kubectl berth history phones phone-3 --since 7d`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 {
				return misuse(cmd, errors.New("expected POOL, and perhaps MEMBER"))
			}
			return nil
		},
		ValidArgsFunction: inTurn(p.names(poolNames), p.names(memberNames)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return h.run(cmd.Context(), bareName(args[0], "pool"), bareName(strings.Join(args[1:], ""), "member"))
		},
	}
	h.output = p.addOutput(cmd)
	cmd.Flags().Var(&h.since, "since", "Leave out what ended before this duration ago, or this date (default 24h)")
	return cmd
}

// widest reads all namespaces, unless one was named or the user may read only its own.
func widest[T any](p *plugin, c *connection, read func(namespace string) (T, error)) (T, error) {
	if *p.config.Namespace == "" {
		if all, err := read(metav1.NamespaceAll); !apierrors.IsForbidden(err) {
			return all, err
		}
	}
	return read(c.namespace)
}

func (h *historyCommand) run(ctx context.Context, pool, member string) error {
	c, err := h.connect(ctx)
	if err != nil {
		return err
	}
	progress := h.err.startProgress(fmt.Sprintf("reading the history of pool %q", pool))
	records, err := widest(h.plugin, c, func(namespace string) (all []runtime.Object, err error) {
		for record, err := range usage.History(ctx, c, usage.Query{Pool: pool, Namespace: namespace, Since: h.since.Time},
			member) {
			if err != nil {
				return nil, err
			}
			all = append(all, record)
		}
		return all, nil
	})
	progress.stop()
	switch {
	case err != nil:
		return err
	case h.output.wanted():
		return h.output.printList(records)
	case len(records) == 0:
		h.err.linef("No claim of %s has ended since %s", strings.TrimSpace(pool+" "+member), h.since.Format(time.RFC3339))
		return nil
	}
	rows := []row{{[]string{"FROM", "MEMBER", "CLAIM", "USER", "WAITED", "HELD", "ENDING"}, "NOTES"}}
	for _, record := range records {
		rows = append(rows, recordRow(record.(*v1alpha1.ClaimRecord)))
	}
	h.out.table(rows)
	return nil
}

func recordRow(record *v1alpha1.ClaimRecord) row {
	spec := &record.Spec
	from, waitedUntil, held := record.CreationTimestamp.Time, spec.EndTime.Time, "-"
	if bound := spec.BoundTime; bound != nil {
		from, waitedUntil, held = bound.Time, bound.Time, duration.HumanDuration(spec.EndTime.Sub(bound.Time))
	}
	var notes []string
	if spec.Report != "" {
		notes = append(notes, fmt.Sprintf("reported %q", spec.Report))
	}
	for _, key := range slices.Sorted(maps.Keys(record.Annotations)) {
		notes = append(notes, key+"="+record.Annotations[key])
	}
	return row{[]string{
		from.Local().Format("Mon " + time.DateTime), cmp.Or(spec.Member, "-"), record.Namespace + "/" + record.Name,
		cmp.Or(spec.User, "-"), duration.HumanDuration(waitedUntil.Sub(record.CreationTimestamp.Time)), held,
		string(spec.Ending),
	}, plain(cmp.Or(strings.Join(notes, " "), "-"), "")}
}
