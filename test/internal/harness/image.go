package harness

import (
	"archive/tar"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Image is berth's container image, as pulled from a registry and unpacked.
type Image struct {
	Root   string
	Config v1.Config
	Digest v1.Hash
	// Archive is the file that was written besides.
	Archive string
	Files   []*tar.Header
}

// ReleaseImage is true if the image is compiled as "make image" does, which takes minutes from cold. Otherwise it is
// linked from the packages that the tests have compiled.
var ReleaseImage = os.Getenv("BERTH_RELEASE_IMAGE") != ""

var theImage struct {
	sync.Mutex
	*Image
}

// TheImage builds the image once per process, and passes it through a registry on loopback into bin/test-image.
func TheImage(t T) *Image {
	t.Helper()
	theImage.Lock()
	defer theImage.Unlock()
	if theImage.Image == nil {
		theImage.Image = pushAndPull(t)
	}
	return theImage.Image
}

func pushAndPull(t T) *Image {
	t.Helper()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/berth:test")
	Must(t, err)
	image := &Image{Root: Path(t, "bin/test-image/root"), Archive: Path(t, "bin/test-image/image.tar")}
	Must(t, os.RemoveAll(image.Root))
	args := []string{"-output", image.Archive, "-push", tag.String()}
	if !ReleaseImage {
		args = append(args, "-quick")
	}
	// These make go test notice a change to any source.
	Build(t, "./cmd/berth")
	BuildGangScheduler(t)
	output(t, Build(t, "./hack/image"), args...)

	pulled, err := remote.Image(tag)
	Must(t, err)
	config, err := pulled.ConfigFile()
	Must(t, err)
	image.Config = config.Config
	image.Digest, err = pulled.Digest()
	Must(t, err)
	files := mutate.Extract(pulled)
	defer files.Close()
	for archive := tar.NewReader(files); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return image
		}
		Must(t, err)
		image.Files = append(image.Files, header)
		if path := filepath.Join(image.Root, header.Name); header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(archive)
			Must(t, errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)))
			Must(t, os.WriteFile(path, content, header.FileInfo().Mode()))
		}
	}
}
