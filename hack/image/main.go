// Command image builds the container image of berth, its gang scheduler and etcd, with no container engine. The same
// commit and the same Go toolchain give the same bytes. Run it at the root of the repository.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

var (
	arch   = flag.String("arch", "amd64", "amd64 or arm64")
	output = flag.String("output", "bin/berth-image.tar", `the archive to write, for "docker load" and its like`)
	push   = flag.String("push", "", "also push to this name, with the credentials of docker or podman")
	quick  = flag.Bool("quick", false, "link what go build has compiled already; for tests, and not reproducible")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("image: ", err)
	}
}

func run() error {
	if *arch != "amd64" && *arch != "arm64" {
		return fmt.Errorf("ARCH is %q, but must be amd64 or arm64", *arch)
	}
	tag, err := name.NewTag("berth:dev")
	if *push != "" {
		// Left to itself, the library would send a bare name to a public registry.
		if tag, err = name.NewTag(*push, name.WithDefaultRegistry("")); err == nil && tag.RegistryStr() == "" {
			err = errors.New("it names no registry")
		}
	}
	if err != nil {
		return fmt.Errorf("PUSH is %q, but must be REGISTRY/NAME:TAG: %w", *push, err)
	}
	scratch, err := os.MkdirTemp("", "berth-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	image, err := assemble(scratch)
	if err != nil {
		return err
	}
	digest, err := image.Digest()
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(*output), 0o755)); err != nil {
		return err
	}
	if err := tarball.WriteToFile(*output, tag, image); err != nil {
		return err
	}
	fmt.Printf("wrote %s, %s\n", *output, digest)
	if *push == "" {
		return nil
	}
	if err := remote.Write(tag, image, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	fmt.Printf("pushed %s@%s\n", tag, digest)
	return nil
}
