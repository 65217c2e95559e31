package gwd

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// The engine holds only what is unfinished. The functions here, which run in the
// loop, fetch back from the store what a request is about, if its caller may see that.

// index returns that of the submissions which the caller may see.
func (d *daemon) index() store.Index {
	if d.caller.confined() {
		return d.store.Owned(d.caller.user())
	}
	return d.store.All()
}

func (d *daemon) purged(code client.Code, what string, id int64) error {
	message := fmt.Sprintf("%s %d was purged", what, id)
	if d.store.Restored() {
		message += ", or came after the backup that was restored"
	}
	return hiddenError{&client.Error{Code: code, Message: message}}
}

func (d *daemon) checkJob(id job.ID) error {
	if id < 0 || id >= d.engine.Counters().Job {
		return &client.Error{Code: client.UnknownJob, Message: fmt.Sprintf("there is no job %d", id)}
	}
	return nil
}

func (d *daemon) loadJob(id job.ID) error {
	if _, err := d.findJob(id); err != nil || d.engine.HasJob(id) {
		return err
	}
	stored, err := d.store.Submission(id)
	if err != nil {
		return fmt.Errorf("read job %d: %w", id, err)
	}
	_, err = d.engine.Adopt(stored)
	return err
}

// findJob fails as loadJob would, but reads as little as it can. If the job is found, or was
// purged, so are all from it up to end.
func (d *daemon) findJob(id job.ID) (end job.ID, err error) {
	if err := d.checkJob(id); err != nil {
		return 0, err
	}
	if owner, ok := d.engine.OwnerOf(id); ok {
		return id + 1, d.caller.permit(owner, "job ", int64(id))
	}
	if first, err := d.index().AtOrBelow(id); err != nil || first == id {
		return id + 1, err
	}
	sub, err := d.store.Head(id)
	if errors.Is(err, store.ErrNotFound) {
		end, err = d.store.All().AtOrAbove(id)
		return min(end, d.engine.Counters().Job), cmp.Or(err, d.purged(client.UnknownJob, "job", int64(id)))
	}
	if err != nil {
		return 0, fmt.Errorf("read job %d: %w", id, err)
	}
	return sub.End(), d.caller.permit(sub.Owner, "job ", int64(id))
}

func (d *daemon) firstOfArray(id job.ArrayID) (_ job.ID, err error) {
	if id < 0 || id >= d.engine.Counters().Array {
		return 0, &client.Error{Code: client.UnknownArray, Message: fmt.Sprintf("there is no array %d", id)}
	}
	first, ok := d.engine.FirstOf(id)
	if !ok {
		first, err = d.store.FirstOfArray(id)
	}
	if errors.Is(err, store.ErrNotFound) {
		return 0, d.purged(client.UnknownArray, "array", int64(id))
	}
	if err != nil {
		return 0, fmt.Errorf("read array %d: %w", id, err)
	}
	if _, err = d.findJob(first); errors.Is(err, client.Denied) {
		err = foreign("array ", int64(id))
	}
	return first, err
}

func (d *daemon) loadArray(id job.ArrayID) (first job.ID, err error) {
	if first, err = d.firstOfArray(id); err != nil {
		return 0, err
	}
	return first, d.loadJob(first)
}

func (d *daemon) loadSelection(s job.Selection) error {
	for _, id := range s.Jobs {
		if err := d.loadJob(id); err != nil {
			return err
		}
	}
	for _, id := range s.Arrays {
		if _, err := d.loadArray(id); err != nil {
			return err
		}
	}
	return nil
}

func (d *daemon) loadParents(dependencies []job.Dependency) error {
	var parents job.Selection
	for _, dep := range dependencies {
		if dep.Job != nil {
			parents.Jobs = append(parents.Jobs, *dep.Job)
		} else {
			parents.Arrays = append(parents.Arrays, *dep.Array)
		}
	}
	return d.loadSelection(parents)
}

func (d *daemon) readTasks(ids []job.ID) ([]*engine.Task, error) {
	tasks := make([]*engine.Task, len(ids))
	for i, id := range ids {
		var err error
		if tasks[i], err = d.store.Task(id); err != nil {
			return nil, fmt.Errorf("read job %d: %w", id, err)
		}
	}
	return tasks, nil
}

// view returns the submission that holds a job.
func (d *daemon) view(now time.Time, id job.ID) (*engine.View, error) {
	if err := d.loadJob(id); err != nil {
		return nil, err
	}
	return d.engine.View(now, id), nil
}

// task returns the record of a job of v, which is nil if it has none.
func (d *daemon) task(v *engine.View, id job.ID) (*engine.Task, error) {
	t, stored := v.Task(id)
	if !stored {
		return t, nil
	}
	tasks, err := d.readTasks([]job.ID{id})
	if err != nil {
		return nil, err
	}
	return tasks[0], nil
}

// inspect returns a job's submission and its record.
func (d *daemon) inspect(now time.Time, id job.ID) (*engine.View, *engine.Task, error) {
	v, err := d.view(now, id)
	if err != nil {
		return nil, nil, err
	}
	t, err := d.task(v, id)
	return v, t, err
}
