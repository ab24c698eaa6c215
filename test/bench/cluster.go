package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"berth.dev/berth/test/internal/harness"
)

// aggregated is berth in a cluster, and a scheduler who has only what RBAC gives it.
type aggregated struct {
	admin, scheduler, overHTTP2, replica *client
	servers                              []*harness.Process
	adminConfig                          *rest.Config
}

func addScheduler(t harness.T, cluster *harness.Cluster) *harness.User {
	cluster.Admin.Kubectl(t, "create", "clusterrole", "binder", "--verb=create", "--resource=pods/binding")
	for _, role := range []string{"binder", "berth:scheduler"} {
		cluster.Admin.Kubectl(t, "create", "clusterrolebinding", "bench-"+role, "--clusterrole="+role, "--user=scheduler")
	}
	return cluster.User(t, "scheduler")
}

func startAggregated(t harness.T) aggregated {
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	replica := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
	admin, scheduler := cluster.Admin, addScheduler(t, cluster)
	harness.Eventually(t, "the scheduler's rights", func() error {
		return harness.Probe(scheduler.Config, berthAPI.hostsPath)
	})
	return aggregated{
		admin:       newClient(t, admin.Config),
		scheduler:   newClient(t, scheduler.Config),
		overHTTP2:   newHTTP2Client(t, scheduler.Config),
		replica:     newClient(t, replica.Config),
		servers:     []*harness.Process{replica.Process, cluster.APIServer},
		adminConfig: admin.Config,
	}
}

// ordinaryUser compares a user whose requests berth must have authorized with a member of
// system:masters, whose requests it need not.
func (b *bench) ordinaryUser(t harness.T) {
	a := startAggregated(t)
	f := newFleet(t, a.replica, berthAPI, b.hosts(500))
	through := func(id, who string, via *client) *measurement {
		p := f.pending(t, id, b.count(4800))
		l := p.singles(id, "Single bindings through the aggregator, "+who, manyClients, a.servers...)
		l.send = func(_, i int) error { return p.bind(via, i) }
		l.profiledCore = a.admin
		b.then(func() { p.check(t) })
		return b.enter(l)
	}
	core, _ := b.core(t)
	user, admin := through("rbac", "RBAC user", a.scheduler), through("masters", "system:masters", a.admin)
	multiplexed := through("http2", "RBAC user, HTTP/2", a.overHTTP2)
	idle, _ := startIdleServer(t)
	echoed := pods{fleet: &fleet{newClient(t, addScheduler(t, idle).Config), berthAPI, f.hosts}, count: b.count(4800)}
	l := echoed.singles("idle", "The same to an aggregated server that stores nothing", manyClients, idle.APIServer)
	l.subject, l.profiled = ofCore, nil
	ceiling := b.enter(l)
	count := b.count(25600) / setSize
	p := f.pending(t, "set", count*setSize)
	sets := b.enter(load{
		id: "rbac-sets", title: "Sets of 64 through the aggregator, RBAC user", subject: ofBerth, clients: setClients,
		requests: count, each: setSize, servers: a.servers, profiled: a.replica,
		send: func(_, set int) error { return p.bindSet(a.scheduler, set) },
	})
	b.then(func() {
		p.check(t)
		const what = " through the aggregator, as an RBAC user"
		b.note("Single bindings"+what+": rate against core", times(user.rate/core.rate))
		b.note("The same over HTTP/2", times(multiplexed.rate/core.rate))
		b.atLeast("Single bindings"+what+": rate against the server that stores nothing", user.rate/ceiling.rate, 0.9)
		b.atLeast("Sets of 64"+what+": pods a second against core", sets.rate/core.rate, 11)
		b.atLeast("An ordinary RBAC user: rate against system:masters", user.rate/admin.rate, 0.8)
	})
}

// delivery times sets of cluster pods from the first request until the last pod has its node in core.
func (b *bench) delivery(t harness.T) {
	core, _ := b.core(t)
	a := startAggregated(t)
	sets := b.count(9600) / setSize
	p := newFleet(t, a.admin, coreAPI, b.hosts(500)).pending(t, "pod", sets*setSize)
	a.replica.awaitCount(t, berthAPI.hostsPath, p.hosts)
	w := watchCore(t, a.adminConfig)
	m := b.enter(load{
		id: "delivery", title: "Sets of 64, until delivered to core", subject: ofClusterPods, clients: setClients,
		requests: sets, each: setSize,
		send: func(_, set int) error { return p.bindSet(a.scheduler, set) },
		finish: func(sets int) {
			if seen := w.await(sets * setSize); seen < sets*setSize {
				t.Fatalf("%d of %d pods were seen to get a node", seen, sets*setSize)
			}
		},
		servers: a.servers, profiled: a.replica, profiledCore: a.admin,
	})
	b.then(func() {
		p.check(t)
		b.atLeast("Cluster pods bound by sets: rate of delivery against core", m.rate/core.rate, 0.75)
	})
}

// watchCore counts the cluster pods that get a node from now on. It watches in protobuf, as berth does, so that
// kube-apiserver encodes each event once and being timed costs it little.
func watchCore(t harness.T, config *rest.Config) *tally {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	harness.Must(t, err)
	now, err := client.CoreV1().Pods(metav1.NamespaceDefault).List(context.Background(), metav1.ListOptions{Limit: 1})
	harness.Must(t, err)
	source := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", metav1.NamespaceDefault,
		fields.Everything())
	events, err := watchtools.NewRetryWatcherWithContext(context.Background(), now.ResourceVersion, source)
	harness.Must(t, err)
	t.Cleanup(events.Stop)
	bound := &tally{}
	go func() {
		defer bound.ended.Store(true)
		for event := range events.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
				bound.progress.Add(1)
			}
		}
	}()
	return bound
}
