package main

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

const clients = 16

// A queue is a daemon in which an array and many separate jobs are pending, behind
// one job that takes every slot.
type queue struct {
	*rig
	blocker, array client.Receipt
	jobs           []client.JobID
}

// backlog follows a full queue, and one of a tenth the size, from the submits
// through restarts until all is history.
func backlog(b *bench) {
	tasks, jobs := b.size(fullArray), b.size(100_000)
	full, tenth := b.newQueue(tasks, jobs), b.newQueue(tasks/10, jobs/10)
	add := func(work string, ours, baseline sample, g goal) {
		b.add(compare(work, ours, "a tenth as many", baseline).against(g))
	}
	addTenfold := func(work string, ours, baseline sample) {
		b.add(compare(work, ours, "a tenth as many", baseline).within(tenfold))
	}

	ours, baseline := interleave(1, full.fill, tenth.fill)
	writes := b.size(1000)
	r := compare(fmt.Sprintf("Each of %s separate jobs through the Go client, %d at a time", count(jobs), clients),
		ours.per(jobs), syncedName, repeat(1, b.syncedWrites(writes)).per(writes))
	rate := float64(jobs) / ours.median().Seconds()
	r.measured += fmt.Sprintf("; %s a second", count(int(rate)))
	b.add(r.against(goal{"> 5,000 a second", rate > 5000}))
	addTenfold("10× the jobs: submit all of those", ours, baseline)

	// Only the first crash finds fresh writes to replay.
	ours, baseline = interleave(1, full.afterCrash, tenth.afterCrash)
	add(fmt.Sprintf("The first answer after `kill -9`, with %s jobs pending", count(tasks+jobs)), ours, baseline, under(2*time.Second, ours))
	ours, baseline = interleave(b.rounds, full.afterStop, tenth.afterStop)
	add("The same after `gw daemon stop`", ours, baseline, under(2*time.Second, ours))

	full.finish()
	tenth.finish()
	ours, baseline = interleave(b.rounds, full.listAll, tenth.listAll)
	addTenfold("10× the history: `gw ps --all` once those jobs have ended", ours, baseline)
	ours, baseline = interleave(b.rounds, full.startAndRun, tenth.startAndRun)
	addTenfold("10× the history: start the daemon, run a job, `gw ps`", ours, baseline)
}

func (b *bench) newQueue(tasks, jobs int) *queue {
	q := &queue{rig: b.newRig(local), jobs: make([]client.JobID, jobs)}
	blocker, array := q.trivial(), q.trivial()
	blocker.Template.Command, blocker.Template.Cores = []string{"sleep", "1800"}, slots
	q.blocker = q.submit(blocker)
	testbed.Eventually(b, "every slot is taken", func() bool { return q.latest().Tally.Running == 1 })
	array.Array = &client.Array{Count: tasks}
	q.array = q.submit(array)
	return q
}

// fill submits the separate jobs.
func (q *queue) fill() time.Duration {
	defer q.expectPending()
	return timed(func() {
		var submitters errgroup.Group
		for first := range clients {
			submitters.Go(func() error {
				for i := first; i < len(q.jobs); i += clients {
					receipt, err := q.api.Submit(q.Context(), q.trivial())
					if err != nil {
						return err
					}
					q.jobs[i] = receipt.FirstID
				}
				return nil
			})
		}
		q.must(submitters.Wait())
	})
}

func (q *queue) expectPending() {
	q.expect("unfinished jobs", q.status().Unfinished, q.blocker.Count+q.array.Count+len(q.jobs))
}

func (q *queue) afterCrash() time.Duration {
	q.must(syscall.Kill(q.status().PID, syscall.SIGKILL))
	testbed.Eventually(q, "the daemon is gone", func() bool {
		_, err := q.api.Status(q.Context())
		return errors.Is(err, client.ErrNoDaemon)
	})
	return q.firstAnswer()
}

func (q *queue) afterStop() time.Duration {
	q.must(q.api.Stop(q.Context()))
	return q.firstAnswer()
}

// firstAnswer times a command that has to start the daemon.
func (q *queue) firstAnswer() time.Duration {
	defer q.expectPending()
	return q.gw("ps", fmt.Sprint(int(slices.Max(q.jobs))))
}

// finish kills every job, and last the one that keeps the others from running.
func (q *queue) finish() {
	for jobs := range slices.Chunk(q.jobs, 10_000) {
		q.control(client.Kill, client.Selection{Jobs: jobs})
	}
	q.control(client.Kill, q.array.Selection())
	q.control(client.Kill, q.blocker.Selection())
	testbed.Eventually(q, "every job has ended", func() bool { return q.status().Unfinished == 0 })
}

func (q *queue) listAll() time.Duration { return q.gw("ps", "--all") }

func (q *queue) startAndRun() time.Duration {
	q.must(q.api.Stop(q.Context()))
	return q.gw("submit", "--wait", "--", "true") + q.gw("ps")
}
