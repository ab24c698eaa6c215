package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

// connection is berth as the kubeconfig and the flags describe it.
type connection struct {
	typed.BerthV1alpha1Interface
	scheduling *scheduling.Client
	namespace  string
	config     *rest.Config
}

func (p *plugin) connect(ctx context.Context) (*connection, error) {
	c, err := p.configure()
	if err != nil {
		return nil, err
	}
	return c, c.probe(ctx)
}

// probe reports the wrong server at once, and does not take it for an outage.
func (c *connection) probe(ctx context.Context) error {
	return c.misdirected(c.RESTClient().Get().MaxRetries(0).Do(ctx).Error())
}

const (
	// silenceLimit is how long an address at which nothing listens is taken for a server that is restarting.
	silenceLimit = time.Minute
	probePause   = 250 * time.Millisecond
	probeTimeout = 10 * time.Second
)

// awaitServer waits for a server that is restarting, until ctx ends. If nothing answers, it gives up after limit.
func (p *plugin) awaitServer(ctx context.Context, c *connection, limit time.Duration) error {
	progress := p.err.startProgress("waiting for " + c.config.Host)
	defer progress.stop()
	for giveUp := time.Now().Add(limit); ; {
		// Unlike discovery, this is not answered until the server has read its data.
		err := c.RESTClient().Get().Namespace(c.namespace).Resource("claims").Param("resourceVersion", "0").
			Param("fieldSelector", "metadata.name=").Timeout(probeTimeout).MaxRetries(0).Do(ctx).Error()
		switch answered := !isFailureToReach(err); {
		case ctx.Err() != nil:
			return fmt.Errorf("%w: %s does not answer", context.Cause(ctx), c.config.Host)
		case !restarting(err) || !answered && time.Now().After(giveUp):
			return c.misdirected(err)
		case answered:
			giveUp = time.Now().Add(limit)
		}
		select {
		case <-ctx.Done():
		case <-time.After(probePause):
		}
	}
}

func isFailureToReach(err error) bool {
	_, is := errors.AsType[*url.Error](err)
	return is
}

func restarting(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.ErrStatus.Code == http.StatusTooManyRequests || status.ErrStatus.Code > http.StatusInternalServerError
	}
	return utilnet.IsConnectionRefused(err) || utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err) ||
		utilnet.IsTimeout(err)
}

// misdirected returns an error if that of a request shows that berth is not at the address.
func (c *connection) misdirected(err error) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%s does not serve %s: is berth installed there?", c.config.Host, v1alpha1.SchemeGroupVersion)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok && !errors.Is(err, io.EOF) {
		return fmt.Errorf("cannot reach %s: %w", c.config.Host, failure.Err)
	}
	return nil
}

func (p *plugin) configure() (*connection, error) {
	loader := p.config.ToRawKubeConfigLoader()
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 0 && *p.config.APIServer == "" &&
		os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return nil, fmt.Errorf("no server is configured: set %s or give --kubeconfig", clientcmd.RecommendedConfigPathEnvVar)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	config, err := p.config.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, warnings{p.err}
	berth, err := clientset.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &connection{
		BerthV1alpha1Interface: berth.BerthV1alpha1(), scheduling: scheduling.New(berth), namespace: namespace,
		config: config,
	}, nil
}

type warnings struct{ *screen }

func (w warnings) HandleWarningHeader(_ int, _, text string) { w.line("Warning: " + text) }
