package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// A topSnapshot is all that gw top shows at one moment, and what it prints as JSON.
type topSnapshot struct {
	At time.Time `json:"at"`
	// Unfinished also counts the jobs of the submissions that are not listed.
	Unfinished  int                 `json:"unfinished"`
	Paused      string              `json:"paused,omitempty"`
	Hosts       []client.Host       `json:"hosts"`
	Submissions []client.Submission `json:"submissions"`
	// Flows holds the runs that the submissions are parts of.
	Flows []client.Flow `json:"flows"`
	// Stuck has a job for each trouble that was found in a submission.
	Stuck    []client.Job     `json:"stuck"`
	Failures []client.Failure `json:"failures"`

	// busy counts those of the unfinished that run or are queued.
	busy   client.Tally
	owners ownerColumn
	// rates holds the jobs that end in a second, by the ID of an array or a run.
	rates map[string]float64
	// lost is why there is no later snapshot, if the daemon has failed to give one.
	lost error
}

// A topLookout takes snapshots. What one costs does not grow with the number of jobs, but for
// the search of arrays for stuck jobs, which is therefore made seldom.
type topLookout struct {
	paces map[string]pace
	// stuck is what the last search found. The next is due then, or when the signs change.
	stuck []client.Job
	due   time.Time
	signs string
}

// follow sends a snapshot after each interval. While the daemon is away, that is the last one.
func (l *topLookout) follow(ctx context.Context, daemon *client.Client, last topSnapshot, interval time.Duration) <-chan topSnapshot {
	const patience, longestRest = 30 * time.Second, 15 * time.Second
	snapshots := make(chan topSnapshot)
	go func() {
		for pause := interval; ; {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return
			}
			began := time.Now()
			limited, cancel := context.WithTimeout(ctx, patience)
			if next, err := l.look(limited, daemon); err != nil {
				last.lost = err
			} else {
				last = next
			}
			cancel()
			// Thousands of sites, or a daemon that is hard at work, are asked about less often.
			pause = max(interval, min(10*time.Since(began), longestRest))
			select {
			case snapshots <- last:
			case <-ctx.Done():
				return
			}
		}
	}()
	return snapshots
}

func (l *topLookout) look(ctx context.Context, daemon *client.Client) (s topSnapshot, err error) {
	status, err := daemon.Status(ctx)
	if err != nil {
		return s, err
	}
	users, err := daemon.Users(ctx)
	if err != nil {
		return s, err
	}
	all := tell.Unfinished(users)
	s = topSnapshot{Unfinished: all.Total, Paused: status.Paused, busy: all, owners: ownerColumn(seesOthers(status))}
	if s.Hosts, err = daemon.Hosts(ctx); err != nil {
		return s, err
	}
	listed, err := collect(daemon.Overview(ctx, unfinishedSubmissions, recentSubmissions))
	if err != nil {
		return s, err
	}
	s.At, s.Submissions = time.Now(), append([]client.Submission{}, listed...)
	if s.Flows, err = flowsOf(ctx, daemon, listed); err != nil {
		return s, err
	}
	s.Stuck, s.Failures, s.rates = l.findStuck(ctx, daemon, s), recentFailures(s.At, listed), l.measure(s)
	return s, nil
}

// flowsOf returns the runs that some submissions are parts of.
func flowsOf(ctx context.Context, daemon *client.Client, submissions []client.Submission) ([]client.Flow, error) {
	flows, wanted := []client.Flow{}, map[client.FlowID]bool{}
	for _, s := range submissions {
		if s.FlowID != nil {
			wanted[*s.FlowID] = true
		}
	}
	if len(wanted) == 0 {
		return flows, nil
	}
	for f, err := range daemon.Flows(ctx, "") {
		if err != nil {
			return nil, err
		}
		if wanted[f.ID] {
			flows = append(flows, f)
		}
		if len(flows) == len(wanted) {
			break
		}
	}
	return flows, nil
}

func (l *topLookout) findStuck(ctx context.Context, daemon *client.Client, s topSnapshot) []client.Job {
	const mostArrays = 20
	var (
		stuck  = []client.Job{}
		arrays []client.Submission
		signs  strings.Builder
	)
	for _, h := range s.Hosts {
		signs.WriteString(string(h.State))
	}
	for _, sub := range s.Submissions {
		switch t := sub.Tally; {
		case sub.Job != nil && sub.Job.Trouble != "":
			stuck = append(stuck, *sub.Job)
		case sub.ArrayID != nil && t.Finished() < t.Total && len(arrays) < mostArrays:
			arrays = append(arrays, sub)
			fmt.Fprint(&signs, sub.FirstID, placed(t) > 0, t.Pending > 0, t.Blocked > 0)
		}
	}
	if began := time.Now(); signs.String() != l.signs || began.After(l.due) {
		l.stuck, l.signs = nil, signs.String()
		outage := slices.ContainsFunc(s.Hosts, func(h client.Host) bool { return h.State != client.HostUp })
		for _, array := range arrays {
			l.stuck = append(l.stuck, stuckTasks(ctx, daemon, array, outage)...)
		}
		l.due = began.Add(min(max(200*time.Since(began), 30*time.Second), time.Minute))
	}
	return slices.Insert(stuck, 0, l.stuck...)
}

// stuckTasks returns a task for each trouble that a sample of an array shows. It asks only
// about the states that may hide one.
func stuckTasks(ctx context.Context, daemon *client.Client, s client.Submission, outage bool) (stuck []client.Job) {
	var jobs []client.Job
	t, f := s.Tally, client.Filter{Selection: client.Selection{Arrays: []client.ArrayID{*s.ArrayID}}}
	if placed(t) > 0 {
		jobs = sample(ctx, daemon, f, sampled, atSite...)
	} else if t.Pending > 0 {
		jobs = sample(ctx, daemon, f, 1, client.Pending)
	}
	if t.Blocked > 0 || t.Held > 0 && outage {
		jobs = append(jobs, sample(ctx, daemon, f, sampled, client.Held)...)
	}
	for _, j := range jobs {
		if j.Trouble != "" && !slices.ContainsFunc(stuck, func(k client.Job) bool { return k.Trouble == j.Trouble }) {
			stuck = append(stuck, j)
		}
	}
	return stuck
}

// placed counts the jobs that are at sites.
func placed(t client.Tally) int { return t.Staging + t.Queued + t.Running + t.Migrating }

// recentFailures adds up by cause, the commonest first, the failures of the submissions that
// are unfinished or have ended within a day.
func recentFailures(now time.Time, newestFirst []client.Submission) []client.Failure {
	all := []client.Failure{}
	for _, s := range newestFirst {
		if !isRecent(now, s) {
			continue
		}
		for _, f := range s.Failures {
			if i := slices.IndexFunc(all, func(g client.Failure) bool { return g.Cause == f.Cause }); i >= 0 {
				all[i].Count += f.Count
			} else {
				all = append(all, f)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b client.Failure) int { return cmp.Compare(b.Count, a.Count) })
	return all
}

func isRecent(now time.Time, s client.Submission) bool {
	return s.EndedAt == nil || now.Sub(*s.EndedAt) < 24*time.Hour
}

// measure returns the rate of each array and run that has jobs at sites.
func (l *topLookout) measure(s topSnapshot) map[string]float64 {
	rates, paces := map[string]float64{}, map[string]pace{}
	for _, w := range s.work() {
		if w.tally.Total == 1 || placed(w.tally) == 0 {
			continue
		}
		p := l.paces[w.id]
		if p == nil {
			p = pace{{at: w.submittedAt}}
		}
		paces[w.id], rates[w.id] = p.with(s.At, w.tally.Finished()-w.upToDate)
	}
	l.paces = paces
	return rates
}

// A pace holds the latest counts of finished jobs, oldest first. It is never empty.
type pace []paceMark

type paceMark struct {
	at       time.Time
	finished int
}

// with adds a count, and returns the jobs that end in a second. That is over the shortest
// stretch that is long enough to be steady, whether jobs take a moment or an hour.
func (p pace) with(now time.Time, finished int) (pace, float64) {
	const leastTime, leastJobs = 20 * time.Second, 10
	switch last := p[len(p)-1]; {
	case finished < last.finished: // some were retried
		p = pace{{now, finished}}
	case finished > last.finished:
		p = append(p, paceMark{now, finished})
	}
	for len(p) > 1 && now.Sub(p[1].at) >= leastTime && finished-p[1].finished >= leastJobs {
		p = p[1:]
	}
	if !now.After(p[0].at) {
		return p, 0
	}
	return p, float64(finished-p[0].finished) / now.Sub(p[0].at).Seconds()
}
