package plugin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"berth.dev/berth/internal/client/plugin/tend"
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
	// hide takes out the member's secrets, which a command may well repeat.
	hide *strings.Replacer
	// longestSecret is how much of an unfinished line may be the start of one.
	longestSecret int

	mu        sync.Mutex
	line, end []byte
}

// shortestHidden spares the likes of "1", which would make any output unreadable.
const shortestHidden = 4

func newCommandLog(screen *screen, member string, secrets map[string]string) *commandLog {
	var lines, replacements []string
	for _, secret := range secrets {
		lines = append(lines, strings.FieldsFunc(secret, func(r rune) bool { return r == '\n' || r == '\r' })...)
	}
	slices.SortFunc(lines, func(a, b string) int { return len(b) - len(a) })
	longest := 0
	for _, line := range lines {
		if len(line) >= shortestHidden {
			replacements, longest = append(replacements, line, "[secret]"), max(longest, len(line))
		}
	}
	return &commandLog{screen: screen, member: member, hide: strings.NewReplacer(replacements...), longestSecret: longest}
}

func (l *commandLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for part := range bytes.Lines(text) {
		switch l.line = append(l.line, part...); {
		case part[len(part)-1] == '\n':
			l.flush()
		case len(l.line) >= maxLineBytes+l.longestSecret:
			hidden := []byte(l.hide.Replace(string(l.line)))
			cut := max(0, len(hidden)-l.longestSecret)
			l.line = hidden[:cut]
			l.flush()
			l.line = hidden[cut:]
		}
	}
	return len(text), nil
}

func (l *commandLog) flush() {
	if len(l.line) > 0 {
		line := l.hide.Replace(string(l.line))
		l.screen.line(l.member + "| " + strings.TrimRight(line, "\r\n"))
		l.end = append(l.end, line...)
		l.end = l.end[max(0, len(l.end)-keptBytes):]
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

// parse gives no details if nothing was printed, or only secrets.
func (o *installOutput) parse(hide *strings.Replacer) (installed tend.Installed, err error) {
	if len(o.text) > maxInstallOutput {
		return installed, fmt.Errorf("the output is too large: over %d KiB", maxInstallOutput>>10)
	}
	if len(bytes.TrimSpace(o.text)) == 0 {
		return installed, nil
	}
	var values, secrets map[string]json.RawMessage
	if err := json.Unmarshal(o.text, &values); err != nil || values == nil {
		// What follows a brace may be secrets.
		return installed, fmt.Errorf("the output is not JSON, or not one object; it starts %.*q", quotedRunes,
			cmp.Or(strings.SplitN(hide.Replace(string(o.text)), "{", 2)[0], "{"))
	}
	if given, found := values["secrets"]; found {
		if json.Unmarshal(given, &secrets) != nil {
			return installed, errors.New(`"secrets" in the output must be an object`)
		}
		delete(values, "secrets")
		if installed.Secrets = texts(secrets); len(values) == 0 {
			return installed, nil
		}
	}
	installed.Details = texts(values)
	return installed, nil
}

// texts leaves a value that is not a string as JSON.
func texts(values map[string]json.RawMessage) map[string]string {
	all := map[string]string{}
	for key, value := range values {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		all[key] = text
	}
	return all
}
