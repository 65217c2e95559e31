package job

import (
	"slices"
	"strings"
)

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

// How the notes of a [Report] begin that tell of no trouble. Older agents send the same words.
const (
	NoteInLine    = "the batch system says: "
	NoteElsewhere = "it was started on "
	NoteFetching  = "fetching "
	NoteUploading = "uploading "
)

// NotedTrouble returns the trouble, if any, that a report's note tells of in some phase.
func NotedTrouble(phase Phase, note string) Trouble {
	begins := func(words string) bool { return strings.HasPrefix(note, words) }
	switch {
	case note == "", slices.ContainsFunc([]string{NoteInLine, NoteElsewhere, NoteFetching, NoteUploading}, begins):
		return ""
	case phase == PhaseQueued, phase == PhaseRunning:
		return TroubleStalled
	}
	return TroubleTransfer
}
