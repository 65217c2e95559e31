package job

// A Trouble is what keeps an unfinished job from going on, and may do so for ever, unlike a
// wait for its turn.
type Trouble string

// The troubles.
const (
	TroubleUnmatched Trouble = "unmatched" // no host matches it
	TroubleOutage    Trouble = "outage"    // its site cannot be used, or none that matches it can
	TroubleTransfer  Trouble = "transfer"  // a file cannot be fetched or brought home
	TroubleStalled   Trouble = "stalled"   // its site holds it up
	TroubleBlocked   Trouble = "blocked"   // by a dependency that cannot be met, or by MAX_FAILURES
)

// NoteInLine begins the one [Report.Note] that tells of no trouble: a batch system's reason
// for a plain wait. Agents of every version send these words.
const NoteInLine = "the batch system says: "
