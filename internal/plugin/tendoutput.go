package plugin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
)

const (
	// maxInstallOutput leaves room for JSON's quoting around the most details that the server takes.
	maxInstallOutput = 256 << 10
	// keptBytes is how much of the end of stderr goes into a Broken member's message.
	keptBytes    = 2 << 10
	maxLineBytes = 4 << 10
	quotedRunes  = 100
)

// commandLog shows a command's lines under its member's name, and keeps their end.
type commandLog struct {
	screen *screen
	member string

	mu        sync.Mutex
	line, end []byte
}

func (l *commandLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end = append(l.end, text...)
	l.end = l.end[max(0, len(l.end)-keptBytes):]
	for part := range bytes.Lines(text) {
		if l.line = append(l.line, part...); part[len(part)-1] == '\n' || len(l.line) >= maxLineBytes {
			l.flush()
		}
	}
	return len(text), nil
}

func (l *commandLog) flush() {
	if len(l.line) > 0 {
		l.screen.line(l.member + "| " + strings.TrimRight(string(l.line), "\r\n"))
	}
	l.line = nil
}

// finish shows any last line, and returns the end of the text.
func (l *commandLog) finish() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	return strings.TrimSpace(strings.ToValidUTF8(string(l.end), ""))
}

// installOutput drops what is too much, so that the command can finish.
type installOutput struct{ text []byte }

func (o *installOutput) Write(text []byte) (int, error) {
	if len(o.text) <= maxInstallOutput {
		o.text = append(o.text, text...)
	}
	return len(text), nil
}

// details is nil if nothing was printed. A value that is not a string stays JSON.
func (o *installOutput) details() (map[string]string, error) {
	if len(o.text) > maxInstallOutput {
		return nil, fmt.Errorf("the output is too large: over %d KiB", maxInstallOutput>>10)
	}
	if len(bytes.TrimSpace(o.text)) == 0 {
		return nil, nil
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(o.text, &values); err != nil || values == nil {
		return nil, fmt.Errorf("the output is not JSON, or not one object; it starts %.*q", quotedRunes, o.text)
	}
	details := map[string]string{}
	for key, value := range values {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		details[key] = text
	}
	return details, nil
}
