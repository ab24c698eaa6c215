package history

import (
	"encoding/json"
	"os"
)

// Save writes the history as JSON.
func (h *History) Save(file string) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}

// Load reads what Save wrote.
func Load(file string) (*History, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	h := &History{}
	return h, json.Unmarshal(text, h)
}
