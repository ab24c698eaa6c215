// Package scheduling helps a scheduler or an allocator to commit its decisions to berth. It binds a
// pod or a gang, and holds claims.
//
// Every call retries lost connections and the answers 429, 502, 503 and 504, in a way that cannot
// bind or claim twice. It gives up after ten attempts, after a minute, or when its context ends.
// Then there are three outcomes besides success:
//
//   - a [*Refusal]: berth said no, and why;
//   - [ErrOutcomeUnknown]: the request may have been committed, or may yet be;
//   - any other error, such as Invalid, Forbidden or TooManyRequests: nothing was stored.
package scheduling

import (
	"fmt"
	"strings"

	"k8s.io/client-go/rest"

	"berth.dev/berth/pkg/client/clientset"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
)

// Client commits decisions to berth. It is safe for concurrent use.
type Client struct {
	api typed.BerthV1alpha1Interface
}

// New returns a Client that sends its requests through a clientset. Mind the clientset's rate
// limit: rest.Config allows five requests a second unless QPS is set.
func New(berth clientset.Interface) *Client {
	api := berth.BerthV1alpha1()
	// A fake, or a caller's own wrapper, is used as it is.
	if generated, ok := api.(*typed.BerthV1alpha1Client); ok {
		api = typed.New(sendingOnce{generated.RESTClient()})
	}
	return &Client{api: api}
}

// checkName catches the names that cannot go into a URL, and so never get the server's verdict.
func checkName(field, name string) error {
	if name == "" {
		return fmt.Errorf("%s is required", field)
	}
	if problems := rest.IsValidPathSegmentName(name); len(problems) > 0 {
		return fmt.Errorf("%s %q %s", field, name, strings.Join(problems, ", and "))
	}
	return nil
}
