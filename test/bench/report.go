package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// subject says whose objects a measurement wrote.
type subject string

const (
	ofEtcd        subject = "etcd"
	ofCore        subject = "kube-apiserver"
	ofBerth       subject = "berth, its own objects"
	ofClusterPods subject = "berth, cluster pods"
)

type measurement struct {
	id, title        string
	subject          subject
	clients, objects int
	// rate is in objects a second, and cpu is per object. The percentiles are of whole requests.
	rate          float64
	p50, p99, cpu time.Duration
}

func (m *measurement) row() string {
	cpu := ""
	if m.cpu > 0 {
		cpu = thousands(int(m.cpu.Microseconds())) + " µs"
	}
	return fmt.Sprintf("| %s | %s | %d | %s | %s | %.2f ms | %.2f ms | %s |", m.title, m.subject, m.clients,
		thousands(m.objects), thousands(int(m.rate)), 1000*m.p50.Seconds(), 1000*m.p99.Seconds(), cpu)
}

type report struct {
	measurements []*measurement
	verdicts     []string
}

func (r *report) add(what, result, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "**missed**"
	}
	r.verdicts = append(r.verdicts, fmt.Sprintf("| %s | %s | %s | %s |", what, result, target, verdict))
}

// note adds a comparison that has no target.
func (r *report) note(what, result string) {
	r.verdicts = append(r.verdicts, fmt.Sprintf("| %s | %s | | |", what, result))
}

func (r *report) atLeast(what string, ratio, target float64) {
	r.add(what, times(ratio), fmt.Sprintf("at least %gx", target), ratio >= target)
}

func (r *report) atMost(what string, ratio, target float64) {
	r.add(what, times(ratio), fmt.Sprintf("at most %gx", target), ratio <= target)
}

func (r *report) below(what string, ratio, target float64) {
	r.add(what, times(ratio), fmt.Sprintf("below %gx", target), ratio < target)
}

func (r *report) memoryAtMost(what string, mib, target int) {
	if mib > 0 {
		r.add(what, mebibytes(mib), "at most "+mebibytes(target), mib <= target)
	}
}

func (r *report) markdown() string {
	lines := []string{
		"| Work | Server | Clients | Objects | A second | Request p50 | Request p99 | Server CPU per object |",
		"|---|---|--:|--:|--:|--:|--:|--:|",
	}
	for _, m := range r.measurements {
		lines = append(lines, m.row())
	}
	if len(r.verdicts) > 0 {
		lines = append(append(lines, "", "| Comparison | Result | Target | |", "|---|--:|---|---|"), r.verdicts...)
	}
	return strings.Join(lines, "\n") + "\n"
}

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

func mebibytes(n int) string { return thousands(n) + " MiB" }

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
