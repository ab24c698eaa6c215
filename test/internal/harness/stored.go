package harness

import (
	"bytes"
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
)

// DecodeStored reads a value of berth's etcd or of a cluster's, whatever its version. It must not be encrypted.
func DecodeStored(value []byte, into any) error {
	if bytes.HasPrefix(value, []byte("\x00b")) {
		value = value[4:] // The index within its transaction.
	}
	wrapped, isProtobuf := bytes.CutPrefix(value, []byte("k8s\x00"))
	if !isProtobuf {
		return json.Unmarshal(bytes.TrimPrefix(value, []byte("berth:json:")), into)
	}
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(wrapped); err != nil {
		return err
	}
	if err := into.(interface{ Unmarshal([]byte) error }).Unmarshal(envelope.Raw); err != nil {
		return err
	}
	into.(runtime.Object).GetObjectKind().SetGroupVersionKind(envelope.GroupVersionKind())
	return nil
}
