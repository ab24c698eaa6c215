package version

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/client-go/rest"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Path is the discovery document whose headers name the server's build.
var Path = "/apis/" + api.SchemeGroupVersion.String()

// OfServer asks the berth that a configuration leads to, directly or through a cluster.
func OfServer(ctx context.Context, config *rest.Config) (Build, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return Build{}, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return Build{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.JoinPath(Path).String(), http.NoBody)
	if err != nil {
		return Build{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return Build{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Build{}, fmt.Errorf("%s answers %s for %s", config.Host, response.Status, Path)
	}
	return Read(response.Header), nil
}
