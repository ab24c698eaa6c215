package doctor

import (
	"context"
	"fmt"
	"time"

	"berth.dev/berth/internal/reports"
)

const (
	// nearlyFullPercent is of the limit. The server has dropped history before that, so none is counted.
	nearlyFullPercent = 85
	rollbackMemory    = time.Hour
)

func (d *Doctor) storage(ctx context.Context) (Finding, error) {
	report, err := reports.Decode[reports.Storage](d.berth.RESTClient().Get().AbsPath(reports.StoragePath).Do(ctx))
	if err != nil {
		return Finding{}, err
	}
	const remedy = "Delete the claims, pods and members that are not needed, or raise etcd's --quota-backend-bytes."
	use := fmt.Sprintf("%d MiB in use, and new objects are refused from %d", report.UsedBytes>>20, report.LimitBytes>>20)
	switch {
	case time.Since(report.RolledBack) < rollbackMemory:
		return problem("etcd went back to an older copy at "+report.RolledBack.Format(time.RFC3339),
			"What was written after that copy is lost, so compare each pool with the real things; see docs/backup.md. "+
				"This is reported for an hour."), nil
	case report.LimitBytes == 0:
		return Finding{Verdict: Skipped, Summary: "etcd does not say what its quota is"}, nil
	case report.UsedBytes >= report.LimitBytes/100*nearlyFullPercent:
		return problem("storage is full, or nearly: "+use, remedy), nil
	}
	return ok("%s", use), nil
}
