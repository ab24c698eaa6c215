// Bench measures berth beside a real kube-apiserver and bare etcd, in one run, and prints the figures
// and how they compare with berth's targets as Markdown. It fails if a server stored a wrong result,
// but not for a missed target.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"berth.dev/berth/test/internal/harness"
)

const (
	manyClients = 64
	setSize     = 64
	// setClients keeps about a thousand bindings in flight.
	setClients = 16
)

// scenario starts servers and enters loads. They are measured later, in turns with the others of its heat.
type scenario struct {
	name  string
	enter func(*bench, harness.T)
}

// heats are the scenarios whose servers are up together, because their figures are compared.
var heats = [][]scenario{
	{{"etcd", (*bench).bareEtcd}},
	{
		{"single", (*bench).singleBindings},
		{"latency", (*bench).oneClient},
		{"sets", (*bench).bindingSets},
		{"claims", (*bench).claims},
		{"members", (*bench).manyMembers},
		{"replicas", (*bench).threeReplicas},
		{"delivery", (*bench).delivery},
	},
	{{"waiting", (*bench).manyWaiting}},
	{{"queue", (*bench).longQueue}},
	{{"selectors", crowdOf("unlike selectors", "", selectingJob)}},
	{{"limit", crowdOf("maxPerNamespace", `,"maxPerNamespace":100000`, selectingJob)}},
	{{"claimsets", crowdOf("sets", "", setJob)}},
	{{"history", (*bench).history}},
	{{"watchers", (*bench).manyWatchers}},
	{{"hosts", (*bench).watchedHosts}},
	{{"encodings", (*bench).encodings}},
	{{"rbac", (*bench).ordinaryUser}, {"guard", (*bench).guard}},
	{{"overhead", (*bench).overhead}},
	{{"outage", (*bench).outage}},
	{{"jobs", (*bench).manyJobs}},
	{{"gang", (*bench).largeGang}},
	{{"large", (*bench).manyPods}, {"million", (*bench).millionPods}},
	{{"churn", (*bench).churn}},
	{{"real", (*bench).realPods}},
}

// onRequest are the scenarios that take minutes at any scale, or much longer than the rest, and run only when they are
// named.
var onRequest = []string{"outage", "million", "churn", "real"}

// bench is one run.
type bench struct {
	scale       float64
	profileDir  string
	profileTime time.Duration
	report

	// entered and afterwards belong to the heat that is being run.
	entered    []*entrant
	afterwards []func()
	filled     map[string]*filled
}

func main() {
	b := &bench{filled: map[string]*filled{}}
	var names []string
	for _, s := range slices.Concat(heats...) {
		names = append(names, s.name)
	}
	usual := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(onRequest, name) })
	chosen := flag.String("scenarios", strings.Join(usual, ","),
		"the scenarios to run, separated by commas; there are also "+strings.Join(onRequest, ", "))
	svg := flag.String("svg", "", "write a chart of the rates to this `file`")
	flag.Float64Var(&b.scale, "scale", 1, "multiply every count of objects by this; the targets are set for 1")
	flag.StringVar(&b.profileDir, "profile", "",
		"save berth's CPU and heap profile of each measurement in this `directory`; profiling slows it")
	flag.DurationVar(&b.profileTime, "profile-time", 3*time.Second, "how much of each measurement a CPU profile covers")
	flag.Parse()
	wanted := strings.Split(*chosen, ",")
	if err := b.validate(wanted, names); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	os.Exit(harness.Run(func(t harness.T) int {
		for _, heat := range heats {
			b.run(slices.DeleteFunc(heat, func(s scenario) bool { return !slices.Contains(wanted, s.name) }))
		}
		fmt.Printf("%s\n\n%s", describeRun(t, b.scale), b.markdown())
		if *svg != "" {
			harness.Must(t, os.WriteFile(*svg, []byte(chart(b.measurements)), 0o644))
		}
		return 0
	}))
}

func (b *bench) validate(wanted, known []string) error {
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return fmt.Errorf("-scenarios: %q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case !(b.scale > 0 && b.scale <= 10):
		return errors.New("-scale must be above 0 and at most 10")
	case b.profileTime < time.Second:
		return errors.New("-profile-time must be at least 1s")
	case b.profileDir != "":
		return os.MkdirAll(b.profileDir, 0o755)
	}
	return nil
}

// count scales a number of objects, leaving enough for every client to have work.
func (b *bench) count(full int) int { return max(2*manyClients, int(float64(full)*b.scale)) }

func (b *bench) hosts(full int) int { return max(4, int(float64(full)*b.scale)) }
