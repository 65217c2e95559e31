package cli

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// launchFlow sends a plan, with the user's environment and umask. Unless it is to detach,
// it then does as [app.awaitFlow] does.
func (a *app) launchFlow(ctx context.Context, p client.Plan, detach bool) error {
	p.Inherit, p.Umask = environment(), new(umask())
	f, err := a.daemon.RunFlow(ctx, p)
	if err != nil {
		return err
	}
	a.warn(f.Warnings...)
	name := tell.FlowName(f.ID)
	started := fmt.Sprintf("Started %s: %s", name, tell.Plural(f.Tally.Total, "task"))
	if f.UpToDate > 0 {
		started += fmt.Sprintf(", %d of them up to date", f.UpToDate)
	}
	if !detach {
		a.notef("%s.", started)
		return a.awaitFlow(ctx, f.ID)
	}
	if a.json {
		return printJSON(a, f)
	}
	a.printf("%s\n", name)
	a.notef("%s. To follow it: gw flow status --wait %s", started, name)
	return nil
}

// awaitFlow waits for a run and shows its progress. It tells how the run ended, and fails
// unless that succeeded.
func (a *app) awaitFlow(ctx context.Context, id client.FlowID) error {
	f, err := a.watchFlow(ctx, id)
	if err != nil {
		return err
	}
	if a.json {
		err = printJSON(a, f)
	} else {
		a.printFlowSteps(f, maxStepsShown)
	}
	if err != nil {
		return err
	}
	return a.flowVerdict(f)
}

func (a *app) flowVerdict(f client.Flow) error {
	if f.State == client.FlowSucceeded {
		a.notef("%s", flowStanding(f))
		return nil
	}
	a.notef("gw: %s", flowStanding(f))
	for _, line := range flowTroubles(f) {
		a.notef("%s", printable(line))
	}
	return statusError(exitFailure)
}

func (a *app) watchFlow(ctx context.Context, id client.FlowID) (client.Flow, error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	p := &flowProgress{progress: newProgress(a.stderr)}
	var pending atomic.Bool
	go a.remindOfLogins(ctx, p.progress, &pending)
	defer a.tellOfTroubles(ctx, p.progress, client.Filter{Flow: &id})()
	f, err := a.daemon.WaitFlow(ctx, id, func(f client.Flow) {
		pending.Store(f.Tally.Pending > 0)
		p.show(f)
	})
	p.erase()
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%w, and the work goes on; to wait again: gw flow status --wait %s; to end it: gw flow cancel %[2]s", errInterrupted, tell.FlowName(id))
	}
	return f, err
}
