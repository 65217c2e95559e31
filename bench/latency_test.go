package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gridwright/gridwright/client"
)

const (
	bareName   = "`gw --help`"
	syncedName = "a synced write"
)

// bare is a start of the program that asks the daemon nothing.
func (r *rig) bare() time.Duration { return r.gw("--help") }

// syncedWrites appends n records to a file on the store's disk, and syncs each.
func (b *bench) syncedWrites(n int) trial {
	return func() time.Duration {
		file, err := os.Create(filepath.Join(b.scratch(), "writes"))
		b.must(err)
		defer file.Close()
		record := make([]byte, 512)
		return timed(func() {
			for range n {
				_, err := file.Write(record)
				b.must(err)
				b.must(file.Sync())
			}
		})
	}
}

func warm(b *bench) {
	const limit = 20 * time.Millisecond
	r := b.newRig(local)
	ours, bare := interleave(b.rounds*b.size(30), func() time.Duration { return r.gw("submit", "--wait", "--", "true") }, r.bare)
	b.add(compare("A warm `gw submit --wait -- true`", ours, bareName, bare).against(goal{"≤ " + span(limit), ours.median() <= limit}))
}

// chain allows a link one synced write, the least that it can need: the end of one
// job and the attempt of the next can be stored together.
func chain(b *bench) {
	const limit = 5 * time.Millisecond
	r, n := b.newRig(local), b.size(1000)
	chains, writes := interleave(b.rounds, r.chain(n), b.syncedWrites(n))
	link, write := chains.per(n), writes.per(n)
	beyond := link.median() - write.median()
	row := compare(fmt.Sprintf("A link in a chain of %s dependent jobs", count(n)), link, syncedName, write)
	row.measured += fmt.Sprintf("; %s beyond the write", span(beyond))
	b.add(row.against(goal{"≤ " + span(limit) + " beyond", beyond <= limit}))
}

// chain times n jobs, each after the last, from the release of the first.
func (r *rig) chain(n int) trial {
	return func() time.Duration {
		request := r.trivial()
		request.Hold = true
		var jobs []client.JobID
		for range n {
			id := r.submit(request).FirstID
			jobs = append(jobs, id)
			request.Hold, request.After = false, []client.Dependency{{Condition: client.AfterSuccess, Job: &id}}
		}
		took := timed(func() {
			r.control(client.Release, client.Selection{Jobs: jobs[:1]})
			r.wait(client.Selection{Jobs: jobs[n-1:]})
		})
		r.expect("links that succeeded", r.wait(client.Selection{Jobs: jobs}).Succeeded, n)
		return took
	}
}
