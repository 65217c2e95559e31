package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// controlCommand makes cmd apply ctl to the jobs that its command line names.
func (a *app) controlCommand(ctl *client.Control, cmd *cobra.Command) *cobra.Command {
	var s aimer
	s.registerWithUser(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := a.aimAt(cmd.Context(), &s, args)
		if err != nil {
			return err
		}
		return a.control(cmd.Context(), *ctl, t)
	}
	return cmd
}

// control applies an action, and tells what came of it.
func (a *app) control(ctx context.Context, ctl client.Control, t aim) error {
	effect, err := a.apply(ctx, ctl, t)
	if err != nil {
		return err
	}
	return a.reportEffect(ctl.Action, ofNamed(effect, t.named))
}

func (a *app) apply(ctx context.Context, ctl client.Control, t aim) (client.Effect, error) {
	if ctl.Selection = t.Selection; t.Empty() {
		return client.Effect{}, nil
	}
	return a.daemon.Control(ctx, ctl)
}

// reportEffect fails if a job that was named on its own refused the action.
func (a *app) reportEffect(action client.Action, effect client.Effect) error {
	a.warn(effect.Warnings...)
	if a.json {
		if err := printJSON(a, effect); err != nil {
			return err
		}
	} else if action != client.Migrate && !a.gridway && (effect.Changed > 0 || len(effect.Refusals) == 0) {
		a.notef("%s", tell.Done(action, effect.Changed))
	}
	return refused(action, effect.Refusals)
}

// refused returns the error that tells of refusals, if there are any.
func refused(action client.Action, refusals []client.Refusal) error {
	if len(refusals) == 0 {
		return nil
	}
	var lines []string
	for i, r := range refusals {
		if i == maxListed {
			lines = append(lines, fmt.Sprintf("and %d more", len(refusals)-i))
			break
		}
		lines = append(lines, tell.Refusal(action, r))
	}
	return wrongState(refusals[0].Job, errors.New(strings.Join(lines, "\n    ")))
}

func wrongState(id client.JobID, err error) error {
	return gridwayError{err, fmt.Sprintf("wrong job state (job %d)", id)}
}

// dismiss takes those of the jobs that have finished out of gwps.
func (a *app) dismiss(ctx context.Context, sel client.Selection) error {
	_, err := a.daemon.Control(ctx, client.Control{Action: client.Dismiss, Selection: sel})
	return err
}
