package world

// One goroutine makes all decisions, so a rule whose work can grow with the world counts it, in steps. A step is about
// a look at one object in an index.
const (
	// Slice is the work after which a decision should let others go first: some ten milliseconds.
	Slice = 200_000
	// MaxSteps is the work beyond which a request that cannot be done in slices is refused.
	MaxSteps = 25 * Slice
)

// Spend counts steps of work.
func (tx *Tx) Spend(steps int) { tx.steps += steps }

// Steps is the work so far.
func (tx *Tx) Steps() int { return tx.steps }

// Yield ends a decision that has used up its slice, and whose result means nothing. It is rolled back and made again
// after others have had their turn, so the work that it has done must stay in an index.
func (tx *Tx) Yield() { tx.yielded = true }

// Yielded reports whether Yield was called.
func (tx *Tx) Yielded() bool { return tx.yielded }
