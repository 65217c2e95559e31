package agent

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

// These are the steps of which each [lookout] makes its look.

// settled reports whether the job's files have no more to tell.
func (j *journey) settled() bool { return j.tr.exit != nil || j.tr.barred }

// quiet reports whether the job is not expected to write to its bulletin.
func (j *journey) quiet() bool {
	tr := &j.tr
	return tr.entry.State == batch.Waiting && !tr.claimed || tr.claimed && tr.silent && j.wish.get() == ""
}

// steady reports whether the batch system has the job in hand, and no order awaits an answer.
func (j *journey) steady() bool { return j.tr.goneAt.IsZero() && !j.blind() && len(j.orders) == 0 }

// nextOrder names the file of the strongest order, if there is one. It bars a job that is not
// wanted, or that is missing: the batch system is not known to have it.
func (j *journey) nextOrder(missing bool) string {
	switch tr := &j.tr; {
	case !tr.claimed && (tr.revoked || tr.stalled != nil || missing || !tr.goneAt.IsZero()):
		return barFile
	case !tr.goneAt.IsZero():
	case tr.cancelled:
		return cancelFile
	case chans.Closed(j.vacate) && tr.stays == "":
		return vacateFile
	case tr.claimed && j.wish.get() == verbOfTurn(j.news.Turn+1):
		return turnFile(j.news.Turn + 1)
	}
	return ""
}

// instruct passes on an order, once.
func (j *journey) instruct(ctx context.Context, order string) error {
	if order == "" || slices.Contains(j.orders, order) {
		return nil
	}
	err := j.put(ctx, order)
	if err == nil {
		j.orders = append(j.orders, order)
	}
	return err
}

// consult fetches the bulletin, and gives its last entry to take.
func (j *journey) consult(ctx context.Context, take func(context.Context, bulletin) error) error {
	j.lookedAt = time.Now()
	err := j.fetch(ctx, bulletinFile, 0)
	if j.unseen() && errors.Is(err, fs.ErrNotExist) {
		j.surmise(true)
		return nil
	} else if err != nil {
		return err
	}
	news, err := readBulletin(j.dir.file(bulletinFile))
	if err != nil {
		return err
	}
	return take(ctx, news)
}

// believe enters a visitor's word in the trail, and brings back the files that it tells of.
func (j *journey) believe(ctx context.Context, news bulletin) error {
	tr, gone := &j.tr, !j.tr.goneAt.IsZero()
	j.news, tr.starved, tr.stays, tr.suspension = news, news.Starved, news.Stays, news.Suspension
	tr.barred = news.Standing == declined || news.Standing == waiting && slices.Contains(j.orders, barFile)
	tr.claimed = news.Standing == started || news.Standing == deciding && gone
	if news.OutputsFollow && !gone && !tr.cancelled {
		return nil
	}
	if news.Exit != nil {
		return j.collect(ctx, *news.Exit)
	}
	if !gone { // a job that can be seen at work is not lost for want of a checkpoint
		j.failures = 0
	}
	if news.Standing != waiting && j.blind() {
		j.feelPulse(ctx)
	} else {
		j.pulse = ""
	}
	return j.fetchCheckpoint(ctx)
}

// put makes a file at the site. Any small one will do, and this one needs no room on a full disk.
func (j *journey) put(ctx context.Context, name string) error {
	return j.remote.Send(ctx, j.way.Dir, batch.File{Name: name, Local: j.dir.file(batch.Wrapper)})
}

// outOfSight is why a job cannot be given an order.
const outOfSight = "the site runs it in a directory that cannot be reached until it ends"

// unseen reports whether the job may be at work where no order reaches it: its visitor has
// not shown in the directory that the site lets the carrier see.
func (j *journey) unseen() bool { return j.copied && j.news.Dir == "" }

// surmise takes the place of the bulletin while the job is unseen. taken is set if its files
// have gone to its node. A bar proves nothing then, until the site has ended the job.
func (j *journey) surmise(taken bool) {
	tr := &j.tr
	tr.claimed = tr.claimed || taken || tr.entry.State == batch.Running
	tr.barred = !tr.claimed && !tr.goneAt.IsZero()
}
