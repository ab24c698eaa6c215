package server

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/apiserver/pkg/server/healthz"
)

func TestACallerWhoCannotYetBeKnownIsPutOff(t *testing.T) {
	const hosts = "/apis/berth.dev/v1alpha1/hosts"
	for _, c := range []struct {
		path, authorization string
		problem             error
		want                int
	}{
		{hosts, "", errors.New("not read"), http.StatusTooManyRequests},
		{hosts, "Bearer token", errors.New("not read"), http.StatusOK},
		{"/livez", "", errors.New("not read"), http.StatusOK},
		{hosts, "", nil, http.StatusOK},
	} {
		request, reply := httptest.NewRequest(http.MethodGet, c.path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", c.authorization)
		puttingOffUntil(healthz.NamedCheck("check", func(*http.Request) error { return c.problem }),
			http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(reply, request)
		if reply.Code != c.want {
			t.Errorf("%+v got %d", c, reply.Code)
		}
	}
}
