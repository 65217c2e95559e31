// Package mad owns the drivers: the part of the daemon that reaches sites and
// touches a user's files. The name is GridWay's, for middleware access driver.
//
// The daemon's core reaches a user's drivers, a [Set], by plain values alone:
// orders go in, and events come out. The drivers know nothing of scheduling.
// They see an attempt through, across broken connections, and say whose fault it
// was if it went wrong. All that happens at a site is package agent's.
//
// # Where to start
//
// [Set.Do] takes an order to its site. To run, that starts an attempt, whose method conduct
// in attempt.go is the whole story: it offers the task and its inputs (offer.go), waits for the
// result, fetches the outputs under hidden names (collect.go), and gives them their names
// once the daemon has recorded that it has won (publish.go). Meanwhile the site's own goroutine,
// in site_connect.go, holds one session after another.
//
// conformance_test.go lists what must hold at every kind of site.
//
// # Words
//
//   - A session is one connection to an agent, and a link is how that stands.
//   - A sight is an attempt and its link at one instant, so that a decision needs no lock.
//   - A door is an ssh destination, which several sites may share. To knock is to try it with
//     no help from the user, and a login is a connection that the user has opened by hand.
//   - A site dozes while only a directory names it and no job needs it: it has no agent.
//   - An agent of an older gw is relieved, that is sent away, once it is idle.
//   - A fetcher brings inputs from their servers to a site, and to ship is to put outputs on
//     theirs. Where the site cannot do so itself, the file is relayed by this machine, and that
//     way is a detour for a while.
//   - A retriever brings checkpoints home while the program runs.
//
// It is a part of the daemon, not an API.
package mad
