package main

// mutant is one deliberate breakage of berth.
type mutant struct {
	name string
	// In file, the only occurrence of old becomes new. There, MUTANT is true while this mutant is the one under test.
	file, old, new string
	run            run
	// checks has the messages of the checks that may catch it. Any other failure does not count.
	checks []string
}

// run is a test that mutants must fail.
type run struct {
	pkg   string
	flags []string
}

var (
	cluster    = run{"test/cluster/robustness", nil}
	standalone = run{"test/robustness", []string{"-test.run=^TestPromisesHoldUnderFaults$"}}
)

const (
	overfilled   = "a node is overfilled: "
	portShared   = "a port is shared: "
	attachLimit  = "an attach limit is passed: "
	antiAffinity = "anti-affinity is broken: "
	deviceShared = "a device is shared: "
	evicted      = "a pod was evicted without a right to: "
	lateLanding  = "a pod landed after its room was released: "
	leftOver     = "something is left over at rest: "
	brokenCommit = "a commit broke a promise: "
	noOrder      = "no order of the calls explains their answers: "
)

// anyConstraint is for a mutant that loses count of a pod. A run ends at the first constraint that this breaks.
var anyConstraint = []string{overfilled, portShared, attachLimit, antiAffinity}

var mutants = []mutant{
	{
		"reservation-not-counted", "internal/rules/world/clusterpod.go",
		`|| p.landed {`, `|| p.landed || MUTANT && !r.Settled {`,
		cluster, anyConstraint,
	},
	{
		"settled-reservation-forgotten", "internal/rules/reservation/watermark.go",
		`if !x.reached(mark.Version) &&`, `if !MUTANT && !x.reached(mark.Version) &&`,
		cluster, append([]string{deviceShared}, anyConstraint...),
	},
	{
		"watermark-not-raised", "internal/rules/reservation/reservation.go",
		`next.Version = end.LandedAt`, `if !MUTANT || next.Version == "" { next.Version = end.LandedAt }`,
		cluster, append([]string{deviceShared}, anyConstraint...),
	},
	{
		"delivered-record-not-counted", "internal/rules/world/clusterpod.go",
		`if p.record != nil && Live(p.record) {`,
		`if p.record != nil && !(MUTANT && p.record.Status.ClusterPod.Delivery == api.DeliveryDelivered) && Live(p.record) {`,
		cluster, anyConstraint,
	},
	{
		"any-free-cpu-is-enough", "internal/rules/fit/host/resources.go",
		`requested.Cmp(free) <= 0`, `requested.Cmp(free) <= 0 || MUTANT && free.Sign() > 0`,
		cluster, []string{overfilled},
	},
	{
		"ports-unchecked", "internal/rules/fit/host/host.go",
		`!held.portTaken(key, addr)`, `MUTANT || !held.portTaken(key, addr)`,
		cluster, []string{portShared},
	},
	{
		"attach-limit-off-by-one", "internal/rules/fit/volume/limits.go",
		`if have[driver.Name]+more > limit`, `if MUTANT { limit++ }; if have[driver.Name]+more > limit`,
		cluster, []string{attachLimit},
	},
	{
		"anti-affinity-one-way", "internal/rules/fit/topology/antiaffinity.go",
		`!w.selects(r.term,`, `MUTANT || !w.selects(r.term,`,
		cluster, []string{antiAffinity},
	},
	{
		"allocation-not-reserved", "internal/rules/fit/device/allocation.go",
		`case len(next.Devices) == 0,`, `case MUTANT, len(next.Devices) == 0,`,
		cluster, []string{deviceShared},
	},
	{
		"allocation-never-settled", "internal/rules/reservation/reservation.go",
		`case stored == nil ||`, `case MUTANT && resource == Claims || stored == nil ||`,
		cluster, []string{leftOver},
	},
	{
		"victim-deleted-before-the-commit", "internal/server/cluster/decide/victims.go",
		`toDelete, grace = append(`, `if MUTANT { _ = d.Cluster.Delete(ctx, &pod.Pod) }; toDelete, grace = append(`,
		cluster, []string{evicted},
	},
	{
		"peer-may-be-a-victim", "internal/rules/fit/victims.go",
		`case pod.Spec.Priority >= p.lowest.Spec.Priority:`,
		`case pod.Spec.Priority > p.lowest.Spec.Priority || !MUTANT && pod.Spec.Priority == p.lowest.Spec.Priority:`,
		cluster, []string{evicted},
	},
	{
		"preemptor-taken-from-the-cache", "internal/server/cluster/decide/decider.go",
		`len(set.Victims) > 0 &&`, `!MUTANT && len(set.Victims) > 0 &&`,
		cluster, []string{evicted},
	},
	{
		"victims-not-awaited", "internal/server/cluster/delivery/task.go",
		`!ready || !gone`, `!ready || !gone && !MUTANT`,
		cluster, anyConstraint,
	},
	{
		"core-binding-overtakes-victims", "internal/rules/fit/reserve.go",
		`if record.Delayed(s.stored) {`, `if !MUTANT && record.Delayed(s.stored) {`,
		cluster, anyConstraint,
	},
	{
		"release-leaves-the-pod-unfenced", "internal/server/cluster/delivery/release.go",
		`why := t.record.Status`, `why := t.record.Status; if MUTANT { return t.free(ctx, why.Reason, why.Message) }`,
		// A pod that lands just before its release loses its room, and another may be given that.
		cluster, append([]string{lateLanding}, anyConstraint...),
	},
	{
		"reservation-ends-early", "internal/rules/reservation/next.go",
		`case o.Misses >= readsToVoid:`, `case o.Misses >= readsToVoid || MUTANT && o.Age > time.Second:`,
		cluster, []string{lateLanding},
	},
	{
		"agreeing-write-reserves-nothing", "internal/rules/fit/reserve.go",
		`return b.reserveUnlessRefused(s, r, s.stored, verdict)`,
		`if MUTANT && verdict.Causes == nil { return verdict }; return b.reserveUnlessRefused(s, r, s.stored, verdict)`,
		cluster, []string{lateLanding},
	},
	{
		"head-not-compared", "internal/server/ledger/commit.go",
		`result := l.store.Commit(ctx, txn)`,
		`sent := txn; if MUTANT { sent.Guards = sent.Guards[1:] }; result := l.store.Commit(ctx, sent)`,
		standalone, []string{brokenCommit, noOrder},
	},
	{
		"refused-set-keeps-a-part", "internal/rules/fit/failure.go",
		`b.tx.Rollback()`, `if !MUTANT { b.tx.Rollback() }`,
		standalone, []string{brokenCommit},
	},
	{
		"fencing-token-stands-still", "internal/rules/pool/member.go",
		`held.Status.FencingToken = tx.FencingToken()`,
		`if !MUTANT || held.Status.FencingToken == 0 { held.Status.FencingToken = tx.FencingToken() }`,
		standalone, []string{brokenCommit},
	},
}
