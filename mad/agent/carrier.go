package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/external"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// sendTries is how often a copy to a site is tried before the site is blamed, and how many
// submits in a row may go unanswered.
const sendTries = 3

// A carrier runs tasks at a [batch.Remote]. It carries an attempt's directory there, and
// brings back what the daemon will ask for, under names of its own choice. Nothing that
// comes back is unpacked here.
type carrier struct {
	agent      *agent
	installing *semaphore.Weighted
	// failedSubmits counts those since the last that worked.
	failedSubmits atomic.Int32

	mu     sync.Mutex
	remote batch.Remote
	config external.Config
}

func newCarrier(a *agent) *carrier { return &carrier{agent: a, installing: semaphore.NewWeighted(1)} }

// A waybill records what an attempt has at the site. It is written before what it tells
// of is done, and outlasts the attempt until the site is clear of it.
type waybill struct {
	Dir       string       `json:"dir"`
	Submitted bool         `json:"submitted,omitempty"`
	Handle    batch.Handle `json:"handle,omitempty"`
	// Path is where Dir is, if the job has run. With Kept it is left there for keptAge.
	Path string `json:"path,omitempty"`
	Kept bool   `json:"kept,omitempty"`
}

func (c *carrier) waybill(token job.Token) string {
	return filepath.Join(c.agent.waybills(), string(token))
}

var notPlain = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// remoteDir names a directory in GridWay's manner, and so that no script need quote it.
func remoteDir(task *wire.Task, unique string) string {
	return notPlain.ReplaceAllString(".gw_"+shell.Getenv(task.Facts, "GW_USER")+"_"+unique, "_")
}

func (c *carrier) job(task *wire.Task) batch.RemoteJob {
	return batch.RemoteJob{
		Name: batchName(task.Token), Queue: task.Queue, Resources: task.Resources, Facts: task.Facts,
		Dir: remoteDir(task, string(task.Token)), Local: string(c.agent.attempt(task.Token)),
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
	j := &journey{carrier: c, attempt: t, task: o.Task}
	if j.way, _ = load[waybill](c.waybill(t.token)); !j.way.Submitted { // absent until something is sent
		if err := j.send(); t.welcome.Err() != nil {
			return wire.Result{Cancelled: true}
		} else if err != nil {
			return wire.Result{Fault: setUpFault(job.BlameSite, "cannot send the job", err)}
		}
		if fault := j.submit(ctx); fault != nil {
			return wire.Result{Fault: fault}
		}
	}
	return j.follow(ctx)
}

// send makes the attempt's directory at the site. Until it is submitted, that can be begun
// again at no risk.
func (j *journey) send() error {
	j.way = waybill{Dir: j.job(j.task).Dir}
	if err := j.note(); err != nil {
		return err
	}
	for try := 1; ; try++ {
		err := j.sendOnce(j.welcome)
		if err == nil || try == sendTries {
			return err
		}
		select {
		case <-time.After(time.Duration(try) * j.interval() / hurryFactor):
		case <-j.welcome.Done():
			return err
		}
	}
}

func (j *journey) sendOnce(ctx context.Context) error {
	ready, err := j.agent.site.await(ctx)
	if err != nil {
		return err
	}
	program, err := j.install(ctx, ready, j.task)
	if err != nil {
		return err
	}
	first, wrapper, parcel := j.outgoing(bulletinFile), j.outgoing(batch.Wrapper), j.outgoing(parcelFile)
	wrapper.Executable = true
	err = cmp.Or(
		os.WriteFile(first.Local, codec.Encode(bulletin{}), 0o600),
		os.WriteFile(wrapper.Local, fmt.Appendf(nil, wrapperScript, j.way.Dir, program, noProgram), 0o600),
	)
	if err == nil {
		err = ready.remote.Make(ctx, j.way.Dir)
	}
	if err != nil {
		return err
	}
	return ready.remote.Send(ctx, j.way.Dir, first, wrapper, parcel)
}

func (j *journey) outgoing(name string) batch.File {
	return batch.File{Name: name, Local: j.dir.file(name), Size: sizeOf(j.dir.file(name))}
}

// wrapperScript is what a site runs. A batch system may run a copy of it from elsewhere.
const wrapperScript = `#!/bin/sh
dir=$(dirname -- "$0")
[ -f "$dir/` + bulletinFile + `" ] || dir=$HOME/%[1]s
cd -- "$dir" || exit
[ -x ../%[2]s/gw ] || { echo '%[3]s' >&2; exit 127; }
exec ../%[2]s/gw agent visit .
`

const noProgram = "the gw program is gone from the site"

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
func (c *carrier) uninstall(ctx context.Context, remote batch.Remote) {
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

// submit returns a fault only if nothing was handed over. It is never cut short or tried
// again: after an error the site may have the job, which the bulletin will tell.
func (j *journey) submit(ctx context.Context) *job.Fault {
	submits := j.agent.batch.submits
	_ = submits.Acquire(context.WithoutCancel(ctx), 1) // which therefore cannot fail
	defer submits.Release(1)
	defer j.agent.detain(j.attempt)()
	j.way.Submitted = true
	if err := j.note(); err != nil {
		return setUpFault(job.BlameSite, "cannot make the work directory", err)
	}
	_ = os.Remove(j.dir.file(parcelFile)) // it only takes up room
	if j.way.Handle, j.submitErr = j.ready(ctx).remote.Submit(context.WithoutCancel(ctx), j.job(j.task)); j.submitErr != nil {
		j.mishap = j.failedSubmits.Add(1) < sendTries && !errors.Is(j.submitErr, batch.ErrRefused)
		return nil
	}
	j.failedSubmits.Store(0)
	if err := cmp.Or(j.note(), save(j.dir.handle(), j.way.Handle)); err != nil {
		slog.Error("note a batch job's ID", "error", err)
	}
	j.agent.update(j.attempt, wire.Status{Phase: job.PhaseQueued, Handle: string(j.way.Handle)})
	return nil
}

func (j *journey) note() error {
	return cmp.Or(os.MkdirAll(j.agent.waybills(), 0o700), save(j.waybill(j.token), j.way))
}

// keep has an attempt's directory stay at the site, and returns its path there.
func (c *carrier) keep(token job.Token) (string, error) {
	way, err := load[waybill](c.waybill(token))
	if err != nil {
		return "", err
	}
	way.Kept = true
	return way.Path, save(c.waybill(token), way)
}

// clear rids the site of an attempt that is over. If it cannot, the waybill stays for
// [carrier.sweep], until keptAge has passed.
func (c *carrier) clear(ctx context.Context, token job.Token) {
	path := c.waybill(token)
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	way, err := load[waybill](path)
	patience, cancel := context.WithTimeout(ctx, linger)
	defer cancel()
	ready, _ := c.agent.site.await(patience) // without it there is no remote
	remote, old := ready.remote, time.Since(info.ModTime()) > keptAge
	if err != nil || remote == nil {
		return
	}
	defer remote.Forget(batchName(token))
	if way.Kept && !old {
		return
	}
	if way.Handle != "" {
		// Without its directory, a job that is still in line can only fail.
		_ = remote.Cancel(ctx, batchName(token), way.Handle)
	}
	for range sendTries {
		if err = remote.Remove(ctx, way.Dir); err == nil {
			break
		}
	}
	if err == nil || old {
		err = errors.Join(err, os.Remove(path))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("clean up at the site", "error", err)
	}
}

// sweep clears the site of forgotten attempts.
func (c *carrier) sweep(ctx context.Context) {
	entries, _ := os.ReadDir(c.agent.waybills()) // absent at other kinds of site
	for _, e := range entries {
		token := job.Token(e.Name())
		if _, err := os.Stat(string(c.agent.attempt(token))); errors.Is(err, fs.ErrNotExist) {
			c.clear(ctx, token)
		}
	}
}
