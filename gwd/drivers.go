package gwd

import (
	"context"
	"io"
	"os"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/child"
)

// drivers is the daemon's only way to sites and to one user's files. [mad.Set]
// documents the methods. The loop calls none that takes a context, since those may wait.
// News comes through the inbox.
type drivers interface {
	Do(job.Order)
	Configure([]mad.Site) (fresh []string)
	Amend([]mad.Site) (fresh []string)
	Reconnect(site string)
	LoginChanged(site string)
	SetCredentials(variables []string)
	Route(ctx context.Context, site string) (c mad.Site, byLogin bool, err error)
	Vitals(ctx context.Context, sites []string) (mad.Vitals, error)
	ReadLog(context.Context, mad.LogQuery, io.Writer) error
	Connect(ctx context.Context, c mad.Call, use func(line io.ReadWriteCloser)) error
	Script(ctx context.Context, site string, token job.Token, w *job.Work) (string, error)
	Purge(context.Context, []mad.Extent) error
	// PID is that of the process in which they run.
	PID() int
	Close()
}

// ownDrivers are a personal daemon's, which run in its own process.
type ownDrivers struct{ *mad.Set }

func (ownDrivers) PID() int { return os.Getpid() }

// dirOf returns the directory of a user's drivers.
func (d *daemon) dirOf(id job.UID) string {
	if !d.shared {
		return string(d.home)
	}
	return d.home.User(int(id))
}

// prepareDrivers sets how the drivers of a tenant are started.
func (d *daemon) prepareDrivers(ctx context.Context) error {
	options := func(id job.UID) mad.Options {
		return mad.Options{Dir: d.dirOf(id), Instance: d.store.Instance(), Log: d.log.Logger}
	}
	if d.shared {
		d.startDrivers = func(t *tenant) drivers {
			o := child.Options{Options: options(t.id), Account: t.account, Ended: func(cause error) { d.inbox.emit(tidings{from: t, ended: cause}) }}
			o.Emit = d.inbox.emitter(t)
			return child.Start(o)
		}
		return nil
	}
	set, err := mad.Open(ctx, options(job.Self))
	d.ownFiles = set.Archive
	d.startDrivers = func(t *tenant) drivers {
		set.Emit = d.inbox.emitter(t) // it has no sites yet, and so no news
		return ownDrivers{set}
	}
	return err
}
