package server

import (
	"net/http"

	apifilters "k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	genericserver "k8s.io/apiserver/pkg/server"
	serverfilters "k8s.io/apiserver/pkg/server/filters"
	"k8s.io/klog/v2"
)

// filters puts the routes behind the generic server's filters. A standalone server leaves out the ones
// that would only measure the others or find that they are switched off, which take a sixth of a binding's CPU.
func (s *server) filters(handler http.Handler, c *genericserver.Config) http.Handler {
	if !s.options.standalone || s.wantsOptionalFilter(c) {
		return genericserver.DefaultBuildHandlerChain(handler, c)
	}
	handler = apifilters.WithAuthorization(handler, c.Authorization.Authorizer, c.Serializer)
	handler = serverfilters.WithMaxInFlightLimit(handler, c.MaxRequestsInFlight, c.MaxMutatingRequestsInFlight,
		c.LongRunningFunc)
	handler = impersonation.WithImpersonation(handler, c.Authorization.Authorizer, c.Serializer)
	handler = apifilters.WithAuthentication(handler, c.Authentication.Authenticator,
		apifilters.Unauthorized(c.Serializer), nil, nil)
	handler = apifilters.WithWarningRecorder(handler)
	handler = serverfilters.WithTimeoutForNonLongRunningRequests(handler, c.LongRunningFunc)
	handler = apifilters.WithRequestDeadline(handler, nil, nil, c.LongRunningFunc, c.Serializer, c.RequestTimeout)
	handler = serverfilters.WithWaitGroup(handler, c.LongRunningFunc, c.NonLongRunningRequestWaitGroup)
	handler = serverfilters.WithWatchTerminationDuringShutdown(handler, shutdownSignal(c.ShutdownInitiatedNotify()),
		c.WatchRequestWaitGroup)
	handler = apifilters.WithCacheControl(handler)
	handler = apifilters.WithRequestInfo(handler, c.RequestInfoResolver)
	handler = apifilters.WithRequestReceivedTimestamp(handler)
	handler = serverfilters.WithPanicRecovery(handler, c.RequestInfoResolver)
	return apifilters.WithAuditInit(handler)
}

func (s *server) wantsOptionalFilter(c *genericserver.Config) bool {
	logsRequests := klog.V(3).Enabled()
	return logsRequests || c.AuditBackend != nil || s.options.generic.Traces.ConfigFile != "" ||
		len(c.CorsAllowedOriginList) > 0 || len(c.HSTSDirectives) > 0 || c.GoawayChance > 0 || c.ShutdownDelayDuration > 0
}

type shutdownSignal <-chan struct{}

func (s shutdownSignal) ShuttingDown() <-chan struct{} { return s }
