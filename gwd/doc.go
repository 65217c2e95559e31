// Package gwd owns the daemon: the loop that feeds the engine, stores what it
// decides and then has the drivers act on it, and the HTTP API in front of that.
//
// Start at [Run], and then read the loop in loop.go: it alone touches the engine and the
// store. The other files fall into these groups:
//
//   - A request comes in at server.go, which finds its caller (caller.go, guest.go) and its
//     entry in routes.go. The handler, in api_*.go, has the loop do the work (call.go), which
//     fetches what has left memory (load*.go). describe*.go make the answer.
//   - Orders go out, and news comes back (inbox.go), through each user's drivers (tenant.go,
//     drivers.go). hosts.go and sources.go tell those and the scheduler of the sites.
//   - remote*.go are the TLS listener and its tokens.
//   - upkeep.go and purge.go keep the store bounded; backup.go, check.go and restore.go keep
//     it safe.
//
// A new route takes a line in routes.go, a handler, a method in package client and a row in
// docs/http.md.
//
// It is a part of the gw program, not an API; programs use package client.
package gwd
