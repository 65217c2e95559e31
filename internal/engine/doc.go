// Package engine owns the life of jobs: arrays, dependencies, attempts, and
// what follows from each report of a site.
//
// An [Engine] is a pure state machine. Its caller tells it what happened and
// what time it is, then calls [Engine.Step] and gets records to store and orders
// to carry out, in that order. It does no I/O, reads no clock, starts no
// goroutine, and never depends on the order of a map.
//
// It holds only what is unfinished, and the parents of that. To ask about or act
// on a finished submission, the caller first hands it back with [Engine.Adopt].
//
// Start at [Engine.Step]. A job comes in by submit.go, waits for its parents in depend.go
// and for its turn in lines.go, is placed by cycle.go and sent by send.go. attempt.go hears
// its site's reports, and end.go decides what follows. Each change of its state goes
// through Engine.set.
//
//   - A submission in memory is a group, with a mark for each job (marks.go). records.go has
//     all that is stored, and resume.go carries on from that.
//   - control.go does what users ask, and refuse.go says why not.
//   - survey.go watches the attempts under way, and move.go and market.go move them.
//   - flow*.go make a workflow's submissions. user.go, quota.go and budget.go hold each user
//     to their terms.
//   - A [View] reads a submission, and why.go puts it in words.
package engine
