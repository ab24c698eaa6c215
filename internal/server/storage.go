package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/apiserver/pkg/server/options/encryptionconfig"
	"k8s.io/klog/v2"

	"berth.dev/berth/pkg/registry"
	"berth.dev/berth/pkg/storage"
)

// lockDataDir takes the data directory, if this server has any use for one.
func (s *server) lockDataDir(context.Context) (err error) {
	if !s.options.standalone && !s.options.embedded() {
		return nil
	}
	if s.dataDir, err = DataDir(s.options.dataDir); err != nil {
		return err
	}
	present, _ := os.ReadDir(s.dataDir)
	s.firstRun = len(present) == 0
	unlock, err := LockDataDir(s.dataDir)
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, unlock)
	return nil
}

// LockDataDir creates a data directory if need be, and keeps any other berth out of it.
func LockDataDir(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data directory: %w", err)
	}
	lock, err := fileutil.TryLockFile(filepath.Join(dir, "lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, fmt.Errorf("the data directory %s is in use by another berth", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("locking the data directory: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

func (s *server) openStorage(ctx context.Context) error {
	transformers, err := s.loadEncryption()
	if err != nil {
		return err
	}
	etcd := s.options.generic.Etcd.StorageConfig
	config := storage.Config{
		Transport:          etcd.Transport,
		Prefix:             etcd.Prefix,
		CompactionInterval: etcd.CompactionInterval,
		Resources:          registry.Resources(transformers, transformers != nil),
		Maintain:           s.options.maintainEtcd,
	}
	if s.options.embedded() {
		if config.Embedded, err = storage.StartEmbedded(ctx, EtcdDir(s.dataDir), s.options.quota); err != nil {
			return err
		}
		s.cleanups = append(s.cleanups, config.Embedded.Close)
	}
	if s.backend, err = s.openWhenReachable(ctx, config); err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, s.backend.Close)
	s.config.RESTOptionsGetter = restOptions{s, config.Resources}
	// etcd is no part of liveness: a restart would not bring it back, and would take discovery down.
	s.config.AddReadyzChecks(healthz.NamedCheck("etcd", s.checkEtcd))
	s.config.AddReadyzChecks(healthz.NamedCheck("format", func(*http.Request) error { return s.format.err() }))
	return nil
}

func (s *server) loadEncryption() (encryptionconfig.StaticTransformers, error) {
	file := s.options.generic.Etcd.EncryptionProviderConfigFilepath
	if file == "" {
		return nil, nil
	}
	loaded, err := encryptionconfig.LoadEncryptionConfig(s.work, file, false, s.config.APIServerID)
	if err != nil {
		return nil, fmt.Errorf("--encryption-provider-config: %w", err)
	}
	s.config.AddReadyzChecks(loaded.HealthChecks...)
	return loaded.Transformers, nil
}

func (s *server) checkEtcd(probe *http.Request) error {
	ctx, cancel := context.WithTimeout(probe.Context(), 2*time.Second)
	defer cancel()
	return s.backend.Check(ctx)
}

// restOptions points the generic registry at the backend.
type restOptions struct {
	*server
	resources []storage.Resource
}

func (r restOptions) GetRESTOptions(resource schema.GroupResource, _ runtime.Object) (generic.RESTOptions, error) {
	etcd := r.options.generic.Etcd
	for _, stored := range r.resources {
		if stored.Name != resource.Resource {
			continue
		}
		config := etcd.StorageConfig.ForResource(resource)
		config.Codec = stored.Codec
		return generic.RESTOptions{
			StorageConfig:             config,
			Decorator:                 r.backend.Decorator(),
			ResourcePrefix:            "/" + stored.Name,
			EnableGarbageCollection:   etcd.EnableGarbageCollection,
			DeleteCollectionWorkers:   etcd.DeleteCollectionWorkers,
			CountMetricPollPeriod:     etcd.StorageConfig.CountMetricPollPeriod,
			StorageObjectCountTracker: r.config.StorageObjectCountTracker,
		}, nil
	}
	return generic.RESTOptions{}, fmt.Errorf("%s are not stored", resource)
}

// etcdWait is a little less than the shipped startup probe allows.
const etcdWait = 4 * time.Minute

// openWhenReachable has a cluster's server wait for etcd, whose pod starts at the same time and needs a volume first.
func (s *server) openWhenReachable(ctx context.Context, config storage.Config) (*storage.Backend, error) {
	for limit := time.Now().Add(etcdWait); ; time.Sleep(time.Second) {
		backend, err := storage.Open(ctx, config)
		if !errors.Is(err, storage.ErrUnreachable) || s.options.standalone || ctx.Err() != nil || time.Now().After(limit) {
			return backend, err
		}
		klog.Warningf("Waiting for %v", err)
	}
}
