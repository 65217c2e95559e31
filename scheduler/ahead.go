package scheduler

import (
	"math"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// A slot that waited for the daemon's word after each job would stand idle for a
// round trip and a write to the store. So a pilot, or a site with no batch system, whose
// jobs end quickly gets as many ahead of its free slots as it finishes in a lead time.
const (
	// leastLead covers the write, and the time for which an agent gathers its news.
	leastLead = 60 * time.Millisecond
	// The lead holds more than the one round trip that it hides, so that the number
	// sent ahead can grow to what the site would take.
	leadTrips = 3
	// LongestLead bounds how long a job that is sent ahead is meant to wait.
	LongestLead = time.Second

	// A stray short job or two are no pace.
	strayEnds = 2
	mostAhead = 1024
)

// A pace counts the cores that short jobs have freed. The count fades with time, so
// that it stands for those of the last lead time.
type pace struct {
	freed float64
	at    time.Time
}

func (p pace) count(now time.Time, lead time.Duration) float64 {
	if p.freed == 0 {
		return 0
	}
	// A clock that went back says as little as one that went on.
	return p.freed * math.Exp(-now.Sub(p.at).Abs().Seconds()/lead.Seconds())
}

func (p *pace) add(now time.Time, lead time.Duration, cores int, ran time.Duration) {
	if ran > 0 {
		// Long jobs that started together end together, and say nothing of the next instant.
		*p = pace{p.count(now, lead) + min(1, lead.Seconds()/ran.Seconds())*float64(cores), now}
	}
}

// ahead returns the cores that may be sent beyond those that are there.
func (p pace) ahead(now time.Time, lead time.Duration) int {
	if p.freed <= strayEnds { // it only fades
		return 0
	}
	return min(max(0, int(p.count(now, lead))-strayEnds), mostAhead)
}

func (s *site) lead() time.Duration { return min(leastLead+leadTrips*s.host.RoundTrip, LongestLead) }

// Ran notes that a job which took r has run to its end at p, for so long.
func (g *Grid) Ran(now time.Time, p Place, r job.Resources, ran time.Duration) {
	s := g.site(p.Site)
	if flyer := s.fleet.byID[p.Pilot]; flyer != nil {
		flyer.done++
		flyer.pace.add(now, s.lead(), r.Cores, ran)
		s.fleet.prove(flyer)
	} else if !s.Batch && p.Pilot == "" {
		s.load(p.Queue).pace.add(now, s.lead(), r.Cores, ran)
	}
}

// ahead returns the cores that the queue may be sent beyond those that it has.
func (q *queue) ahead(now time.Time) int {
	// An agent that has more slots than the queue may use would keep nothing waiting.
	if !q.site.host.TakesAhead || q.shape.nodeCores > q.shape.cores {
		return 0
	}
	return q.load.pace.ahead(now, q.site.lead())
}

// takesAhead reports whether a job that lacks only cores may wait for them at the
// site. It may not pass one that is waiting here. Nor may it take the last place of
// max_jobs: that would close the queue, and hide it from a more urgent job.
func (q *queue) takesAhead(r job.Resources) bool {
	s := q.site
	last := reached(s.batchJobs()+1, s.MaxJobs) || reached(s.jobs()+1, s.OwnJobs)
	return !last && q.reserved == usage{} && r.Cores <= q.widest
}

// coresInUse leaves out those of the jobs that were sent ahead.
func (q *queue) coresInUse() int {
	if q.batch() {
		return q.load.all.cores
	}
	return min(q.load.all.cores, q.shape.cores)
}
