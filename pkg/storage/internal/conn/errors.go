package conn

import (
	"context"
	"errors"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Is reports whether err, raw from gRPC or already converted, is this rpctypes error.
func Is(err, etcdErr error) bool { return errors.Is(rpctypes.Error(err), etcdErr) }

// TooLarge reports whether a request was turned away for its size, by etcd or by gRPC in front of it.
func TooLarge(err error) bool {
	if Is(err, rpctypes.ErrRequestTooLarge) {
		return true
	}
	return status.Code(err) == codes.ResourceExhausted && strings.Contains(err.Error(), "larger than max")
}

// APIError turns the failures of etcd that an API client can act on into
// statuses, and returns any other error unchanged. None carries Retry-After:
// client-go would repeat a write whose outcome is unknown without telling its caller.
func APIError(ctx context.Context, err error) error {
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	switch code := codeOf(err); {
	case TooLarge(err):
		return apierrors.NewRequestEntityTooLargeError("the object is larger than etcd's --max-request-bytes")
	case Is(err, rpctypes.ErrNoSpace):
		return apierrors.NewServiceUnavailable("etcd is out of space (--quota-backend-bytes)")
	case Is(err, rpctypes.ErrTooManyRequests):
		return apierrors.NewServiceUnavailable("etcd is overloaded")
	case code == codes.DeadlineExceeded:
		return apierrors.NewTimeoutError("etcd did not answer in time", 0)
	case code == codes.Unavailable, code == codes.Canceled, strings.Contains(err.Error(), "raft proposal dropped"):
		return apierrors.NewServiceUnavailable("etcd is unavailable: " + rpctypes.ErrorDesc(err))
	}
	return err
}

func codeOf(err error) codes.Code {
	var etcdErr rpctypes.EtcdError
	if errors.As(err, &etcdErr) {
		return etcdErr.Code()
	}
	// etcd reports a deadline that it noticed first as an unknown error.
	if strings.Contains(err.Error(), context.DeadlineExceeded.Error()) {
		return codes.DeadlineExceeded
	}
	return status.Code(err)
}
