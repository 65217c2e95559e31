package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"

	"golang.org/x/sync/semaphore"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A batcher runs tasks as batch jobs. All that it knows is in the attempts'
// directories, so an agent on any login node can carry on from it.
type batcher struct {
	agent  *agent
	poller *poller
	// submits go a few at a time, as the batch system is shared.
	submits *semaphore.Weighted
}

func newBatcher(ctx context.Context, a *agent) *batcher {
	return &batcher{agent: a, poller: newPoller(ctx, a.site), submits: semaphore.NewWeighted(2)}
}

func batchName(token job.Token) string { return "gw-" + string(token) }

func (b *batcher) job(task *wire.Task) batch.Job {
	dir := string(b.agent.attempt(task.Token))
	return batch.Job{
		Name:      batchName(task.Token),
		Queue:     task.Queue,
		Resources: task.Resources,
		Dir:       dir,
		Command:   []string{b.agent.program, "agent", "run", dir},
	}
}

func (b *batcher) run(ctx context.Context, t *attempt, o order, system batch.System) wire.Result {
	o.Env = shell.WithoutFunc(o.Env, system.Owns)
	for _, v := range b.agent.site.current().ToolEnv {
		if name := shell.NameOf(v); !system.Owns(name) {
			o.Withheld = append(o.Withheld, name)
		}
	}
	if err := b.submits.Acquire(t.welcome, 1); err != nil {
		return wire.Result{Cancelled: true}
	}
	handle, err := b.submit(ctx, t.dir, o, system)
	b.submits.Release(1)
	if refusal, ok := errors.AsType[*job.Fault](err); ok {
		return b.conclude(t, wire.Result{Fault: refusal})
	}
	// After any other error the job may have been taken. Its name will tell.
	return b.conclude(t, b.follow(ctx, t, trail{handle: handle, submitErr: err, silent: o.Task.Saving.Every == 0 && o.Task.MinShare == 0}))
}

func (b *batcher) submit(ctx context.Context, dir attemptDir, o order, system batch.System) (batch.Handle, error) {
	if err := cmp.Or(os.MkdirAll(string(dir), 0o700), save(dir.order(), o)); err != nil {
		return "", setUpFault(job.BlameSite, "cannot make the work directory", err)
	}
	// A submit is never cut short, which would only leave its outcome unknown.
	handle, err := system.Submit(context.WithoutCancel(ctx), b.job(o.Task))
	if err != nil {
		return "", err
	}
	if err := save(dir.handle(), handle); err != nil {
		slog.Error("note a batch job's ID", "error", err)
	}
	return handle, nil
}

// conclude records a result, since the batch system soon forgets its part of it.
func (b *batcher) conclude(t *attempt, r wire.Result) wire.Result {
	if err := save(t.dir.result(), r); err != nil {
		slog.Error("note a batch job's end", "error", err)
	}
	return r
}

// recover takes up the batch jobs that other agents have left in the directory.
func (b *batcher) recover(ctx context.Context) {
	entries, err := os.ReadDir(b.agent.attemptDirs())
	if err != nil {
		slog.Error("list the attempts", "error", err)
	}
	for _, e := range entries {
		token := job.Token(e.Name())
		dir := b.agent.attempt(token)
		if b.agent.find(token) != nil {
			continue
		}
		if _, err := os.Stat(dir.order()); errors.Is(err, os.ErrNotExist) {
			_ = tree.Remove(string(dir)) // never submitted; a new start furnishes it again
			continue
		}
		handle, _ := load[batch.Handle](dir.handle()) // absent if the submit's answer was lost
		first := wire.Status{Token: token, Phase: job.PhaseStageIn, Handle: string(handle)}
		if result, err := load[wire.Result](dir.result()); err == nil {
			first.Phase, first.Result = job.PhaseStageOut, &result
		}
		b.agent.adopt(ctx, first, false, func(ctx context.Context, t *attempt) wire.Result {
			if b.agent.site.current().Remote() {
				return b.conclude(t, b.agent.carrier.resume(ctx, t))
			}
			o, err := load[order](dir.order())
			return b.conclude(t, b.follow(ctx, t, trail{handle: handle, older: err == nil && !o.Freezes}))
		})
	}
}
