package agent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// spaceRetry is how often a write that found the disk full is tried again.
const spaceRetry = 500 * time.Millisecond

// setUpFault is the fault of an attempt whose program has not started. A full disk
// costs neither the job nor the site anything; any other error is blamed as given.
func setUpFault(blame job.Blame, cause string, err error) *job.Fault {
	if disk.Full(err) {
		return job.NewFault(job.BlameBusy, wire.ErrFull.Error(), err)
	}
	return job.NewFault(blame, cause, err)
}

func heldNote(err error) string { return fmt.Sprintf("it waits because %s: %s", wire.ErrFull, err) }

// A hold keeps the writes for a program that has started waiting while the disk is
// full. To give up would throw the program's work away.
type hold struct {
	// patient ends when nobody wants that work any more.
	patient context.Context
	// tell, if set, gets why writes wait, and "" when they no longer do.
	tell func(note string)

	mu      sync.Mutex
	waiting int
	endedAt time.Time
}

// do repeats write for as long as it finds the disk full.
func (h *hold) do(write func() error) error {
	err := write()
	if !disk.Full(err) {
		return err
	}
	h.count(+1, heldNote(err))
	defer h.count(-1, "")
	for ; disk.Full(err); err = write() {
		if !chans.Sleep(h.patient.Done(), spaceRetry) {
			return err
		}
	}
	return err
}

func (h *hold) count(change int, note string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.waiting, h.endedAt = h.waiting+change, time.Now()
	if h.tell != nil && (note != "" || h.waiting == 0) {
		h.tell(note)
	}
}

// last returns the latest time at which a write was waiting, or the zero time.
func (h *hold) last() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.waiting > 0 {
		return time.Now()
	}
	return h.endedAt
}

// checkOutputs returns an error if a program that has ended unasked has left its
// output files on a full disk. Many a program does not notice a failed write, so
// they may be cut short whatever its exit code.
func (x *execution) checkOutputs(cause error) error {
	if cause != nil || !x.Task.Staged() || len(x.Task.Outputs) == 0 {
		return nil
	}
	err := disk.Room(x.inv.dir, 0)
	if err == nil {
		return nil
	}
	x.giveUp() // its streams are of no use either
	return fmt.Errorf("%w, so the program's files may be cut short: %w", wire.ErrFull, err)
}
