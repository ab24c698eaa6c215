package server

import (
	"fmt"
	"runtime/debug"
	"strings"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/component-base/compatibility"
)

// Version is berth's own version, as the Go toolchain recorded it.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version
	}
	return "v0.0.0-devel"
}

// reportedVersion makes /version a semantic version, which kubectl demands. Clients read it as the version
// of Kubernetes whose conventions the server follows, so berth's own goes in the build metadata.
type reportedVersion struct{ compatibility.EffectiveVersion }

func (v reportedVersion) Info() *version.Info {
	info := v.EffectiveVersion.Info()
	info.GitVersion = fmt.Sprintf("v%s.%s.0+berth-%s", info.Major, info.Minor, strings.ReplaceAll(Version(), "+", "-"))
	info.GitCommit, info.BuildDate = "", ""
	return info
}
