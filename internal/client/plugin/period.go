package plugin

import (
	"fmt"
	"time"

	"github.com/prometheus/common/model"
)

// parseDuration takes days and weeks too.
func parseDuration(text string) (time.Duration, error) {
	d, err := model.ParseDuration(text)
	if err != nil || d == 0 {
		return 0, fmt.Errorf("%q is not a duration above zero, such as 30m, 1h30m or 7d", text)
	}
	return time.Duration(d), nil
}

// since is the value of a flag that says when a period begins.
type since struct{ time.Time }

func (*since) Type() string   { return "WHEN" }
func (*since) String() string { return "" }

func (s *since) Set(text string) error {
	if d, err := parseDuration(text); err == nil {
		s.Time = time.Now().Add(-d)
		return nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			s.Time = at
			return nil
		}
	}
	return fmt.Errorf("expected a duration such as 24h or 7d, or a date such as %s", time.Now().Format(time.DateOnly))
}
