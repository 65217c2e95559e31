package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

func newRetry(a *app) *cobra.Command {
	var s aimer
	var wait bool
	ctl := client.Control{Action: client.Retry}
	cmd := &cobra.Command{
		Use:   "retry [flags] ID...",
		Short: "Run again the jobs that did not succeed",
		Long: `Run again the jobs that did not succeed. They keep their IDs, and take the
executable and the inputs as those are now. A job with a checkpoint resumes from
it, unless --fresh is given.`,
		Example: `  gw retry a0
  gw retry --memory 8G --walltime 2h --wait a0`,
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := a.aimAt(cmd.Context(), &s, args)
			if err != nil {
				return err
			}
			if err := a.control(cmd.Context(), ctl, t); err != nil || !wait {
				return err
			}
			if id, ok := s.onlyRun(args); ok {
				f, err := a.watchFlow(cmd.Context(), id)
				if err != nil {
					return err
				}
				return a.flowVerdict(f)
			}
			return a.awaitSuccess(cmd.Context(), t.Selection)
		},
	}
	s.register(cmd)
	f := cmd.Flags()
	f.Var(submit.Memory(&ctl.Memory), "memory", "give each job this `SIZE` of memory, such as 8G")
	f.Var(submit.Duration(&ctl.Walltime), "walltime", "give each job this much `TIME`, such as 2h")
	f.BoolVar(&ctl.Force, "force", false, "also give up on the attempts at sites that are out of reach, and on parents that were purged")
	f.BoolVar(&ctl.Fresh, "fresh", false, "start from the beginning, and drop the checkpoint")
	f.BoolVar(&wait, "wait", false, "wait for the jobs, and fail unless all succeed")
	return cmd
}
