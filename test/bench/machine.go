package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/version"

	"berth.dev/berth/test/internal/harness"
)

// The figures in this file come from Linux's /proc. Elsewhere they are zero, and are left out.

func describeRun(t harness.T, scale float64) string {
	kubernetes, err := exec.Command(harness.Program(t, "kube-apiserver"), "--version").Output()
	harness.Must(t, err)
	machine := strings.TrimSpace(fmt.Sprintf("%s/%s %s", runtime.GOOS, runtime.GOARCH,
		procField("/proc/cpuinfo", "model name")))
	return fmt.Sprintf("%d cores (%s), shared by the client and every server. %s, etcd %s with fsync on, %s. "+
		"Requests are JSON. Scale %g.",
		runtime.NumCPU(), machine, strings.TrimSpace(string(kubernetes)), version.Version, runtime.Version(), scale)
}

// procField returns the value on the first line of the form "name: value".
func procField(file, name string) string {
	content, _ := os.ReadFile(file)
	for line := range strings.Lines(string(content)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// The measures of a process's memory.
const (
	peakResident = "VmHWM"
	anonymous    = "RssAnon"
)

func memoryMiB(p *harness.Process, measure string) int {
	kib, _ := strconv.Atoi(strings.TrimSuffix(procField(fmt.Sprintf("/proc/%d/status", p.PID()), measure), " kB"))
	return kib / 1024
}

// cpuTime returns the user and system time that processes have used.
func cpuTime(processes []*harness.Process) time.Duration {
	const tick, userField, systemField = 10 * time.Millisecond, 13, 14
	var total time.Duration
	for _, p := range processes {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
		if fields := strings.Fields(string(stat)); len(fields) > systemField {
			user, _ := strconv.Atoi(fields[userField])
			system, _ := strconv.Atoi(fields[systemField])
			total += time.Duration(user+system) * tick
		}
	}
	return total
}
