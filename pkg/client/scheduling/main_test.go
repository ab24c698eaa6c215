package scheduling_test

import (
	"os"
	"testing"

	"berth.dev/berth/test/exampleserver"
)

func TestMain(m *testing.M) {
	os.Exit(exampleserver.Run(m, "testdata/examples.yaml"))
}
