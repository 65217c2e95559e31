package agent

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gridwright/gridwright/mad/internal/disk"
)

// An attempt is claimed only once, on whatever node: with a file by the runner, in
// order to start it, or with a directory by the login node's agent, to bar it.

// take claims the attempt for the runner.
func (d attemptDir) take() (won bool, err error) {
	file, err := os.OpenFile(d.claim(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, file.Close()
}

// keepPulse touches the claim for as long as the runner lives.
func (d attemptDir) keepPulse() {
	for now := range time.Tick(pulseEvery) {
		_ = os.Chtimes(d.claim(), now, now) // the next may succeed
	}
}

// pulse returns the time of the latest touch by its node's clock, or zero.
func (d attemptDir) pulse() time.Time {
	_ = disk.Revisit(d.claim()) // Stat meets the same error
	info, err := os.Stat(d.claim())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// holder reports who has the claim, if anybody. With bar it tries for it first.
func (d attemptDir) holder(bar bool) (runner, barred bool) {
	if bar {
		// An attempt's directory that is gone bars the job as surely as a claim does.
		if err := os.Mkdir(d.claim(), 0o700); err == nil || errors.Is(err, fs.ErrNotExist) {
			return false, true
		}
	}
	info, err := os.Stat(d.claim())
	return err == nil && !info.IsDir(), err == nil && info.IsDir()
}
