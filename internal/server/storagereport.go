package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/pkg/storage"
)

// watchStorage keeps a store that is filling up, or whose data was lost, from passing unnoticed.
func (s *server) watchStorage(context.Context) error {
	origin := s.backend.Origin()
	// Only a standalone server's first run is no news.
	if expected := s.firstRun && s.options.standalone && s.options.embedded(); origin.New && !expected {
		klog.Warningf("etcd held no data, so this is a new, empty store. If there was an earlier one, restore a backup. "+
			"Fencing tokens start above %d", origin.TokenOffset)
	}
	timestamp := func(at time.Time) func() float64 { return func() float64 { return float64(max(at.Unix(), 0)) } }
	return errors.Join(
		s.gauge("berth_store_created_timestamp_seconds",
			"When a server found no data and began an empty store, or 0 if that is not recorded.", timestamp(origin.Created)),
		s.gauge("berth_store_rolled_back_timestamp_seconds",
			"When a replica last saw etcd go back to an older copy, or 0.", timestamp(origin.RolledBack)),
		s.gauge("berth_store_used_bytes", "What etcd has in use, history included.",
			func() float64 { return float64(s.storageReport().UsedBytes) }),
		s.gauge("berth_store_limit_bytes", "The use from which new objects are refused, or 0 if etcd's quota is not known.",
			func() float64 { return float64(s.storageReport().LimitBytes) }),
	)
}

func (s *server) storageReport() reports.Storage {
	used, quota := s.backend.Usage()
	return reports.Storage{
		UsedBytes: used, LimitBytes: quota / 100 * storage.FullPercent, RolledBack: s.backend.Origin().RolledBack,
	}
}

func (s *server) describeStorage(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != reports.StoragePath || r.Method != http.MethodGet {
			routes.ServeHTTP(w, r)
			return
		}
		responsewriters.WriteRawJSON(http.StatusOK, s.storageReport(), w)
	})
}
