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
		"hold-not-counted", "internal/world/clusterpod.go",
		`add(hold.Host, Held)`, `if !MUTANT { add(hold.Host, Held) }`,
		cluster, anyConstraint,
	},
	{
		"delivered-record-not-counted", "internal/world/clusterpod.go",
		`if Live(p.record) &&`,
		`if !(MUTANT && p.record.Status.ClusterPod.Delivery == api.DeliveryDelivered) && Live(p.record) &&`,
		cluster, anyConstraint,
	},
	{
		"any-free-cpu-is-enough", "internal/fit/host/resources.go",
		`requested.Cmp(free) <= 0`, `requested.Cmp(free) <= 0 || MUTANT && free.Sign() > 0`,
		cluster, []string{overfilled},
	},
	{
		"ports-unchecked", "internal/fit/host/host.go",
		`!held.portTaken(key, addr)`, `MUTANT || !held.portTaken(key, addr)`,
		cluster, []string{portShared},
	},
	{
		"attach-limit-off-by-one", "internal/fit/volume/limits.go",
		`if have[driver.Name]+more > limit`, `if MUTANT { limit++ }; if have[driver.Name]+more > limit`,
		cluster, []string{attachLimit},
	},
	{
		"anti-affinity-one-way", "internal/fit/topology/antiaffinity.go",
		`!w.selects(r.term,`, `MUTANT || !w.selects(r.term,`,
		cluster, []string{antiAffinity},
	},
	{
		"allocation-not-stored", "internal/fit/device/allocation.go",
		`{ store(tx, w.Claim) }`, `{ if !MUTANT { store(tx, w.Claim) } }`,
		cluster, []string{deviceShared},
	},
	{
		"allocation-never-dropped", "internal/fit/device/allocation.go",
		`now != nil && now.UID == stored.UID`, `!MUTANT && now != nil && now.UID == stored.UID`,
		cluster, []string{leftOver},
	},
	{
		"victim-deleted-before-the-commit", "internal/cluster/binder/victims.go",
		`doomed, grace = append(`, `if MUTANT { _ = b.Cluster.Delete(ctx, &pod.Pod) }; doomed, grace = append(`,
		cluster, []string{evicted},
	},
	{
		"peer-may-be-a-victim", "internal/fit/victims.go",
		`case pod.Spec.Priority >= p.lowest.Spec.Priority:`,
		`case pod.Spec.Priority > p.lowest.Spec.Priority || !MUTANT && pod.Spec.Priority == p.lowest.Spec.Priority:`,
		cluster, []string{evicted},
	},
	{
		"preemptor-taken-from-the-cache", "internal/cluster/binder/binder.go",
		`len(set.Victims) > 0 &&`, `!MUTANT && len(set.Victims) > 0 &&`,
		cluster, []string{evicted},
	},
	{
		"victims-not-awaited", "internal/cluster/delivery/task.go",
		`!ready || !gone`, `!ready || !gone && !MUTANT`,
		cluster, anyConstraint,
	},
	{
		"core-binding-overtakes-victims", "internal/fit/hold.go",
		`.place(r.Host).causes; causes != nil`, `.place(r.Host).causes; causes != nil && !MUTANT`,
		cluster, anyConstraint,
	},
	{
		"release-leaves-the-pod-unfenced", "internal/cluster/delivery/release.go",
		`why := t.record.Status`, `why := t.record.Status; if MUTANT { return t.free(ctx, why.Reason, why.Message) }`,
		cluster, []string{lateLanding},
	},
	{
		"hold-ends-early", "internal/cluster/delivery/holds.go",
		`ends := now.Add(core.WriteTime)`, `ends := now.Add(core.WriteTime); if MUTANT { ends = now.Add(time.Second) }`,
		cluster, []string{lateLanding},
	},
	{
		"agreeing-write-takes-no-hold", "internal/fit/hold.go",
		`if verdict.Causes == nil || b.set.Guard.Audit {`, `if !MUTANT && (verdict.Causes == nil || b.set.Guard.Audit) {`,
		cluster, []string{lateLanding},
	},
	{
		"head-not-compared", "internal/ledger/commit.go",
		`result := l.store.Commit(ctx, txn)`,
		`sent := txn; if MUTANT { sent.Guards = sent.Guards[1:] }; result := l.store.Commit(ctx, sent)`,
		standalone, []string{brokenCommit, noOrder},
	},
	{
		"refused-set-keeps-a-part", "internal/fit/failure.go",
		`b.tx.Rollback()`, `if !MUTANT { b.tx.Rollback() }`,
		standalone, []string{brokenCommit},
	},
	{
		"fencing-token-stands-still", "internal/pool/member.go",
		`held.Status.FencingToken = tx.FencingToken()`,
		`if !MUTANT || held.Status.FencingToken == 0 { held.Status.FencingToken = tx.FencingToken() }`,
		standalone, []string{brokenCommit},
	},
}
