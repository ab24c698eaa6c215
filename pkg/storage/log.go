package storage

import (
	"io"

	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
)

// gRPC warns of every failed attempt to connect, which would bury the one line
// that says etcd is unreachable. Its logger can be set safely only in an init,
// and this one runs after that of Kubernetes' etcd3 package, which also sets it.
func init() {
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, grpcLog{}, io.Discard))
}

// grpcLog receives warnings and all that is worse.
type grpcLog struct{}

func (grpcLog) Write(line []byte) (int, error) {
	klog.V(2).InfoS("gRPC", "message", string(line))
	return len(line), nil
}
