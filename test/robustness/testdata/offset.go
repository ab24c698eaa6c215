// Package clock is added, under each one's own name, to the packages of berth that read the wall clock.
package clock

import (
	"os"
	"time"
)

// offset is how far this replica's clock is ahead.
func offset() time.Duration {
	text, err := os.ReadFile(os.Getenv("BERTH_TEST_CLOCK"))
	if err != nil {
		panic(err)
	}
	d, err := time.ParseDuration(string(text))
	if err != nil {
		panic(err)
	}
	return d
}
