package scheduler

import (
	"fmt"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

type queue struct {
	// What a pick reads of every open queue comes first, to share a cache line.
	site *site
	// index is the queue's place in Grid.queues.
	index int
	// widest bounds the cores of the jobs that this cycle can place here.
	widest int
	// The last change to anything, to the shape, and to each attribute.
	touched, reshaped stamp
	changed           map[string]stamp
	// learnedAt is the last change that may have altered the lore's figures, and addedAt that
	// as of which the scope has them.
	learnedAt, addedAt stamp

	// crew is set if the queue stands for pilots.
	crew *crew

	load *load
	lore *lore
	// counted is the crowd's changes as of the last recount.
	counted int

	grid *Grid
	name string

	// scope is what expressions read. Its QUEUE_FREENODECOUNT is kept net of
	// what was sent since the report, which gave idle and knew of reported cores of ours.
	scope          host.Attributes
	idle, reported int
	shape          shape
	// closed is the status of a queue that starts no jobs.
	closed, denied string

	// reserved is kept free, for the length of one cycle, for jobs that are
	// first in line and do not fit yet. claim is what the very first takes.
	reserved usage
	claim    job.Resources
}

// A shape is the largest job that a queue takes. Zeros do not limit, except
// that zero GPUs are none.
type shape struct {
	cores, nodeCores, nodeGPUs int
	nodeMemory                 job.Megabytes
	walltime                   job.Seconds
	runtimes                   string
	// noConsole is that of the site.
	noConsole string
}

func newQueue(g *Grid, s *site, name string) *queue {
	return &queue{grid: g, site: s, name: name, load: s.load(name), lore: g.lore(s, name), changed: map[string]stamp{}}
}

func (q *queue) place() Place {
	if q.crew != nil {
		return Place{q.site.Name, q.name, anyPilot}
	}
	return Place{Site: q.site.Name, Queue: q.name}
}

// batch reports whether a job that goes to q has to pass a batch system.
func (q *queue) batch() bool { return q.site.Batch && q.crew == nil }

func shapeOf(scope host.Attributes) shape {
	number := func(name string) int { return int(scope[name].Number) }
	return shape{
		cores:      number(host.QueueNodeCount),
		nodeCores:  number(host.QueueNodeCores),
		nodeGPUs:   number(host.QueueNodeGPUs),
		nodeMemory: job.Megabytes(number(host.QueueNodeMemMB)),
		walltime:   job.Seconds(60 * scope[host.QueueMaxTime].Number),
		runtimes:   scope[host.ContainerRuntimes].Text,
	}
}

func (q *queue) observe(scope host.Attributes, shape shape, denied string, now stamp) {
	if shape.noConsole = q.site.host.NoConsole; shape != q.shape || denied != q.denied {
		q.shape, q.denied, q.reshaped = shape, denied, now
	}
	if q.closed = scope[host.QueueStatus].Text; host.Starts(q.closed) {
		q.closed = ""
	}
	q.idle = int(scope[host.QueueFreeNodeCount].Number)
	// Our jobs that still wait will take cores which the report counts as idle.
	all := q.load.all
	if q.reported, q.counted = all.cores, all.changes; all.jobs() > 0 {
		q.reported -= all.cores * all.waiting / all.jobs()
	}
	scope[host.QueueFreeNodeCount] = host.Number(q.free())
	for _, attributes := range []host.Attributes{scope, q.scope} {
		for name := range attributes {
			was, had := q.scope[name]
			if is, has := scope[name]; is != was || has != had {
				q.changed[name] = now
			}
		}
	}
	q.scope, q.touched, q.learnedAt = scope, now, now
}

// update brings the scope up to date with what any user has sent or got back.
func (q *queue) update() {
	if q.counted != q.load.all.changes {
		q.recount()
	}
}

// undescribed, as a crew's count, has its scope made afresh when that is next read. A site
// may describe itself more often than that.
const undescribed = -1

func (q *queue) recount() {
	if q.counted == undescribed {
		q.describeCrew()
		return
	}
	now := q.grid.tick()
	q.counted = q.load.all.changes
	q.scope[host.QueueFreeNodeCount] = host.Number(q.free())
	q.changed[host.QueueFreeNodeCount], q.touched = now, now
}

// free returns the cores that are idle, as far as we know. Those of a queue that starts
// no jobs are of no use.
func (q *queue) free() int {
	if q.closed != "" {
		return 0
	}
	if q.batch() {
		return max(0, min(q.idle-(q.load.all.cores-q.reported), max(q.idle, q.shape.cores)))
	}
	if q.site.link != linkUp && q.crew == nil { // all that is known may be what a source has published
		return max(0, min(q.idle, q.shape.cores-q.load.all.cores))
	}
	return max(0, q.shape.cores-q.load.all.cores)
}

// hasIdle reports whether the queue shows so many idle cores, and is believed.
func (q *queue) hasIdle(cores int) bool { return q.free() >= cores && !q.load.doubted }

// misfit says why the queue could never take a job with need, or returns "".
func (q *queue) misfit(need Need) string {
	r, s := need.Resources, q.shape
	// The ranks of an MPI job may spread over a batch system's nodes.
	parts := 1
	if q.batch() {
		parts = max(1, r.Ranks)
	}
	switch {
	case q.denied != "":
		return q.denied
	case need.Interactive && s.noConsole != "":
		return "the job is interactive, and " + s.noConsole
	case need.Workdir != "" && q.site.apart():
		return "the job runs in place, and the site shares no files"
	case need.Workdir != "" && !q.site.sees(need.Workdir):
		return fmt.Sprintf("the job runs in place, and the site's shared_paths do not cover %s", need.Workdir)
	case q.crew != nil && r.Ranks > 0:
		return "an MPI job needs an allocation of its own"
	case q.crew != nil && need.Outlasts >= NoPilot:
		return "too many pilots have ended under the job; after gw kill, gw retry lets it try them again"
	case q.crew != nil && q.crew.tooSmall(r) != "":
		return q.crew.tooSmall(r)
	case s.cores > 0 && r.Cores > s.cores:
		return fmt.Sprintf("CORES: the job needs %d, and the queue has %d", r.Cores, s.cores)
	case s.nodeCores > 0 && r.Cores/parts > s.nodeCores:
		return fmt.Sprintf("CORES: the job needs %d on one node, and the largest has %d", r.Cores/parts, s.nodeCores)
	case r.GPUs > s.nodeGPUs:
		return fmt.Sprintf("GPUS: the job needs %d, and a node has at most %d", r.GPUs, s.nodeGPUs)
	case s.nodeMemory > 0 && r.Memory/job.Megabytes(parts) > s.nodeMemory:
		return fmt.Sprintf("MEMORY: the job needs %s, and a node has at most %s", r.Memory, s.nodeMemory)
	case s.walltime > 0 && r.Walltime > s.walltime && !need.InStages:
		return fmt.Sprintf("WALLTIME: the job needs %s, and the queue's limit is %s", r.Walltime, s.walltime)
	case need.Containment.Image != "":
		if _, err := need.Containment.Choose(s.runtimes); err != nil {
			return "CONTAINER: " + err.Error()
		}
	}
	return ""
}
