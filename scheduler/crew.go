package scheduler

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// anyPilot stands, in a [Verdict], for all of a crew's pilots.
const anyPilot job.PilotID = "*"

const (
	// closingSlack allows for a task's way to its pilot.
	closingSlack = 2 * time.Second
	// vacantCrews bounds those that are kept for what they tell of a site's nodes.
	vacantCrews = 16
	// Each crew has a copy of its queue's attributes, so a site's are bounded in two ways.
	maxCrews, maxCrewAttributes = 2048, 1 << 17
)

const tooVaried = "it gets no tasks, as the site's pilots are on too many kinds of node"

// A kind is what the pilots of one crew have in common.
type kind struct {
	queue string
	// asked is zero for pilots that their user has started.
	asked, granted job.Resources
	// node is its attributes, in a form that compares.
	node string
}

// A crew is those of a site's pilots that no expression can tell apart. It is one queue, so
// that a class is matched once however many they are.
type crew struct {
	kind
	attributes host.Attributes
	// life is the longest task that a new pilot would take, or 0 for any.
	life time.Duration
	// members are in the order of the fleet. Tasks go to the first with room, so that
	// the last fall idle and leave.
	members []*flyer

	// In one cycle, free has the members that may have a core free, and early those that
	// may take a task ahead. stocked is set if one has been sent some.
	round       int
	free, early []*flyer
	stocked     bool
}

// lifeOf returns the longest task for a new pilot of that wall time. A second margin allows
// for its start.
func lifeOf(walltime job.Seconds) time.Duration {
	if walltime == 0 {
		return 0
	}
	return max(1, walltime.Duration()-2*pilot.Margin(walltime))
}

func (c *crew) outlasts(span time.Duration) bool { return c.life == 0 || span <= c.life }

// vacant reports whether q is a crew with no pilots.
func (q *queue) vacant() bool { return q.crew != nil && len(q.crew.members) == 0 }

// crewOf returns the queue for a pilot that runs, or nil if the site may have no more.
func (g *Grid) crewOf(s *site, p *flyer) *queue {
	f, k := &s.fleet, kind{p.Queue, p.Asked, p.Granted, fmt.Sprintf("%#v", p.Attributes)}
	k.granted.Walltime = 0
	q := f.byKind[k]
	if q == nil {
		if len(f.crews) >= f.mostCrews {
			p.Note = tooVaried
			return nil
		}
		q = g.newCrew(s, &crew{kind: k, attributes: p.Attributes})
		f.crews, f.byKind[k] = append(f.crews, q), q
	}
	q.crew.life, p.Attributes = lifeOf(p.Granted.Walltime), q.crew.attributes
	return q
}

// mostCrews returns how many a site may have.
func mostCrews(h *host.Host) int {
	largest := 0
	for _, q := range h.Queues {
		largest = max(largest, len(q.Attributes))
	}
	return min(maxCrews, maxCrewAttributes/max(1, len(h.Attributes)+largest))
}

// disband drops the crews for which drop is true.
func (g *Grid) disband(f *fleet, drop func(*queue) bool) {
	f.crews = slices.DeleteFunc(f.crews, func(q *queue) bool {
		if !drop(q) {
			return false
		}
		for _, p := range q.crew.members {
			p.stand(nil)
			p.Note = tooVaried
		}
		if delete(f.byKind, q.crew.kind); q == f.landed {
			f.landed = nil
		}
		g.laidOut = false
		return true
	})
}

func (g *Grid) newCrew(s *site, c *crew) *queue {
	q := &queue{grid: g, site: s, name: c.queue, crew: c, load: &load{all: new(crowd)}, lore: g.lore(s, c.queue), changed: map[string]stamp{}}
	g.laidOut = false
	q.describeCrew()
	return q
}

// describeCrew lays the node's attributes over those of the batch queue, so that an
// expression which suited that still does.
func (q *queue) describeCrew() {
	h, c := &q.site.host, q.crew
	scope := host.Attributes{host.QueueName: host.Text(q.name)}
	if maps.Copy(scope, h.Attributes); h.Queue(q.name) != nil {
		scope = h.Scope(slices.IndexFunc(h.Queues, func(hq host.Queue) bool { return hq.Name == q.name }))
	}
	maps.Copy(scope, c.attributes)
	scope[host.QueuePilot], scope[host.QueueStatus] = host.Number(1), host.Text(host.StatusUp)
	shape := shape{
		cores: q.shape.cores, nodeCores: c.granted.Cores, nodeGPUs: c.granted.GPUs, nodeMemory: c.granted.Memory,
		runtimes: scope[host.ContainerRuntimes].Text,
	}
	q.observe(scope, shape, "", q.grid.tick())
}

// stand has a pilot take the tasks of one crew, or with nil, none. [Grid.regroup] must follow.
func (p *flyer) stand(q *queue) {
	if p.queue != nil {
		p.queue.count(p, -1)
	}
	if p.queue = q; q != nil {
		q.count(p, +1)
	}
}

func (q *queue) count(p *flyer, sign int) {
	q.shape.cores, q.crew.round = q.shape.cores+sign*p.Granted.Cores, 0
	q.load.all.join(p.usage, sign)
	q.load.all.changes++
}

// surveyCrew is [queue.survey] for a crew. Only a cycle's first looks at every member.
func (q *queue) surveyCrew(now time.Time) (open bool) {
	c := q.crew
	if round := q.grid.pool.round + 1; c.round != round {
		c.round, c.free, c.early, c.stocked, q.widest = round, c.free[:0], c.early[:0], false, 0
		for _, p := range c.members {
			if p.reserved = (usage{}); now.Before(p.restUntil) {
				continue
			}
			idle, widest := p.idle(), q.widestIn(now, p)
			if idle > 0 {
				c.free = append(c.free, p)
			}
			if widest > max(0, idle) {
				c.early = append(c.early, p)
			}
			c.stocked, q.widest = c.stocked || idle < 0, max(q.widest, widest)
		}
	}
	for len(c.free) > 0 && c.free[0].idle() <= 0 {
		c.free = c.free[1:]
	}
	for len(c.early) > 0 && q.widestIn(now, c.early[0]) <= 0 {
		c.early = c.early[1:]
	}
	return len(c.free)+len(c.early) > 0 || c.stocked
}

func (q *queue) widestIn(now time.Time, p *flyer) int {
	return p.idle() + p.pace.ahead(now, q.site.lead())
}

// roomIn returns the first of some pilots that can start a task now, or nil.
func roomIn(pilots []*flyer, now time.Time, r job.Resources, span time.Duration) *flyer {
	for _, p := range pilots {
		if p.lack(r) == none && p.lasts(now, span) && !now.Before(p.restUntil) {
			return p
		}
	}
	return nil
}

// lineIn returns a pilot at which a task may wait for its cores, or nil. A crew gets no more
// ahead than one machine: the daemon could not keep up with more, and each takes memory.
func (q *queue) lineIn(now time.Time, r job.Resources, span time.Duration) *flyer {
	if reached(q.site.jobs()+1, q.site.OwnJobs) || q.load.all.cores >= q.shape.cores+mostAhead {
		return nil
	}
	for _, p := range q.crew.early {
		if p.reserved == (usage{}) && p.lack(r) == noCores && r.Cores <= q.widestIn(now, p) && p.lasts(now, span+aheadSlack(span)) {
			return p
		}
	}
	return nil
}

// aheadSlack leaves an unknown span unknown.
func aheadSlack(span time.Duration) time.Duration { return min(span, LongestLead) }

// hopeIn returns the pilot that is nearest to having room for a task, or nil if none has the
// time. What is kept there for the task only brings it nearer, so the task's turn comes.
func (c *crew) hopeIn(now time.Time, r job.Resources, span time.Duration) (hope *flyer) {
	least := math.Inf(1)
	for _, p := range c.members {
		if short := p.shortOf(r); short < least && p.lasts(now, span) {
			hope, least = p, short
		}
	}
	return hope
}

// obstacle returns what keeps a task from all of the crew's pilots.
func (c *crew) obstacle(now time.Time, r job.Resources, span time.Duration) obstacle {
	switch {
	case roomIn(c.members, now, r, span) != nil:
		return none
	case c.hopeIn(now, r, span) == nil:
		return noTime
	}
	return pilotsFull
}

// tooSmall says what an empty pilot lacks for r, or returns "".
func (c *crew) tooSmall(r job.Resources) string {
	switch has := c.granted; {
	case r.Cores > has.Cores:
		return fmt.Sprintf("CORES: the job needs %d, and a pilot has %d", r.Cores, has.Cores)
	case r.GPUs > has.GPUs:
		return fmt.Sprintf("GPUS: the job needs %d, and a pilot has %d", r.GPUs, has.GPUs)
	case r.Memory > has.Memory && has.Memory > 0:
		return fmt.Sprintf("MEMORY: the job needs %s, and a pilot has %s", r.Memory, has.Memory)
	}
	return ""
}
