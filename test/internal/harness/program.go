package harness

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
)

// Path returns the absolute path of a file in the repository, given its path from the root.
func Path(t T, relative string) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, relative)
		}
	}
	t.Fatalf("the working directory is not inside berth's repository")
	return ""
}

// StandIn is the environment variable that names a program to be tested in the place of this checkout's berth.
const StandIn = "BERTH_TEST_PROGRAM"

// Build builds a main package, such as "./cmd/berth", into bin/ and returns the program's path.
// Go does not link a program that is up to date, so test packages and make share the work.
func Build(t T, pkg string) string {
	t.Helper()
	program, flag := Path(t, filepath.Join("bin", path.Base(pkg))), "-race=false"
	if pkg == "./cmd/berth" {
		if other := os.Getenv(StandIn); other != "" {
			return other
		}
		program, flag = Path(t, filepath.Join(serverDir, "berth")), raceFlag
	}
	return provide(t, program, func() string {
		// go test reuses a result until a directory that the test has read changes.
		for _, dir := range []string{pkg, "internal", "pkg"} {
			Must(t, filepath.WalkDir(Path(t, dir), func(string, fs.DirEntry, error) error { return nil }))
		}
		output(t, "go", "build", flag, "-ldflags", LinkerFlags(t), "-o", program, pkg)
		return program
	})
}

// LinkerFlags give a program the version that make gives it.
func LinkerFlags(t T) string {
	t.Helper()
	return output(t, Path(t, "hack/ldflags.sh"))
}

// Program returns the path of etcd, or of a program that
// hack/tool.sh knows, in the version that berth is tested with. It builds or fetches the
// program if it is not at hand.
func Program(t T, name string) string {
	t.Helper()
	if name == "etcd" {
		return provide(t, Path(t, name), func() string { return output(t, "go", "tool", "-n", "go.etcd.io/etcd/server/v3") })
	}
	return provide(t, name, func() string { return output(t, Path(t, "hack/tool.sh"), name) })
}

var provided sync.Map

// provide calls obtain once per process for each key, and in one process at a time.
func provide(t T, key string, obtain func() string) string {
	t.Helper()
	unlock, err := lock(t, fmt.Sprintf("%x", sha256.Sum256([]byte(key))), 0)
	Must(t, err)
	defer unlock()
	known, _ := provided.Load(key)
	if program, ok := known.(string); ok {
		return program
	}
	program := obtain()
	provided.Store(key, program)
	return program
}

func output(t T, name string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = Path(t, "."), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// WriteFile writes a file that lasts until t ends, and returns its path.
func WriteFile(t T, name string, content []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(file, content, 0o600))
	return file
}

// LastRelease is the last commit with storage format 2.
const LastRelease = "ecb75229008c74a62a74556e87e9de31f565c63a"

// SourceAt returns a directory with the files of an earlier commit, which the checkout must have.
func SourceAt(t T, commit string) string {
	t.Helper()
	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	output(t, "git", "archive", "--output", archive, commit)
	output(t, "tar", "-xf", archive, "-C", source)
	return source
}

// BuildAt returns the berth of an earlier commit.
func BuildAt(t T, commit string) string {
	t.Helper()
	program := Path(t, filepath.Join("bin", "berth-"+commit))
	return provide(t, program, func() string {
		if _, err := os.Stat(program); err != nil {
			output(t, "go", "build", "-C", SourceAt(t, commit), "-buildvcs=false", "-ldflags=-w", "-o", program, "./cmd/berth")
		}
		return program
	})
}

// BuildEdited returns a berth, of this name, in which files have other contents. Their paths are from the root.
func BuildEdited(t T, name string, contents map[string]string) string {
	t.Helper()
	program := Path(t, filepath.Join(serverDir, name))
	return provide(t, program, func() string {
		replacements := map[string]string{}
		for file, content := range contents {
			replacements[Path(t, file)] = WriteFile(t, path.Base(file), []byte(content))
		}
		return buildOverlaid(t, program, replacements)
	})
}

func buildOverlaid(t T, program string, replacements map[string]string) string {
	t.Helper()
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replacements})
	Must(t, err)
	output(t, "go", "build", raceFlag, "-overlay", WriteFile(t, "overlay.json", overlay), "-ldflags=-w", "-o", program,
		"./cmd/berth")
	return program
}

// Go runs the go command at the root of the repository, and returns what it prints.
func Go(t T, args ...string) string {
	t.Helper()
	return output(t, "go", args...)
}
