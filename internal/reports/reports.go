// Package reports has what a server tells the plugin outside its API's kinds, as plain JSON.
package reports

import (
	"encoding/json"
)

// prefix is that of berth's API, which is all that an aggregator passes on.
const prefix = "/apis/berth.dev/v1alpha1/"

// Reply is a server's answer. A client-go rest.Result is one.
type Reply interface {
	Error() error
	Raw() ([]byte, error)
}

// Decode gives the report in a reply.
func Decode[T any](reply Reply) (report T, err error) {
	if err := reply.Error(); err != nil {
		return report, err
	}
	body, _ := reply.Raw() // Its error is the same.
	err = json.Unmarshal(body, &report)
	return report, err
}
