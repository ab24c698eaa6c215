// Package ledger keeps an in-memory view of storage and commits every assignment.
//
// One goroutine owns the view, which one etcd watch feeds. What berth sees of a cluster enters it too, and is not
// stored. Each round takes all waiting requests, decides them in order and writes them as one transaction. A decision
// edits the view at once, so the next sees it, and an undo log takes the edits back if the transaction fails.
//
// # Safety
//
// Every transaction compares each object that its decisions read, and compares and rewrites a head key. The head stands
// for all that is derived from many objects, such as a host's usage: that can grow only through a commit, and any
// commit of another replica moves the head. It also compares the format and the origin of the store. Safety rests on
// these comparisons alone.
//
// A transaction has one of four outcomes:
//
//   - Committed: the edits stay, and the requests are answered.
//   - Stale: undo, catch up and decide again. The caller never sees it.
//   - Too large: a batch is split. A lone request gets 413.
//   - Unknown: undo, and answer 503 or 504. If the transaction lands late it moves the head, or finds it moved and
//     fails.
//
// # Refusals
//
// A stale view could refuse what fits. So an answer that stores nothing is given only from a view that was made current
// after the request arrived. Choosing a member needs a current view too.
//
// # Work
//
// No decision may keep the others waiting. A rule whose work grows with the world counts it with Tx.Spend, and yields
// after a slice. Work that cannot be cut up is refused beyond a limit. Each pool has a share of each round's time, and
// so have all bindings together.
//
// # Replicas
//
// Each has its own view and runs every loop. Replicas whose commits collide queue for turns, through marker keys that
// ride on transactions they send anyway.
//
// # Rebuilding
//
// Compaction reloads the view. A revision that went backwards starts the whole server afresh, since its watch caches
// are wrong too. An object that cannot be read stops commits, because what it holds is unknown.
package ledger
