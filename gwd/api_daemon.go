package gwd

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/version"
)

// StoreFormat is the newest format of store that this daemon reads.
const StoreFormat = store.Format

func (d *daemon) getStatus(r *http.Request) (client.Status, error) {
	node, err := os.Hostname()
	if err != nil {
		return client.Status{}, err
	}
	var warnings []string
	if doubts := d.doubts.Load(); doubts != nil && callerOf(r.Context()).admin {
		warnings = *doubts
	}
	return read(r.Context(), d, func(time.Time) (client.Status, error) {
		return client.Status{
			PID: os.Getpid(), Node: node, Home: string(d.home), StartedAt: d.startedAt, Unfinished: d.engine.Unfinished(), Paused: d.paused(),
			Version: version.Current(), Shared: d.shared, User: d.caller.Name, Admin: d.caller.admin, Warnings: warnings,
		}, nil
	})
}

// paused says why the loop takes no steps, or returns "" if it does.
func (d *daemon) paused() string {
	if err := d.store.Room(0); err != nil {
		return err.Error()
	}
	return ""
}

func (d *daemon) postReload(r *http.Request) (client.Status, error) {
	if err := d.reload(r.Context()); err != nil {
		return client.Status{}, err
	}
	return d.getStatus(r)
}

// postStop has its whole answer out, and in the books, before the daemon begins to stop.
// From then on a connection has only a moment, which a busy machine may not grant it.
func (d *daemon) postStop(w *response, r *http.Request) error {
	context.AfterFunc(r.Context(), d.stop)
	status, err := d.getStatus(r)
	if err != nil {
		return err
	}
	answer, err := json.Marshal(status)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(answer)+1))
	if _, err := w.Write(append(answer, '\n')); err != nil {
		return err
	}
	return w.flush()
}
