package world

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// TokenOffset is stored, once, to lift fencing tokens above the offset that the store began with.
type TokenOffset struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Offset int64 `json:"offset"`
}

// DeepCopyObject implements runtime.Object.
func (t *TokenOffset) DeepCopyObject() runtime.Object {
	duplicate := *t
	t.DeepCopyInto(&duplicate.ObjectMeta)
	return &duplicate
}

var tokenOffsetKey = Key{Resource: TokenOffsets, Name: "store"}

// numbering is how tokens and sequence numbers follow from the revision, which starts afresh with each new store.
// There are two offsets because a token must also exceed those of a store that is lost, and a sequence number that
// large would not survive a JSON tool.
type numbering struct{ tokenOffset, sequenceOffset, leastToken int64 }

// SetOffsets says how far above the revision the store's fencing tokens and sequence numbers start.
func (w *World) SetOffsets(token, sequence int64) { w.tokenOffset, w.sequenceOffset = token, sequence }

// SetLeastToken keeps later fencing tokens from being lower. It is for whenever the world is loaded, since storage may
// be an older copy, which knows nothing of the tokens that were given after it was made.
func (w *World) SetLeastToken(least int64) { w.leastToken = least }

// FencingToken is greater than the token of any commit that the world reflects. Each commit is
// decided on a world that reflects all earlier ones, so tokens only grow.
func (tx *Tx) FencingToken() int64 {
	w := tx.World
	offset, next := w.tokenOffset, w.revision+1
	if stored := Get[*TokenOffset](w, tokenOffsetKey); stored != nil {
		offset = max(offset, stored.Offset)
	}
	if offset+next < w.leastToken {
		offset = w.leastToken - next
		tx.Put(&TokenOffset{ObjectMeta: metav1.ObjectMeta{Name: tokenOffsetKey.Name}, Offset: offset})
	}
	return offset + next
}

// sequenceBits has room for the 4,096 claims and 4,096 members that one commit can create.
const sequenceBits = 13

// Sequence gives a number greater than any given in this or an earlier commit.
func (tx *Tx) Sequence() int64 {
	tx.World.issued++
	return (tx.World.sequenceOffset+tx.World.revision+1)<<sequenceBits + tx.World.issued - 1
}
