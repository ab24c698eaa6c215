package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
)

func TestOnlyHangUpsAreKeptOutOfTheLog(t *testing.T) {
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	for name, c := range map[string]struct{ got, want bool }{
		"a write too late":        {isHangUp(t.Context(), fmt.Errorf("writing: %w", http.ErrHandlerTimeout), nil), true},
		"work after a hang-up":    {isHangUp(gone, nil, []any{"result", nil}), true},
		"a panic after a hang-up": {isHangUp(gone, nil, []any{"result", "index out of range"}), false},
		"work after a timeout":    {isHangUp(late, nil, []any{"result", nil}), false},
		"another error":           {isHangUp(gone, errors.New("decoding failed"), nil), false},
	} {
		if c.got != c.want {
			t.Errorf("%s counts as a hang-up: %t", name, c.got)
		}
	}
}
