package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

func newFlow(a *app) *cobra.Command {
	return parent(&cobra.Command{
		Use:   "flow",
		Short: "Run workflows of steps over lists of data",
		Long: `Run workflows of steps over lists of data.

A workflow is a YAML file. Each run of it has a name such as w3, and is held by the
daemon. Where a command takes a RUN, a workflow's file stands for its latest run.`,
		Example: `  gw flow check flow.yaml
  gw flow run flow.yaml
  gw flow trace results/best.txt`,
	}, newFlowRun(a), newFlowCheck(a), newFlowStatus(a), newFlowCancel(a), newFlowTrace(a), newFlowGraph(a), newFlowMerge(a))
}

// atMostOneRun accepts the arguments of [app.findFlow].
func atMostOneRun(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return errors.New("name one run, such as w3, or one workflow's file")
	}
	return nil
}

// parseFlowName reads a name such as w3.
func parseFlowName(text string) (client.FlowID, bool) {
	digits, named := strings.CutPrefix(strings.ToLower(text), "w")
	n, ok := submit.ParseNumber(digits)
	return client.FlowID(n), named && ok
}

// errNeverRun is wrapped by the error for a workflow that has no run.
var errNeverRun = errors.New("there is no run")

// findFlow returns a run with its steps: the one that args name, the latest of the file
// that they name, or with no args the latest of all. Those two are the caller's own.
func (a *app) findFlow(ctx context.Context, args []string) (client.Flow, error) {
	source, of := "", "any workflow"
	if len(args) > 0 {
		if id, ok := parseFlowName(args[0]); ok {
			return a.daemon.Flow(ctx, id)
		}
		source, of = sourceOf(args[0]), args[0]
	}
	status, err := a.daemon.Status(ctx)
	if err != nil {
		return client.Flow{}, err
	}
	for f, err := range a.daemon.Flows(ctx, source) {
		if err != nil {
			return f, err
		}
		if !seesOthers(status) || f.User == status.User {
			return a.daemon.Flow(ctx, f.ID)
		}
	}
	if len(args) > 0 && !exists(source) {
		return client.Flow{}, fmt.Errorf("%q is neither a run, such as w3, nor a file; gw flow status lists the runs", of)
	}
	return client.Flow{}, fmt.Errorf("%w of %s", errNeverRun, of)
}
