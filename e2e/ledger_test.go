package e2e

import (
	"fmt"
	"strings"

	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

// The ledger is a file to which each run of a task appends a line as it starts
// and as it ends. The order of the lines is the order of events, so it shows
// where tasks ran, how often, and how many at once.

// recorded returns a script that runs body between its entries in the ledger.
// The task's number is its first argument.
func (u *user) recorded(body string) string {
	return fmt.Sprintf("#!/bin/sh\nset -e\necho start $1 $SITE >>%[1]s\n%[2]s\necho end $1 $SITE >>%[1]s\n", words.Quote(u.path("ledger")), body)
}

// gate returns a line of sh that waits for openGate, or the end of the test.
func (u *user) gate() string { return u.until("open") }

// until returns a line of sh that waits for a file, or the end of the test. name may hold variables.
func (u *user) until(name string) string {
	return fmt.Sprintf("while [ ! -e %[1]s/%[2]s ] && [ -d %[1]s ]; do sleep 0.1; done", words.Quote(u.dir), name)
}

func (u *user) openGate() { u.write("open", "") }

// A ledger is the sum of the entries.
type ledger struct {
	started, ended int
	// sites lists where each task started.
	sites map[int][]string
	// peak is the most tasks that each site ran at once.
	peak map[string]int
}

func (u *user) ledger() ledger {
	u.t.Helper()
	l := ledger{sites: map[int][]string{}, peak: map[string]int{}}
	running := map[string]int{}
	for line := range strings.Lines(u.read("ledger")) {
		var event, site string
		var task int
		if _, err := fmt.Sscan(line, &event, &task, &site); err != nil {
			u.t.Fatalf("ledger line %q: %v", line, err)
		}
		if event == "end" {
			l.ended++
			running[site]--
			continue
		}
		l.started++
		l.sites[task] = append(l.sites[task], site)
		running[site]++
		l.peak[site] = max(l.peak[site], running[site])
	}
	return l
}

func (u *user) awaitStarts(n int) {
	u.t.Helper()
	testbed.Eventually(u.t, fmt.Sprintf("%d tasks have started", n), func() bool { return u.ledger().started >= n })
}

// wantEachRanOnce checks that the ledger holds one whole run of each of n tasks.
func (u *user) wantEachRanOnce(n int) {
	u.t.Helper()
	l := u.ledger()
	if l.started != n || l.ended != n {
		u.t.Errorf("%d tasks made %d starts and %d ends", n, l.started, l.ended)
	}
	for task := range n {
		if len(l.sites[task]) != 1 {
			u.t.Errorf("task %d ran at %q", task, l.sites[task])
		}
	}
}
