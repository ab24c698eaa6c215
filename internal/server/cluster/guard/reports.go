package guard

import (
	"net/http"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
)

// holders lists the pods that count on a host by a reservation alone.
func (g *Guard) holders(r *http.Request) ([]reports.Holder, error) {
	host := r.URL.Query().Get("host")
	return ledger.Decide(r.Context(), g.decider.Ledger, ledger.Options{DryRun: true},
		func(tx *world.Tx) (holders []reports.Holder) {
			for _, h := range tx.World.HoldingsOn(host) {
				if h.Source == world.Reserved {
					holders = append(holders, reports.Holder{Namespace: h.Namespace, Name: h.Name, UID: h.UID, Requests: h.Requests})
				}
			}
			return holders
		})
}

func (g *Guard) report(r *http.Request) (reports.Audit, error) {
	report, err := g.decider.Auditor.Report(r.Context())
	report.AuditSchedulers = g.auditSchedulers
	return report, err
}
