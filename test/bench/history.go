package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/pkg/client/usage"
	"berth.dev/berth/test/internal/harness"
)

// history sets claims that each leave a record beside those of the last release, which kept none.
func (b *bench) history(t harness.T) {
	turnover := func(id, title, program string) (*harness.Berth, *client, *measurement) {
		server := harness.StartBerth(t,
			harness.BerthOptions{Program: program, Etcd: harness.StartEtcd(t, harness.EtcdOptions{})})
		c := newClient(t, server.Config)
		harness.Must(t, c.post(berthRoot+"/pools", []byte(queuePoolJSON)))
		c.create(t, berthRoot+"/members", 8*manyClients,
			func(i int) []byte { return fmt.Appendf(nil, labelledMemberJSON, "bench", i) })
		return server, c, b.enter(load{
			id: id, title: title, subject: ofBerth, clients: manyClients, requests: b.count(10000),
			servers: []*harness.Process{server.Process}, profiled: c,
			send: func(_, i int) error { return c.claimAndRelease(i) },
		})
	}
	_, _, without := turnover("unrecorded", "A claim and its release, in the last release of berth",
		harness.BuildAt(t, harness.LastRelease))
	server, c, with := turnover("recorded", "A claim, its release and its record", "")
	b.then(func() {
		b.atLeast("Claims with history: rate against the last release", with.rate/without.rate, 0.9)
		records := b.count(100000)
		drive(t, manyClients, b.count(10000), records, func(_, i int) error { return c.claimAndRelease(i) })
		began := time.Now()
		groups, err := usage.Report(context.Background(), clientset.NewForConfigOrDie(server.Config).BerthV1alpha1(),
			usage.Query{Pool: "bench", Since: began.Add(-time.Hour)}, "")
		if harness.Must(t, err); groups[0].Claims != records {
			t.Fatalf("the report counts %d of %d claims", groups[0].Claims, records)
		}
		b.note(fmt.Sprintf("A report over %s claims", thousands(records)), time.Since(began).Round(time.Millisecond).String())
	})
}

func (c *client) claimAndRelease(i int) error {
	err := c.post(crowdClaims, fmt.Appendf(nil, claimHead+`"metadata":{"name":"job-%d"},"spec":{"pool":"bench"}}`, i))
	if err == nil {
		_, err = c.do(http.MethodDelete, fmt.Sprint(crowdClaims, "/job-", i), nil)
	}
	return err
}
