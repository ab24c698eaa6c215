// Package reports has what a server tells the plugin outside its API's kinds, as plain JSON.
package reports

import (
	"context"
	"encoding/json"

	"k8s.io/client-go/rest"
)

// prefix is that of berth's API, which is all that an aggregator passes on.
const prefix = "/apis/berth.dev/v1alpha1/"

// Get reads the report at a path.
func Get[T any](ctx context.Context, request *rest.Request, path string) (report T, err error) {
	result := request.AbsPath(path).Do(ctx)
	if err := result.Error(); err != nil {
		return report, err
	}
	body, _ := result.Raw() // Its error is the same.
	err = json.Unmarshal(body, &report)
	return report, err
}
