package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes"

	"berth.dev/berth/internal/client/adoption"
	"berth.dev/berth/internal/reports"
	"berth.dev/berth/internal/version"
)

type auditCommand struct {
	*plugin
	since  since
	format string
}

func (p *plugin) auditCommand() *cobra.Command {
	a := &auditCommand{plugin: p, since: since{time.Now().Add(-adoption.Recent)}}
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Say whether the guard is needed, and whether it is safe to enforce",
		Long: `Show what the guard has objected to, on all replicas. A race is a write that lost to a recent decision of
somebody else, and enforcing cures it. A disagreement would be refused however often it was tried, and enforcing
blocks it. The exit code is 1 while there is a disagreement that is not exempted.

It needs the role berth:viewer, and the right to list namespaces. --since applies to disagreements; the table
counts all that berth has stored. It tells 32 schedulers apart, and calls the rest "other".`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.format != "" && a.format != "json" {
				return misuse(cmd, fmt.Errorf("--output is %q, but can only be json", a.format))
			}
			return a.run(cmd.Context())
		},
	}
	cmd.Flags().Var(&a.since, "since", "Disregard disagreements from before this duration ago, or this date (default 24h)")
	cmd.Flags().StringVarP(&a.format, "output", "o", "", "Output format: json")
	return cmd
}

func (a *auditCommand) run(ctx context.Context) error {
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	core, err := kubernetes.NewForConfig(c.config)
	if err != nil {
		return err
	}
	state, err := adoption.Read(ctx, core)
	if apierrors.IsNotFound(err) {
		return errors.New("this server has no guard: it runs without a cluster, or is of an earlier release")
	} else if err != nil {
		return err
	}
	open, exempted := state.Disagreements(a.since.Time)
	if state.Namespaces == nil && open != nil {
		a.err.line("Warning: you may not list namespaces, so none counts as exempted")
	}
	if a.format != "" {
		err = json.NewEncoder(a.out).Encode(state)
	} else {
		writes, races := a.showSchedulers(state)
		for _, d := range exempted {
			a.showDisagreement(d, "Exempted")
		}
		for _, d := range open {
			a.showDisagreement(d, "Disagreement")
			a.advise(core, state, d)
		}
		a.out.lines("\n" + auditVerdict(state.Mode, writes, races, len(open)))
	}
	if err == nil && open != nil {
		return &exitError{code: 1}
	}
	return err
}

func (a *auditCommand) showSchedulers(state adoption.State) (writes, races int64) {
	rows := []row{{[]string{"SCHEDULER", "WRITES", "RACES", "DISAGREEMENTS"}, "RACES LOST TO"}}
	for _, name := range sets.List(sets.KeySet(state.Passed).Union(sets.KeySet(state.Schedulers))) {
		tally, rivals := state.Schedulers[name], []string(nil)
		for _, rival := range slices.Sorted(maps.Keys(tally.LostTo)) {
			rivals = append(rivals, fmt.Sprintf("%s (%d)", rival, tally.LostTo[rival]))
		}
		// A write that passed is counted a moment later than an objection to it.
		own := max(state.Passed[name]+tally.Refused, tally.Races+tally.Disagreements)
		writes, races = writes+own, races+tally.Races
		rows = append(rows, row{
			[]string{name, fmt.Sprint(own), fmt.Sprint(tally.Races), fmt.Sprint(tally.Disagreements)},
			plain(cmp.Or(strings.Join(rivals, ", "), "-"), ""),
		})
	}
	if len(rows) > 1 {
		a.out.table(rows)
	}
	return writes, races
}

func (a *auditCommand) showDisagreement(d reports.Disagreement, title string) {
	a.out.line("")
	a.out.linef("%s: %s, %s of %s in namespace %s", title, d.Cause, count(int(d.Count), "write"), d.Scheduler, d.Namespace)
	a.out.linef("  The last, %s ago: pod %s on node %s, by user %s", duration.HumanDuration(time.Since(d.Last)), d.Pod,
		cmp.Or(d.Node, "(any)"), d.User)
	a.out.line("    " + d.Message)
}

func (a *auditCommand) advise(core kubernetes.Interface, state adoption.State, d reports.Disagreement) {
	if d.User == user.KubeScheduler {
		cluster := "unknown"
		if info, err := core.Discovery().ServerVersion(); err == nil {
			cluster = info.GitVersion
		}
		a.out.line("  That is kube-scheduler. Unless some of its filters are off, berth is probably wrong. Please report it,")
		a.out.linef("  with the lines above, the versions (berth %s, Kubernetes %s) and the output of:", version.Own(),
			cluster)
		a.out.linef("    kubectl get pod %s -n %s -o yaml", d.Pod, d.Namespace)
		if d.Node != "" {
			a.out.linef("    kubectl get node %s -o yaml", d.Node)
			a.out.linef("    kubectl get pods -A --field-selector spec.nodeName=%s -o yaml", d.Node)
		}
	}
	a.out.line("  To exempt the namespace:")
	a.out.linef("    kubectl label namespace %s %s=%s --overwrite", d.Namespace, adoption.Label, adoption.Audit)
	// Any pod names the default scheduler unless it says otherwise, whoever binds it.
	if d.Scheduler != corev1.DefaultSchedulerName && validation.IsDNS1123Subdomain(d.Scheduler) == nil {
		a.out.line("  Or to exempt the scheduler, give berth serve this flag (with Helm, in extraArgs):")
		a.out.line("    --audit-schedulers=" + strings.Join(append(slices.Clip(state.AuditSchedulers), d.Scheduler), ","))
	}
}

func auditVerdict(mode adoption.Mode, writes, races int64, disagreements int) string {
	const apply = "\n  kubectl apply -k artifacts/guard/"
	switch {
	case mode == adoption.Off:
		return "The guard is off. To see what it would refuse:" + apply + "audit"
	case disagreements > 0 && mode.Enforcing():
		return "The guard enforces, and blocks the writes of " + count(disagreements, "disagreement") +
			". Exempt or mend each."
	case disagreements > 0:
		return "It is not safe to enforce: that would block the writes of " + count(disagreements, "disagreement") +
			". Exempt or mend each first."
	case mode.Enforcing():
		return "The guard enforces, and no disagreement stands."
	case writes == 0:
		return "The guard has seen no write yet. Ask again once pods have been scheduled."
	case races == 0:
		return "It is safe to enforce, but there has been no race for that to cure."
	}
	return "It is safe to enforce, and that would have cured " + count(int(races), "race") + ":" + apply + "enforce"
}
