package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
)

func newPilot(a *app) *cobra.Command {
	return parent(&cobra.Command{
		Use:   "pilot",
		Short: "List and stop pilots, or start one in an allocation of your own",
		Long: `List and stop pilots, or start one in an allocation of your own.

A pilot is a batch job that takes task after task, so that the wait in the queue is
paid once. A site with pilots: in config.yaml is sent them as the work needs.`,
		Example: `  gw pilot list
  gw pilot stop --finish cluster1
  srun -c 32 -t 4:00:00 gw pilot run cluster1`,
	}, newPilotList(a), newPilotStop(a), newPilotRun(a))
}

// pilotName is how users see a pilot. It is empty if id is.
func pilotName(site string, id client.PilotID) string {
	if id == "" {
		return ""
	}
	return site + "/" + string(id)
}

// parsePilotWalltime refuses a bare number, as config.yaml does: templates count seconds,
// and batch systems minutes.
func parsePilotWalltime(text string) (client.Seconds, error) {
	if _, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
		return 0, errors.New("it has no unit; write it like 30m, 4h or 4:00:00")
	}
	return job.ParseDuration(text)
}

// pilotsOf returns the pilots of all the fleets.
func pilotsOf(fleets []client.Fleet) (pilots []client.Pilot) {
	for _, f := range fleets {
		pilots = append(pilots, f.Pilots...)
	}
	return pilots
}
