package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// assemble gives etcd a layer of its own, which stays the same from one release of berth to the next.
func assemble(scratch string) (v1.Image, error) {
	version, err := exec.Command("hack/ldflags.sh").Output()
	if err != nil {
		return nil, fmt.Errorf("hack/ldflags.sh: %w", err)
	}
	etcd, berth := filepath.Join(scratch, "etcd"), filepath.Join(scratch, "berth")
	gangs := filepath.Join(scratch, "berth-gang-scheduler")
	if err := compile(etcd, ".", "go.etcd.io/etcd/server/v3", ""); err != nil {
		return nil, err
	}
	if err := compile(berth, ".", "./cmd/berth", strings.TrimSpace(string(version))); err != nil {
		return nil, err
	}
	err = compile(gangs, "gang-scheduler", "./cmd/berth-gang-scheduler", strings.TrimSpace(string(version)))
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: *arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: "65532:65532", Env: []string{"PATH=/usr/local/bin"}, Entrypoint: []string{"berth"},
			Labels: map[string]string{"org.opencontainers.image.licenses": "Apache-2.0"},
		},
	})
	if err != nil {
		return nil, err
	}
	for _, entries := range [][]entry{
		{{"usr/", "", 0o755}, {"usr/local/", "", 0o755}, {"usr/local/bin/", "", 0o755}, {"usr/local/bin/etcd", etcd, 0o755}},
		{{"LICENSE", "LICENSE", 0o644}, {"usr/local/bin/berth", berth, 0o755}},
		{{"usr/local/bin/berth-gang-scheduler", gangs, 0o755}},
	} {
		layer, err := layerOf(entries)
		if err != nil {
			return nil, err
		}
		if image, err = mutate.AppendLayers(image, layer); err != nil {
			return nil, err
		}
	}
	return image, nil
}

// compile makes a static program, because the image has no C library.
func compile(program, module, pkg, ldflags string) error {
	cmd := exec.Command("go", "build", "-C", module, "-buildvcs=false", "-o", program)
	cmd.Stderr, ldflags = os.Stderr, "-s -w "+ldflags
	switch {
	case !*quick:
		cmd.Args = append(cmd.Args, "-trimpath")
		cmd.Env = append(os.Environ(),
			"CGO_ENABLED=0", "GOOS=linux", "GOARCH="+*arch, "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly")
	case usesCgo():
		ldflags += " -linkmode=external -extldflags=-static"
	}
	cmd.Args = append(cmd.Args, "-ldflags", ldflags, pkg)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("building %s: %w", pkg, err)
	}
	return nil
}

func usesCgo() bool {
	enabled, _ := exec.Command("go", "env", "CGO_ENABLED").Output() // The build reports a go that fails.
	return bytes.HasPrefix(enabled, []byte("1"))
}

// entry is a directory if it has no source. It belongs to root, and has no time.
type entry struct {
	name, source string
	mode         int64
}

func layerOf(entries []entry) (v1.Layer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, e := range entries {
		if err := e.write(writer); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(archive.Bytes())), nil
	}, tarball.WithCompressedCaching)
}

func (e entry) write(writer *tar.Writer) error {
	if e.source == "" {
		return writer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: e.name, Mode: e.mode})
	}
	content, err := os.ReadFile(e.source)
	if err := errors.Join(err,
		writer.WriteHeader(&tar.Header{Name: e.name, Mode: e.mode, Size: int64(len(content))})); err != nil {
		return err
	}
	_, err = writer.Write(content)
	return err
}
