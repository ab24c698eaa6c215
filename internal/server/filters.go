package server

import (
	"net/http"

	genericserver "k8s.io/apiserver/pkg/server"
)

func (s *server) filters(handler http.Handler, config *genericserver.Config) http.Handler {
	return genericserver.DefaultBuildHandlerChain(handler, config)
}
