package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
)

// accessFiles are those of a data directory that users' kubeconfigs depend on. The administrator's token is not among
// them.
var accessFiles = []string{servingFile, "users/[^.]*"}

// ReadAccess returns those files, for a backup.
func ReadAccess(dataDir string) (map[string][]byte, error) {
	dir, files := os.DirFS(dataDir), map[string][]byte{}
	for _, pattern := range accessFiles {
		names, _ := fs.Glob(dir, pattern) // Only a bad pattern fails.
		for _, name := range names {
			content, err := fs.ReadFile(dir, name)
			if err != nil {
				return nil, err
			}
			files[name] = content
		}
	}
	return files, nil
}

// RestoreAccess puts them back, unless the directory has had users of its own: one who was removed must not come back.
func RestoreAccess(dataDir string, files map[string][]byte) error {
	if fileutil.Exist(filepath.Join(dataDir, "users")) {
		return nil
	}
	for name, content := range files {
		if !slices.ContainsFunc(accessFiles, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		}) {
			return fmt.Errorf("the backup has the unknown file %q", name)
		}
		file := filepath.Join(dataDir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), writePrivate(file, content)); err != nil {
			return err
		}
	}
	return nil
}
