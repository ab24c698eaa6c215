// Command mutants tests the robustness runs. It breaks berth on purpose, in one way at a time, and demands that a run
// fails with the check that is meant to notice. Run it from the root of the repository.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// standIn is the environment variable by which the harness takes another berth.
const standIn = "BERTH_TEST_PROGRAM"

var (
	only  = flag.String("run", "", "try only the mutants whose names match this regular expression")
	seeds = flag.Int("seeds", 3, "how many seeds a mutant may outlive, since a race may not happen in one short run")
)

func main() {
	flag.Parse()
	if err := tryAll(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func tryAll() error {
	pattern, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	wanted := slices.DeleteFunc(slices.Clone(mutants), func(m mutant) bool { return !pattern.MatchString(m.name) })
	if len(wanted) == 0 {
		return fmt.Errorf("-run: no mutant matches %q", *only)
	}
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	b := bench{root: root, dir: filepath.Join(root, "bin", "mutants")}
	if err := b.build(wanted); err != nil {
		return err
	}
	var missed []error
	for _, m := range wanted {
		started := time.Now()
		result, err := b.try(m)
		if err != nil {
			result, missed = "MISSED", append(missed, fmt.Errorf("%s: %w", m.name, err))
		}
		fmt.Printf("%-34s %4.0fs  %s\n", m.name, time.Since(started).Seconds(), result)
	}
	fmt.Printf("%d of %d mutants were caught.\n", len(wanted)-len(missed), len(wanted))
	return errors.Join(missed...)
}

// bench has the programs and the logs in dir.
type bench struct{ root, dir string }

func (b bench) berth() string { return filepath.Join(b.dir, "berth") }

func (b bench) program(r run) string {
	return filepath.Join(b.dir, strings.ReplaceAll(r.pkg, "/", "-")+".test")
}

func (b bench) build(wanted []mutant) error {
	sources, err := mutate(b.root, mutants)
	if err = errors.Join(err, os.MkdirAll(b.dir, 0o700)); err != nil {
		return err
	}
	overlay, err := writeOverlay(b.dir, sources)
	if err != nil {
		return err
	}
	builds := map[string][]string{b.berth(): {"build", "-buildvcs=false", "-overlay", overlay, "./cmd/berth"}}
	for _, m := range wanted {
		builds[b.program(m.run)] = []string{"test", "-c", "./" + m.run.pkg}
	}
	for program, args := range builds {
		cmd := exec.Command("go", slices.Insert(args, 1, "-ldflags=-s", "-o", program)...)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", cmd, err, output)
		}
	}
	return nil
}

// try says how a mutant was caught, or returns an error.
func (b bench) try(m mutant) (string, error) {
	log, outcome := filepath.Join(b.dir, m.name+".log"), "passed"
	for seed := 1; seed <= *seeds; seed++ {
		cmd := exec.Command(b.program(m.run), append([]string{"-test.v", fmt.Sprint("-seed=", seed)}, m.run.flags...)...)
		cmd.Dir = filepath.Join(b.root, m.run.pkg)
		cmd.Env = append(os.Environ(), standIn+"="+b.berth(), chosen+"="+m.name)
		output, failure := cmd.CombinedOutput()
		if err := os.WriteFile(log, output, 0o600); err != nil {
			return "", err
		}
		if failure == nil {
			continue
		}
		if check := firstCheck(string(output), m.checks); check != "" {
			return fmt.Sprintf("%s, seed %d: %s", m.run.pkg, seed, check), nil
		}
		outcome = "failed, but not by a check that is meant to catch it"
		break
	}
	return "", fmt.Errorf("%s %s: see %s", m.run.pkg, outcome, log)
}

func firstCheck(output string, checks []string) string {
	for _, check := range checks {
		if strings.Contains(output, check) {
			return strings.TrimSuffix(check, ": ")
		}
	}
	return ""
}
