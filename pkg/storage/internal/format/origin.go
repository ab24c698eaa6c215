package format

import (
	"encoding/json"
	"fmt"
	"time"
)

// OriginKey follows the prefix, and holds an Origin. Data that began in format 1 has none.
const OriginKey = "/origin"

// Origin says where a store's numbers start. It changes only when the data is replaced, or is found to have
// gone back to an older copy.
type Origin struct {
	Created        time.Time `json:"created,omitzero"`
	Restored       time.Time `json:"restored,omitzero"`
	RolledBack     time.Time `json:"rolledBack,omitzero"`
	TokenOffset    int64     `json:"tokenOffset"`
	SequenceOffset int64     `json:"sequenceOffset,omitempty"`
}

// Clock runs faster than etcd can write, so no store has issued a fencing token above it. It stays below 2^53,
// which JSON tools keep exact, for 5,000 years.
func Clock(now time.Time) int64 {
	const perMillisecond = 50
	return (now.UnixMilli() - time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli()) * perMillisecond
}

// NewOrigin is that of a store that begins at a revision of etcd.
func NewOrigin(now time.Time, revision int64) Origin {
	return Origin{Created: now.UTC(), TokenOffset: max(Clock(now)-revision, 0)}
}

// ParseOrigin gives the zero value for an absent key.
func ParseOrigin(stored []byte) (origin Origin, err error) {
	if len(stored) > 0 && json.Unmarshal(stored, &origin) != nil {
		return Origin{}, fmt.Errorf("the store's origin is recorded as %q, which cannot be read", stored)
	}
	return origin, nil
}

// Encode undoes ParseOrigin.
func (o Origin) Encode() []byte {
	stored, _ := json.Marshal(o) // Only a year beyond 9999 fails.
	return stored
}
