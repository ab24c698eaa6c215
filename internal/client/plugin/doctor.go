package plugin

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/client/doctor"
)

func (p *plugin) doctorCommand() *cobra.Command {
	var stuckAfter time.Duration
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check an installation, and say how to mend what is wrong",
		Long: `Check an installation, and say how to mend what is wrong. The exit code is 1 if anything is.
It changes nothing. A check that you have no right to make is skipped.

  readiness   a check of /readyz fails
  storage     etcd is nearly full, or went back to an older copy in the last hour
  version     the server and the plugin differ
  hosts       the pods of a host request more than it has
  pools       a pool is Stalled. Claims that no member suits are only mentioned
  members     a member is Broken, and not cordoned

In a cluster it also has these:

  APIService  it is missing or unavailable, or requests do not get through it
  pods        a replica or an etcd member is not ready
  rights      berth's ServiceAccount lacks a right that this release needs
  memory      the cluster has more pods than berth's memory requests suit
  guard       its mode, whether calls reach it, and pods whose scheduler gave up after a refusal
  overrides   namespaces and schedulers with a mode of their own, and unknown label values
  refusals    races, disagreements, and pods that have been refused for five minutes
  unchecked   pods that passed the guard by, and break a constraint
  deliveries  a binding has not reached the cluster after --stuck-after`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if stuckAfter < 0 {
				return misuse(cmd, fmt.Errorf("--stuck-after is %v, but must not be negative", stuckAfter))
			}
			config, err := p.config.ToRESTConfig()
			if err != nil {
				return err
			}
			config.WarningHandler = rest.NoWarnings{}
			d, err := doctor.New(config, stuckAfter)
			if err != nil {
				return err
			}
			var failure error
			for check, finding := range d.Examine(cmd.Context()) {
				p.showFinding(check, finding)
				if finding.Verdict == doctor.Problem {
					failure = &exitError{code: 1}
				}
			}
			return failure
		},
	}
	cmd.Flags().DurationVar(&stuckAfter, "stuck-after", 2*time.Minute, "How long a delivery may take")
	return cmd
}

func (p *plugin) showFinding(check string, finding doctor.Finding) {
	colors := map[doctor.Verdict]color{doctor.OK: green, doctor.Problem: red, doctor.Skipped: yellow}
	fmt.Fprint(p.out, p.out.paint(colors[finding.Verdict], fmt.Sprintf("%-9s", finding.Verdict)))
	p.out.linef("%-12s%s", check, finding.Summary)
	for _, detail := range finding.Details {
		p.out.linef("%21s- %s", "", detail)
	}
	if finding.Remedy != "" {
		p.out.linef("%21sTo mend: %s", "", finding.Remedy)
	}
}
