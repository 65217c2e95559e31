package agent

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/procs"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// pulseEvery is how often a visitor, or a runner in a batch job, shows that it lives.
const pulseEvery = 30 * time.Second

// A visitor is the agent inside a job at a site that shares no files with its carrier.
type visitor struct {
	dir       attemptDir
	arrivedAt time.Time
	// courier is nil if the carrier reaches dir itself.
	courier *courier

	mu   sync.Mutex
	last bulletin
	// length is that of the bulletin's whole entries.
	length int64
}

func newVisitor(path string) (*visitor, error) {
	path, err := filepath.Abs(path)
	dir := attemptDir(path)
	return &visitor{dir: dir, arrivedAt: time.Now(), last: bulletin{Dir: path}, length: sizeOf(dir.file(bulletinFile))}, err
}

// visit is a visitor's life. The batch system's SIGTERM ends granted.
func visit(granted context.Context, path string) error {
	v, err := newVisitor(path)
	if err != nil {
		return err
	}
	h, won := hold{patient: granted}, false
	if err := h.do(func() (err error) { won, err = v.dir.take(); return err }); !won {
		return err // the batch system has started it a second time
	}
	v.tell(func(*bulletin) {}) // which shows a carrier that it sees the visitor's own directory
	go v.beat()
	return v.stay(granted)
}

// stay runs the attempt that the visitor has claimed.
func (v *visitor) stay(granted context.Context) error {
	h := hold{patient: granted}
	o, fault := v.prepare(granted)
	if err := granted.Err(); err != nil {
		return context.Cause(granted)
	}
	if goAhead, err := v.decide(&h); !goAhead {
		return err
	}
	result, size := wire.Result{Fault: fault}, int64(0)
	if fault == nil {
		result = o.runGranted(granted, v.dir, v.liaison(), v.told)
		if err := v.dir.packOutputs(context.WithoutCancel(granted), v.dir, o.Task, result, nil); err != nil {
			result.Fault = job.NewFault(job.BlameSite, "cannot save the output", err)
		}
		size = sizeOf(v.dir.file(outputsFile))
		explainEviction(&result, o.Task, time.Since(v.arrivedAt))
		if v.courier != nil && o.Task.Wrapper != "" {
			v.courier.resendStreams()
		}
	}
	// The batch system brings nothing back from a job that it has ended.
	follow := v.courier != nil && size > 0 && granted.Err() == nil
	return v.announce(&h, func(b *bulletin) { b.Exit, b.OutputsSize, b.OutputsFollow = &result, size, follow })
}

// announce returns once the carrier can read a change of the bulletin, and the visitor all
// the orders that were given before.
func (v *visitor) announce(h *hold, change func(*bulletin)) error {
	if err := h.do(func() error { return v.post(change) }); err != nil || v.courier == nil {
		return err
	}
	return v.courier.settle(h.patient)
}

func (v *visitor) beat() {
	for ticks := time.Tick(pulseEvery); ; <-ticks {
		// In place and at one length, so that it needs no room on a full disk.
		_ = writeAt(v.dir.file(pulseFile), []byte(time.Now().UTC().Format(time.DateTime)), 0) // the next may succeed
	}
}

func (v *visitor) has(name string) bool {
	_, err := os.Stat(v.dir.file(name))
	return err == nil
}

// prepare does all that comes before the program. The attempt can still be taken back.
func (v *visitor) prepare(granted context.Context) (order, *job.Fault) {
	ctx, cancel := context.WithCancel(granted)
	defer cancel()
	go func() {
		for since := time.Now(); ctx.Err() == nil && !v.barred(); {
			<-nextLook(since)
		}
		cancel()
	}()
	c := &cache{dir: v.dir.file("cache")}
	defer tree.Remove(c.dir) //nolint:errcheck // a leftover goes with the attempt
	if err := os.Mkdir(c.dir, 0o700); err != nil {
		return order{}, setUpFault(job.BlameSite, "cannot make the work directory", err)
	}
	o, err := c.unpack(v.dir.file(parcelFile))
	if err != nil {
		return o, setUpFault(job.BlameSite, "cannot unpack the inputs", err)
	}
	_ = os.Remove(v.dir.file(parcelFile)) // it only takes up room
	if err := c.furnish(ctx, v.dir, v.dir, o.Task); err != nil {
		return o, inputFault(err)
	}
	if o.Env, err = v.environment(ctx, o.Setup); err != nil {
		return o, job.NewFault(job.BlameSite, "the site's setup failed", err)
	}
	if err := o.runPreWrapper(ctx, v.dir); err != nil {
		return o, startFault(err)
	}
	return o, nil
}

// environment is the batch job's own. Only set-up lines call for a login shell.
func (v *visitor) environment(ctx context.Context, setup string) ([]string, error) {
	if setup == "" {
		return os.Environ(), nil
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	env, err := logIn(ctx, program, string(v.dir), setup)
	return env.setUp, err
}

// barred errs towards yes: the directory is removed once the attempt is taken back.
func (v *visitor) barred() bool {
	_, err := os.Stat(v.dir.file(barFile))
	return !errors.Is(err, fs.ErrNotExist) || !v.has(batch.Wrapper)
}

// decide settles whether the program starts, as [standing] describes.
func (v *visitor) decide(h *hold) (goAhead bool, err error) {
	stand := func(s standing) error { return v.announce(h, func(b *bulletin) { b.Standing = s }) }
	if err := stand(deciding); err != nil {
		return false, err
	}
	if v.barred() {
		return false, stand(declined)
	}
	err = stand(started)
	return err == nil, err
}

func (v *visitor) post(change func(*bulletin)) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	change(&v.last)
	data := codec.Encode(v.last)
	err := writeAt(v.dir.file(bulletinFile), data, v.length)
	if err == nil {
		v.length += int64(len(data))
	}
	return err
}

// tell is post for what the job can go on without.
func (v *visitor) tell(change func(*bulletin)) {
	if err := v.post(change); err != nil { // the next entry repeats it
		slog.Warn("note how a job stands", "error", err)
	}
	if v.courier != nil {
		chans.Poke(v.courier.wake)
	}
}

func (v *visitor) liaison() liaison {
	return liaison{
		started: func(int) {},
		saved: func(number int) {
			v.tell(func(b *bulletin) { b.Checkpoint, b.CheckpointSize = number, sizeOf(v.dir.checkpoint(number)) })
		},
		starved: func(starved bool) { v.tell(func(b *bulletin) { b.Starved = starved }) },
		stays:   func(why string) { v.tell(func(b *bulletin) { b.Stays = why }) },
		suspended: func(s wire.Suspension, _ procs.Frozen) {
			v.tell(func(b *bulletin) { b.Suspension = s })
		},
	}
}

// told returns the carrier's order. One that has removed the directory has given up.
func (v *visitor) told() job.Verb {
	v.mu.Lock()
	turn, stays := v.last.Turn, v.last.Stays != ""
	v.mu.Unlock()
	switch _, err := os.Stat(v.dir.file(bulletinFile)); {
	case v.has(cancelFile), errors.Is(err, fs.ErrNotExist):
		return job.Cancel
	case !stays && v.has(vacateFile):
		return job.Vacate
	case v.has(turnFile(turn + 1)):
		v.tell(func(b *bulletin) { b.Turn = turn + 1 })
		return verbOfTurn(turn + 1)
	}
	return ""
}

// explainEviction blames the job for being ended at its wall time. The batch system's
// clock starts before the runner's, and such a site does not say why it has ended a job.
func explainEviction(r *wire.Result, task *wire.Task, stayed time.Duration) {
	limit := task.Resources.Walltime
	late := limit > 0 && !task.Saving.Stint && stayed >= limit.Duration()-min(limit.Duration()/10, time.Minute)
	if late && cmp.Or(r.Fault, &job.Fault{}).Blame == job.BlameLost {
		r.Fault = &job.Fault{Blame: job.BlameJob, Cause: job.CauseTimeLimit, Detail: "the site ended it at its WALLTIME of " + limit.String()}
	}
}
