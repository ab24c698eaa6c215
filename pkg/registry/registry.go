// Package registry serves berth's REST API on a generic API server. It is the only place that knows HTTP statuses.
package registry

import (
	"context"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/tools/record"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/server/history"
	"berth.dev/berth/internal/server/ledger"
	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/assign"
	"berth.dev/berth/pkg/registry/internal/core"
	"berth.dev/berth/pkg/registry/internal/intake"
	"berth.dev/berth/pkg/registry/internal/scheme"
	"berth.dev/berth/pkg/registry/internal/stored"
)

// Binder decides, commits and explains bindings. The ledger is one. An error that is an API status is passed on.
type Binder interface {
	assign.PodExplainer
	Bind(ctx context.Context, set fit.Set, dryRun bool) ([]fit.Verdict, error)
}

// Quota is the cluster's ResourceQuotas on claims.
type Quota = assign.Quota

// NewConfig returns the configuration of a generic server with berth's encodings and OpenAPI documents.
func NewConfig() *server.RecommendedConfig {
	config := server.NewRecommendedConfig(scheme.Codecs)
	configureOpenAPI(&config.Config)
	return config
}

// API is berth's API group.
type API struct {
	config     *server.Config
	serializer runtime.NegotiatedSerializer
	storage    map[string]rest.Storage
	reserve    stored.Reserve
	readHosts  func(ctx context.Context, watch bool)
}

// Parts are what the API is served from.
type Parts struct {
	Ledger *ledger.Ledger
	Binder Binder
	// Quota is nil without a cluster.
	Quota Quota
	// Reserve is that of the storage backend.
	Reserve stored.Reserve
	History history.History
	// ReadHosts comes before each read or watch of hosts, and brings their status up to date.
	ReadHosts func(ctx context.Context, watch bool)
}

// New makes the storage of every resource. The config must have its RESTOptionsGetter, authorizer and admission.
func New(config *server.Config, parts Parts) (*API, error) {
	l, binder := parts.Ledger, parts.Binder
	creator := assign.Creator{Ledger: l, Authorizer: config.Authorization.Authorizer, Quota: parts.Quota}
	storage, err := stored.New(config.RESTOptionsGetter, stored.Committers{
		Pod: creator.Pod, Member: creator.Member, Claim: creator.Claim, Deleted: assign.Deletions{Ledger: l}.Finish,
		Reserve: parts.Reserve, Tell: l.Tell,
	})
	if err != nil {
		return nil, err
	}
	bind := assign.Reserving(assign.GuardVictims(binder.Bind, config.Authorization.Authorizer), parts.Reserve)
	storage["pods/binding"] = assign.PodBinding{Bind: bind}
	storage["bindings"] = assign.Bindings{Bind: bind}
	storage["bindingsets"] = assign.BindingSets{Bind: bind}
	storage["claims/renew"] = assign.Renewals{Ledger: l}
	storage["claims/why"] = assign.WhyClaim{Ledger: l, Rights: config.Authorization.Authorizer}
	storage["claims/report"] = assign.Reports{Ledger: l}
	storage["claims/secrets"] = assign.ClaimSecrets{Ledger: l}
	storage["members/secrets"] = assign.MemberSecrets{Ledger: l, Reserve: parts.Reserve.For}
	storage["claimrecords"] = assign.NewClaimRecords(parts.History)
	storage["poolviews"] = assign.NewPoolViews(l)
	storage["pods/why"] = assign.WhyPod{Explainer: binder, Rights: config.Authorization.Authorizer}
	storage["claimsets"] = assign.ClaimSets{
		Creator: creator, Claims: storage["claims"].(rest.Creater), Admission: config.AdmissionControl,
		Reserve: parts.Reserve.For,
	}
	return &API{
		config: config, serializer: intake.Guard(scheme.Codecs), storage: storage, reserve: parts.Reserve,
		readHosts: parts.ReadHosts,
	}, nil
}

// Install serves the API group. The server's handler chain must end in Wrap.
func (a *API) Install(s *server.GenericAPIServer) error {
	return s.InstallAPIGroup(groupInfo(v1alpha1.SchemeGroupVersion, a.serializer, a.storage))
}

// Wrap goes between the server's filters and its routes.
// It checks the bodies of writes, and serves bindings and new claims itself.
func (a *API) Wrap(routes http.Handler) http.Handler { return newFront(a, routes) }

// InstallCore serves the core v1 events and namespaces that kubectl looks for, for a server without a cluster.
// It returns a sink that writes events until ctx ends.
func (a *API) InstallCore(
	ctx context.Context, s *server.GenericAPIServer, eventTTL time.Duration,
) (record.EventSink, error) {
	events, err := core.NewEvents(a.config.RESTOptionsGetter, eventTTL, a.reserve)
	if err != nil {
		return nil, err
	}
	info := groupInfo(corev1.SchemeGroupVersion, intake.Guard(scheme.Codecs),
		map[string]rest.Storage{"events": events, "namespaces": core.Namespaces{}})
	return events.Sink(ctx), s.InstallLegacyAPIGroup(server.DefaultLegacyAPIPrefix, info)
}

func groupInfo(
	version schema.GroupVersion, serializer runtime.NegotiatedSerializer, storage map[string]rest.Storage,
) *server.APIGroupInfo {
	return &server.APIGroupInfo{
		PrioritizedVersions:          []schema.GroupVersion{version},
		VersionedResourcesStorageMap: map[string]map[string]rest.Storage{version.Version: storage},
		OptionsExternalVersion:       &corev1.SchemeGroupVersion,
		Scheme:                       scheme.Scheme,
		NegotiatedSerializer:         serializer,
		ParameterCodec:               runtime.NewParameterCodec(scheme.Scheme),
	}
}
