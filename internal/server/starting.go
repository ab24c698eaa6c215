package server

import (
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/apiserver/pkg/server/healthz"
)

// frontProxyCheck covers the moments after the start, in which a caller with a certificate would count as anonymous.
func frontProxyCheck(authority dynamiccertificates.CAContentProvider) healthz.HealthChecker {
	return healthz.NamedCheck("front-proxy", func(*http.Request) error {
		if len(authority.CurrentCABundleContent()) == 0 {
			return errors.New("the CA of kube-apiserver's --requestheader-client-ca-file has not been read")
		}
		return nil
	})
}

// puttingOffUntil asks such callers to come again, since they would take a 403 for final. A Service goes on sending
// to a container that has crashed and restarted, until its probe has failed.
func puttingOffUntil(ready healthz.HealthChecker, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := ready.Check(r)
		if err == nil || !strings.HasPrefix(r.URL.Path, "/apis/") || r.Header.Get("Authorization") != "" {
			next.ServeHTTP(w, r)
			return
		}
		// The handshake of this connection may not have asked for the caller's certificate.
		w.Header().Set("Connection", "close")
		w.Header().Set("Retry-After", "1")
		status := responsewriters.ErrorToAPIStatus(apierrors.NewTooManyRequests("berth is starting: "+err.Error(), 1))
		responsewriters.WriteRawJSON(http.StatusTooManyRequests, status, w)
	})
}
