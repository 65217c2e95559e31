package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A carrier runs tasks beyond a [batch.Passage]. It carries an attempt's directory there, and
// brings back what the daemon will ask for, under names of its own choice. Nothing that
// comes back is unpacked here.
type carrier struct {
	agent      *agent
	installing *semaphore.Weighted
	// failedSubmits counts those since the last that worked.
	failedSubmits atomic.Int32
	// doubt is set, to a directory to probe, while the site may be out of reach.
	doubt atomic.Pointer[string]

	mu     sync.Mutex
	remote batch.Remote
	// opened is the configuration of remote, in its driver's own type.
	opened reflect.Value
}

func newCarrier(a *agent) *carrier { return &carrier{agent: a, installing: semaphore.NewWeighted(1)} }

var notPlain = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// remoteDir names a directory in GridWay's manner, and so that no script need quote it.
func remoteDir(task *wire.Task, unique string) string {
	return notPlain.ReplaceAllString(".gw_"+shell.Getenv(task.Facts, "GW_USER")+"_"+unique, "_")
}

func (c *carrier) job(task *wire.Task) batch.RemoteJob {
	return batch.RemoteJob{
		Name: batchName(task.Token), Queue: task.Queue, Resources: task.Resources, Facts: task.Facts,
		Dir: remoteDir(task, string(task.Token)), Local: string(c.agent.attempt(task.Token)), Inputs: elementInputs,
	}
}

// ready waits for the site's first set-up.
func (c *carrier) ready(ctx context.Context) readiness {
	ready, _ := c.agent.site.await(context.WithoutCancel(ctx)) // which therefore cannot fail
	return ready
}

// run takes a task from its start.
func (c *carrier) run(ctx context.Context, t *attempt, o order) wire.Result {
	o.Task.Inherit = nil // it tells of this machine
	err := os.MkdirAll(string(t.dir), 0o700)
	if err == nil {
		err = c.agent.cache.pack(t.welcome, t.dir.file(parcelFile), o)
	}
	if err == nil {
		err = save(t.dir.order(), o)
	}
	switch {
	case t.welcome.Err() != nil:
		return wire.Result{Cancelled: true}
	case err != nil:
		return wire.Result{Fault: setUpFault(job.BlameSite, "cannot make the work directory", err)}
	}
	return c.resume(ctx, t)
}

// resume takes a task that has its parcel from wherever an agent has left it.
func (c *carrier) resume(ctx context.Context, t *attempt) wire.Result {
	o, err := load[order](t.dir.order())
	if err != nil {
		return wire.Result{Fault: job.NewFault(job.BlameLost, "lost", err)}
	}
	j := &journey{carrier: c, attempt: t, task: o.Task, tr: trail{older: !o.Freezes}}
	j.way, _ = load[waybill](c.waybill(t.token)) // absent until something is sent
	if _, err := c.agent.site.await(t.welcome); err != nil && !j.way.Submitted {
		return wire.Result{Cancelled: true}
	}
	if !j.way.Submitted {
		if err := j.handOver(ctx); err != nil {
			return j.unsent(err)
		}
		if refusal, ok := errors.AsType[*job.Fault](j.submitErr); ok {
			return wire.Result{Fault: refusal}
		}
	}
	return j.follow(ctx)
}

// connect keeps the remote that c has, and its work, unless its configuration differs.
func connect[Config any](c *carrier, open func(Config) (batch.Remote, error), config Config) (batch.Remote, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remote != nil && reflect.DeepEqual(config, c.opened.Interface()) {
		return c.remote, nil
	}
	remote, err := open(config)
	if err != nil {
		return nil, err
	}
	if c.remote != nil {
		go c.remote.Close()
	}
	c.remote, c.opened = remote, reflect.ValueOf(config)
	return remote, nil
}

func (c *carrier) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remote != nil {
		c.remote.Close()
	}
}

// probe tells whether a site takes requests.
func probe(ctx context.Context, remote batch.Passage, dir string) error {
	if err := remote.Make(ctx, dir); err != nil {
		return err
	}
	return remote.Remove(ctx, dir)
}

// reach returns an outage for as long as a site that a job has missed stays out of reach.
// The agent itself is always in reach, so nothing else tells the daemon that its jobs may
// be lost.
func (c *carrier) reach(ctx context.Context, remote batch.Passage) error {
	dir := c.doubt.Load()
	if dir == nil {
		return nil
	}
	if err := probe(ctx, remote, *dir); err != nil {
		return &host.Outage{Step: host.StepConnect, Message: err.Error()}
	}
	c.doubt.Store(nil)
	return nil
}

// install sends the program unless the site has it, and returns its directory. That is
// this agent's own, so that no other writes a program that a job is running.
func (c *carrier) install(ctx context.Context, ready readiness, task *wire.Task) (dir string, err error) {
	if err := c.installing.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer c.installing.Release(1)
	sum := sha256.Sum256([]byte(c.agent.node + c.agent.root + string(ready.build.hash)))
	dir = remoteDir(task, fmt.Sprintf("program-%x", sum[:8]))
	mark := filepath.Join(c.agent.installed(), dir)
	if _, err := os.Stat(mark); err == nil {
		return dir, nil
	}
	c.uninstall(ctx, ready.remote)
	if err := ready.remote.Make(ctx, dir); err != nil {
		return "", err
	}
	if err := ready.remote.Send(ctx, dir, batch.File{Name: "gw", Local: ready.build.path, Size: sizeOf(ready.build.path), Executable: true}); err != nil {
		return "", err
	}
	return dir, cmp.Or(os.MkdirAll(c.agent.installed(), 0o700), os.WriteFile(mark, nil, 0o600))
}

// uninstall removes the programs of past releases, unless a job may need one.
func (c *carrier) uninstall(ctx context.Context, remote batch.Passage) {
	if c.agent.count(func(t *attempt) bool { return !t.over() }) > 1 {
		return
	}
	marks, _ := os.ReadDir(c.agent.installed()) // absent until the first
	for _, m := range marks {
		if os.Remove(filepath.Join(c.agent.installed(), m.Name())) == nil {
			_ = remote.Remove(ctx, m.Name()) // a leftover harms nothing
		}
	}
}
