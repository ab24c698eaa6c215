package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/client-go/rest"

	"berth.dev/berth/test/internal/harness"
)

// core measures kube-apiserver's own pods/binding, with many clients and with one.
func (b *bench) core(t harness.T) (many, one *measurement) {
	enter := func() {
		// A standalone berth takes a token, which is cheaper to check than a client certificate.
		token := rand.Text()
		tokens := harness.WriteFile(t, "tokens.csv", []byte(token+",admin,admin,system:masters\n"))
		cluster := harness.StartCluster(t, harness.ClusterOptions{Flags: []string{"--token-auth-file=" + tokens}})
		admin := rest.AnonymousClientConfig(cluster.Admin.Config)
		admin.BearerToken = token
		f := newFleet(t, newClient(t, admin), coreAPI, b.hosts(500))
		together, alone := f.pending(t, "many", b.count(9600)), f.pending(t, "one", b.count(1500))
		b.enter(together.singles("core", "Core pods/binding", manyClients, cluster.APIServer))
		b.enter(alone.singles("core-one", "Core pods/binding", 1, cluster.APIServer))
		b.then(func() { together.check(t, alone) })
	}
	return b.once("core", enter), b.once("core-one", enter)
}

// bareEtcd measures the floor under both servers: guarded puts of about a pod's size.
func (b *bench) bareEtcd(t harness.T) {
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	client, err := clientv3.New(clientv3.Config{Endpoints: etcd.Endpoints(), Logger: zap.NewNop()})
	harness.Must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	for _, l := range []load{
		{id: "etcd-one", title: "Bare etcd, one put per transaction", clients: 1, requests: b.count(1500), each: 1},
		{id: "etcd", title: "Bare etcd, one put per transaction", clients: manyClients, requests: b.count(12800), each: 1},
		{id: "etcd-sets", title: "Bare etcd, 64 puts per transaction", clients: setClients, requests: b.count(
			64000) / setSize, each: setSize},
	} {
		prefix := "/" + l.id + "/"
		l.subject, l.servers = ofEtcd, []*harness.Process{etcd.Members[0].Process}
		l.send = func(_, i int) error { return guardedPuts(client, fmt.Sprintf("%s%d/", prefix, i), l.each) }
		b.enter(l)
		b.then(func() {
			stored, err := client.Get(context.Background(), prefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
			harness.Must(t, err)
			if want := int64(l.requests * l.each); stored.Count != want {
				t.Fatalf("etcd has %d keys under %s, want %d", stored.Count, prefix, want)
			}
		})
	}
}

var podSizedValue = strings.Repeat("x", 700)

func guardedPuts(client *clientv3.Client, prefix string, count int) error {
	guards, puts := make([]clientv3.Cmp, count), make([]clientv3.Op, count)
	for i := range count {
		key := fmt.Sprint(prefix, i)
		guards[i], puts[i] = clientv3.Compare(clientv3.ModRevision(key), "=", 0), clientv3.OpPut(key, podSizedValue)
	}
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	reply, err := client.Txn(ctx).If(guards...).Then(puts...).Commit()
	if err == nil && !reply.Succeeded {
		return errors.New("etcd already has keys under " + prefix)
	}
	return err
}
