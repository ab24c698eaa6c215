package cluster_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"berth.dev/berth/test/internal/harness"
)

func digestOf(t *testing.T, archive string) string {
	return must(must(tarball.ImageFromPath(archive, nil))(t).Digest())(t).String()
}

func TestImage(t *testing.T) {
	t.Parallel()
	image := harness.TheImage(t)
	expect(t, "the archive", digestOf(t, image.Archive), image.Digest.String())
	expect(t, "the user", image.Config.User, "65532:65532")
	for _, file := range image.Files {
		// The sandbox maps the owner to the pod's user, so it would not show a file that others cannot read.
		if file.Uid != 0 || file.ModTime.Unix() != 0 || file.Mode&0o7 != file.Mode>>6&0o5 {
			t.Errorf("%s has the owner %d, the time %v and the mode %o", file.Name, file.Uid, file.ModTime, file.Mode)
		}
	}
	version := func(program string) string { return string(must(exec.Command(program, "version").Output())(t)) }
	expect(t, "the version", version(filepath.Join(image.Root, "usr/local/bin/berth")),
		version(harness.Build(t, "./cmd/berth")))
	gangs := must(exec.Command(filepath.Join(image.Root, "usr/local/bin/berth-gang-scheduler"), "--version").Output())(t)
	expect(t, "the gang scheduler's version", string(gangs),
		strings.Replace(version(harness.Build(t, "./cmd/berth")), "berth", "berth-gang-scheduler", 1))
	refusal, _ := exec.Command(harness.Build(t, "./hack/image"), "-push", "berth:dev").CombinedOutput()
	contains(t, string(refusal), "names no registry")

	if harness.ReleaseImage {
		elsewhere := t.TempDir()
		const script = `git clone -q . "$0" && git ls-files -zco --exclude-standard | xargs -0 cp --parents -t "$0" && ` +
			`make -C "$0" image`
		again := exec.Command("sh", "-c", script, elsewhere)
		again.Dir = harness.Path(t, ".")
		if out, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		expect(t, "the image of a copy", digestOf(t, filepath.Join(elsewhere, "bin/berth-image.tar")), image.Digest.String())
	}
}
