package server

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/component-base/compatibility"

	"berth.dev/berth/internal/version"
)

// reportedVersion makes /version a semantic version, which kubectl demands. Clients read it as a version of
// Kubernetes and warn if theirs is far from it, so it names the middle one of those that berth is tested with.
// berth's own goes in the build metadata.
type reportedVersion struct{ compatibility.EffectiveVersion }

func (v reportedVersion) Info() *apiversion.Info {
	info, own := v.EffectiveVersion.Info(), version.Own()
	info.Minor = strconv.Itoa((version.OldestKubernetes + version.NewestKubernetes) / 2)
	info.GitVersion = fmt.Sprintf("v%s.%s.0+berth-%s", info.Major, info.Minor, strings.ReplaceAll(own.Version, "+", "-"))
	info.GitCommit, info.BuildDate = own.Commit, ""
	info.EmulationMajor, info.EmulationMinor, info.MinCompatibilityMajor, info.MinCompatibilityMinor = "", "", "", ""
	return info
}

// describeSelf offers the build and /readyz under berth's API, which is all that an aggregator passes on.
func describeSelf(routes http.Handler) http.Handler {
	own, readyz := version.Own(), version.Path+"/readyz"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case version.Path:
			own.Write(w.Header())
		case readyz:
			r = r.Clone(r.Context())
			r.URL.Path = "/readyz"
		}
		routes.ServeHTTP(w, r)
	})
}
