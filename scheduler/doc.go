// Package scheduler owns the policies that put jobs in order, and the choice of a queue
// for a job: which queues match, which of those have room, and which scores best. It
// keeps the books of what was sent where and of which sites are passed over, and learns
// from each queue's history how long a job would take there.
//
// Start at [Grid.Pick]. A [Pool] has the books that all users share, and a [Grid] one user's
// sites, each with its queues. A job comes as its [Class].
//
//   - Whether a queue matches is in class.go and queue.go, whether it has room in obstacle.go,
//     and which is best in pick.go and policy_site.go. policy_job.go orders the jobs.
//   - record.go and health.go pass over the sites that fail. explain.go and warnings.go put
//     all of it in words.
//   - A user's pilots at a site are a fleet, the books of each a flyer, and those that no
//     expression can tell apart a crew. [Grid.Provision] sends and cancels them.
//   - A queue's [History] is stored. Its lore digests that, the [Runs] of a submission add
//     how long its jobs take, and forecast.go makes a [Forecast] of the two.
//
// It is a part of the daemon, not an API. It does no I/O and reads no clock.
package scheduler
