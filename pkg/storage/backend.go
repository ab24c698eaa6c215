package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/runtime"
	apistorage "k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/etcd3"
	"k8s.io/apiserver/pkg/storage/feature"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"berth.dev/berth/pkg/storage/internal/coding"
	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/format"
	"berth.dev/berth/pkg/storage/internal/space"
)

// Config says which etcd to use and what is kept there.
type Config struct {
	// Transport holds the endpoints and TLS files of an etcd cluster.
	Transport storagebackend.TransportConfig
	// Embedded, if set, is used instead of Transport.
	Embedded *Embedded
	// Prefix starts every key. The default is "/berth".
	Prefix string
	// CompactionInterval is how often history older than one interval is
	// dropped. Zero leaves compaction to someone else.
	CompactionInterval time.Duration
	Resources          []Resource
	// Maintain defragments the members in Transport whenever that is worth it, as Embedded always does. Without it, they
	// are defragmented only once they are full and take no write.
	Maintain bool
}

// Resource is a kind of stored object.
type Resource struct {
	// Name is the plural, such as "pods".
	Name string
	// Codec must read JSON too, and decode to the type that is given to Put.
	Codec runtime.Codec
	// Transformer encrypts values, with the etcd key as authenticated data. Nil stores plain text.
	Transformer value.Transformer
	// Unwatched keeps the resource out of Load and Follow, and gives it no watch cache.
	Unwatched bool
	// Journal is like Unwatched, for a resource that is read by Scan, and that a restore keeps.
	Journal bool
	// Reseal has Open write again each value that is not encrypted under the Transformer's first key.
	Reseal bool
	// Share, if set, may replace parts of a newly decoded object by equal ones that other objects hold. It is called
	// concurrently, for objects that nobody will change.
	Share func(runtime.Object)
}

// Backend is a connection to etcd. It is safe for concurrent use.
type Backend struct {
	client    *clientv3.Client
	kv        conn.KV
	prefix    string
	resources map[string]resource
	compactor interface {
		etcd3.Compactor
		Stop()
	}
	followers  followers
	revisions  *conn.Revisions
	space      *space.Meter
	stopUpkeep func()

	origin       format.Origin
	storedOrigin []byte
	created      bool
}

// resource is the zero value for a marker.
type resource struct {
	coder                      *coding.Coder
	unwatched, journal, reseal bool
}

// Open connects to etcd. It fails within about ten seconds if etcd does not
// answer, and if etcd holds data in a newer format or under a missing encryption
// key. It raises an older format, which stops the replicas that have it. ctx
// bounds only the opening.
func Open(ctx context.Context, config Config) (*Backend, error) {
	b, where, err := dial(config)
	if err != nil {
		return nil, err
	}
	client := b.client
	if err = b.ensureFormat(ctx); err == nil {
		b.space.Measure(ctx)
		// Only a server that runs can make room.
		if err = b.reseal(ctx); errors.Is(err, errTooFullToReseal) {
			klog.ErrorS(err, "Keep the old encryption key, make room in etcd, and restart")
			err = nil
		}
	}
	if err != nil {
		_ = client.Close()
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	// Watch caches serve consistent lists only once this has found etcd recent enough.
	feature.DefaultFeatureSupportChecker.CheckClient(client.Ctx(), client, apistorage.RequestWatchProgress)
	b.compactor = etcd3.NewCompactor(client, config.CompactionInterval, clock.RealClock{}, nil)
	b.startUpkeep(config)
	return b, nil
}

// dial gives a backend that has not looked at the data.
func dial(config Config) (b *Backend, where string, err error) {
	resources, err := indexResources(config.Resources)
	if err != nil {
		return nil, "", err
	}
	revisions := conn.NewRevisions()
	client, where, err := connect(config, grpc.WithChainUnaryInterceptor(revisions.Intercept))
	if err != nil {
		return nil, "", err
	}
	prefix := strings.TrimSuffix(path.Join("/", cmp.Or(config.Prefix, "/berth")), "/")
	return &Backend{
		client: client, kv: conn.NewKV(client), prefix: prefix, resources: resources, revisions: revisions,
		space: space.NewMeter(client, prefix+"/compacted", config.CompactionInterval > 0),
	}, where, nil
}

func indexResources(list []Resource) (map[string]resource, error) {
	resources := make(map[string]resource, len(list))
	for _, r := range list {
		if _, repeated := resources[r.Name]; repeated || r.Name == "" || r.Name != escape(r.Name) || r.Codec == nil {
			return nil, fmt.Errorf("resource %q needs a codec and a plain name of its own", r.Name)
		}
		coder := coding.New(format.Codec(r.Codec), r.Transformer, r.Share)
		resources[r.Name] = resource{coder: coder, unwatched: r.Unwatched || r.Journal, journal: r.Journal, reseal: r.Reseal}
	}
	return resources, nil
}

func connect(config Config, options ...grpc.DialOption) (client *clientv3.Client, where string, err error) {
	if config.Embedded != nil {
		local := config.Embedded.server.ClientConfig()
		local.DialOptions = append(local.DialOptions, options...)
		client, err = clientv3.New(local)
		return client, "embedded etcd", err
	}
	remote, err := conn.Remote(config.Transport)
	if err != nil {
		return nil, "", err
	}
	remote.DialOptions = append(remote.DialOptions, options...)
	client, err = clientv3.New(remote)
	where = "etcd at " + strings.Join(remote.Endpoints, ",")
	if strings.HasPrefix(remote.Endpoints[0], "https:") && config.Transport.CertFile == "" {
		// An etcd that wants a certificate may just close the connection.
		where += " (without --etcd-certfile)"
	}
	return client, where, err
}

// Close disconnects. Destroy the stores made by Decorator first.
func (b *Backend) Close() {
	b.stopUpkeep()
	b.compactor.Stop()
	_ = b.client.Close()
}

// Revision returns a revision that includes every write acknowledged before the call.
func (b *Backend) Revision(ctx context.Context) (int64, error) {
	revision, err := b.kv.Revision(ctx, b.formatKey())
	return revision, conn.APIError(ctx, err)
}
