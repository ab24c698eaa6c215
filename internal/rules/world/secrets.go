package world

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// StoredSecrets has the name and the UID of its member. It is stored apart from that, so that no read of members has
// it.
type StoredSecrets struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Data map[string]string `json:"data"`
}

// DeepCopyObject implements runtime.Object.
func (s *StoredSecrets) DeepCopyObject() runtime.Object {
	duplicate := &StoredSecrets{TypeMeta: s.TypeMeta, Data: maps.Clone(s.Data)}
	s.DeepCopyInto(&duplicate.ObjectMeta)
	return duplicate
}

// SecretsKey names the secrets of a member.
func SecretsKey(member string) Key { return Key{Secrets, "", member} }
