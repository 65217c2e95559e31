package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/format/dag"
	"github.com/gridwright/gridwright/internal/ledger"
	"github.com/gridwright/gridwright/internal/tell"
)

// resume takes over what the file's latest run achieved, unless that was all.
func (c *dagCommand) resume(ctx context.Context, f *dag.File) error {
	last, err := c.unfinishedRun(ctx, f.Plan.Source)
	if err != nil {
		return err
	}
	succeeded := map[string]string{}
	for _, s := range last.Steps {
		if s.Tally.Total > 0 && s.Tally.Succeeded == s.Tally.Total {
			succeeded[tell.StepName(s)] = s.Digest
		}
	}
	if skipped := f.Resume(succeeded, stampOf); skipped > 0 {
		c.notef("Resuming from %s, which leaves %s up to date. To run all again, add --force.", tell.FlowName(last.ID), tell.Plural(skipped, "node"))
	}
	return nil
}

// unfinishedRun returns the run to go on from, which has no steps if there is none.
func (c *dagCommand) unfinishedRun(ctx context.Context, source string) (none client.Flow, err error) {
	for last, err := range c.daemon.Flows(ctx, source) {
		switch {
		case err != nil:
			return none, err
		case last.State == client.FlowRunning:
			return none, fmt.Errorf("%s of %s is still running; to wait for it: gw flow status --wait %[1]s; to end it: gw flow cancel %[1]s", tell.FlowName(last.ID), nearby(source))
		case last.State == client.FlowSucceeded || c.force:
			return none, nil
		}
		return c.daemon.Flow(ctx, last.ID)
	}
	return none, nil
}

// stampOf returns text that changes with what is at a path, or "" if nothing is.
func stampOf(path string) string {
	switch f, err := ledger.Describe("/", path, hashSmall); {
	case err != nil:
		return ""
	case f.Hash != "":
		return f.Hash
	default:
		return fmt.Sprint(f.Size, f.Modified.UnixNano(), f.Listing)
	}
}

// hashSmall leaves out a file whose reading would hold up the start.
func hashSmall(path string, info fs.FileInfo) (string, error) {
	const largest = 16 << 20
	if info.Size() > largest {
		return "", nil
	}
	r, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer r.Close()
	h := sha256.New()
	_, err = io.Copy(h, r)
	return hex.EncodeToString(h.Sum(nil)), err
}
