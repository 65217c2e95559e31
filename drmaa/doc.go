// Package drmaa is the Distributed Resource Management Application API, version
// 1.0 (GFD.133), for Gridwright. It owns the meaning of sessions, job templates,
// states and error codes; the C library in libdrmaa only translates.
//
// [Open] makes a [Session], whose methods run, control and wait for jobs. Waiting
// for a job reaps it: its result is given once. Until then the daemon keeps the
// result, so that a later program can open the same [Session.Contact] and go on.
//
// A context is the standard's timeout. A wait whose deadline passes returns
// [ErrExitTimeout]. One whose deadline has passed already does not block, and
// still returns a result that is ready, which is the standard's NO_WAIT. A
// cancelled context gives ErrExitTimeout too. A request that is on its way to the
// daemon gets up to three seconds more, so that no job or result is lost.
//
// Every error is an [*Error], and matches one [Code] under [errors.Is].
package drmaa
