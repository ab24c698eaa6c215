// Package version says which build of berth this is.
package version

import (
	"cmp"
	"net/http"
	"runtime/debug"
	"strings"
)

// The minor versions of Kubernetes 1 that berth is tested with.
const (
	OldestKubernetes = 33
	NewestKubernetes = 37
)

// The linker sets these; see hack/ldflags.sh.
var version, commit string

// Build names a build. Commit is empty if there was no repository to ask.
type Build struct{ Version, Commit string }

// Own is this program's build, as the linker was told or else as the Go toolchain recorded it.
func Own() Build {
	own := Build{version, commit}
	if info, ok := debug.ReadBuildInfo(); ok {
		if strings.HasPrefix(info.Main.Version, "v") {
			own.Version = cmp.Or(own.Version, info.Main.Version)
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				own.Commit = cmp.Or(own.Commit, setting.Value)
			}
		}
	}
	own.Version = cmp.Or(own.Version, "v0.0.0-devel")
	return own
}

func (b Build) String() string {
	if b.Commit == "" {
		return b.Version
	}
	return b.Version + ", commit " + b.Commit
}

// In a cluster /version is kube-apiserver's, so a server names its build in the headers of its discovery document.
const (
	versionHeader = "Berth-Version"
	commitHeader  = "Berth-Commit"
)

// Write puts the build in a response's headers.
func (b Build) Write(header http.Header) {
	header.Set(versionHeader, b.Version)
	header.Set(commitHeader, b.Commit)
}

// Read undoes Write.
func Read(header http.Header) Build {
	return Build{header.Get(versionHeader), header.Get(commitHeader)}
}
