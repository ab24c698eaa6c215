package harness_test

import (
	"context"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"berth.dev/berth/test/internal/harness"
)

func TestEtcdKeepsItsDataWhenKilled(t *testing.T) {
	etcd := harness.StartEtcd(t, harness.EtcdOptions{Members: 3})
	client, err := clientv3.New(clientv3.Config{Endpoints: etcd.Endpoints(), Logger: zap.NewNop()})
	harness.Must(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	_, err = client.Put(ctx, "key", "value")
	harness.Must(t, err)

	etcd.Kill()
	for _, member := range etcd.Members {
		if code := member.Wait(t); code != -1 {
			t.Fatalf("%s ended with code %d, want a signal", member.Name, code)
		}
	}
	etcd.Start(t)

	got, err := client.Get(ctx, "key")
	harness.Must(t, err)
	if len(got.Kvs) != 1 || string(got.Kvs[0].Value) != "value" {
		t.Errorf("after the restart etcd has %v", got.Kvs)
	}
}

func TestStopEndsAPausedProcess(t *testing.T) {
	p := harness.NewProcess(t, "sleep", "sleep", []string{"600"}, nil)
	p.Start(t)
	p.Pause()
	if !p.Running() {
		t.Fatal("the paused process has ended")
	}
	if code := p.Stop(t); code != -1 || p.Running() {
		t.Errorf("exit code %d, running %t; want -1, false", code, p.Running())
	}
}
