package cli

import (
	"context"
	"fmt"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/format/rows"
)

// readRows reads the file behind --each.
func (a *app) readRows(path string) (rows.Table, error) {
	r, err := a.open(path)
	if err != nil {
		return rows.Table{}, fmt.Errorf("--each: %w", err)
	}
	defer r.Close()
	if path == "-" {
		path = "stdin"
	}
	return rows.Read(path, r)
}

// haveRows reports whether the selected jobs are of one array with rows, which is what
// gw retry --each takes. It is for hints, so a failure is a no.
func (a *app) haveRows(ctx context.Context, sel client.Selection) (have bool) {
	for s, err := range a.daemon.Submissions(ctx, sel, -1) {
		if have || err != nil || len(s.Columns) == 0 {
			return false
		}
		have = true
	}
	return have
}
