package harness

import (
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// Client connects straight to the members, for a test that reads or damages what berth stores.
func (e *Etcd) Client(t T) *clientv3.Client {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: e.Endpoints(), Logger: zap.NewNop()})
	Must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}
