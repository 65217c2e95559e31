package gwd

import (
	"errors"
	"slices"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/passwd"
)

// killedRows gives the lodger an array 0 of killed tasks, with a row for each value.
func (h *house) killedRows(values ...string) {
	h.lodge(lodger)
	rows := slices.Collect(slices.Chunk(values, 1))
	array := &job.Array{Count: len(rows), Columns: []string{"v"}, Rows: rows}
	h.caller = h.callerFor(lodger)
	_, err := h.daemon.submit(h.now, job.Request{Home: "/", Template: job.Template{Command: []string{"true"}}, Array: array}, store.PackRows(rows))
	h.check(err)
	h.engine.Control(h.now, job.Control{Action: job.Kill, Selection: job.Selection{Arrays: []job.ArrayID{0}}}, nil)
	h.step()
}

func (h *house) retryWith(by *caller, id job.ID, values ...string) error {
	h.caller = by
	c := job.Control{Action: job.Retry, Selection: job.Selection{Jobs: []job.ID{id}}, Columns: []string{"v"}, Rows: slices.Collect(slices.Chunk(values, 1))}
	records, r, err := h.loadControlled(h.now, c)
	if err == nil {
		h.engine.Control(h.now, c, records)
		h.revise(r)
	}
	return err
}

func TestAnAdministratorCannotChangeAnothersRows(t *testing.T) {
	h := newHouse(t)
	h.killedRows("old")
	admin := h.callerFor(passwd.Account{UID: 1001, Name: "keeper"})
	admin.admin = true
	if err := h.retryWith(admin, 0, "new"); !errors.Is(err, client.Denied) {
		t.Errorf("got %v, want a denial", err)
	}
}

func TestTwoRevisionsInOneStepAreBothStored(t *testing.T) {
	h := newHouse(t)
	h.killedRows("a", "b", "c")
	h.check(h.retryWith(h.callerFor(lodger), 0, "A", "b", "c"))
	h.check(h.retryWith(h.callerFor(lodger), 2, "a", "b", "C"))
	h.step()
	for id, want := range []string{"A", "b", "C"} {
		if got, err := h.store.Row(job.ID(id)); err != nil || got[0] != want {
			t.Errorf("job %d has %q, want %q: %v", id, got, want, err)
		}
	}
}
