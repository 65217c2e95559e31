package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

const (
	probeOutput = "noise"
	// probeWalltime is the least that Slurm takes, and so fits any queue.
	probeWalltime client.Seconds = 60
	// probeGrace is how long after the timeout the daemon kills the probes by itself, in
	// case the command has not lived to do so.
	probeGrace = time.Minute
	// connectPatience bounds the wait for sites that have not answered yet.
	connectPatience = 30 * time.Second
)

type probeCommand struct {
	*app
	layout
	jobs, maxJobs int
	timeout       client.Seconds
}

func newProbe(a *app) *cobra.Command {
	c := &probeCommand{app: a, jobs: 3, maxJobs: 300, timeout: 300}
	cmd := &cobra.Command{
		Use:   "probe [flags] [SITE[/QUEUE]...]",
		Short: "Measure the sites' wait, speed, round trip and bandwidth",
		Long: `Send small jobs to every open queue, or to those named, and show what they met.
Each computes for a second or two on one core, and sends 4 MiB home.
The scheduler learns from them as it does from any job.`,
		Example: `  gw probe
  gw probe --jobs 5 --timeout 30m cluster1/short cluster2`,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	f := cmd.Flags()
	f.VarP(submit.Decimal(&c.jobs), "jobs", "n", "send `N` jobs to each queue (default 3)")
	f.Var(submit.Decimal(&c.maxJobs), "max-jobs", "refuse to send more than `N` jobs in all (default 300)")
	f.Var(submit.Duration(&c.timeout), "timeout", "kill the jobs that have not ended after this `TIME` (default 5m)")
	f.BoolVar(&c.noHeader, "no-header", false, "leave out the table's header")
	return cmd
}

func (c *probeCommand) run(ctx context.Context, names []string) error {
	switch {
	case c.jobs < 1:
		return usagef("--jobs must be 1 or more")
	case c.maxJobs < 1 || c.maxJobs > maxProbes:
		return usagef("--max-jobs must be from 1 to %d", maxProbes)
	case c.timeout < 1:
		return usagef("--timeout must be a second or more")
	}
	targets, err := c.plan(ctx, names)
	if err != nil {
		return err
	}
	open := slices.DeleteFunc(slices.Clone(targets), func(t *probeTarget) bool { return t.obstacle != "" })
	if len(open) > c.maxJobs/c.jobs {
		return fmt.Errorf("%s to each of %s would be more than the limit of %d in all; name the sites to probe, lower --jobs or raise --max-jobs",
			tell.Plural(c.jobs, "job"), tell.Plural(len(open), "queue"), c.maxJobs)
	}
	// What was measured until the timeout or Ctrl-C is still shown.
	ended := c.probe(ctx, open)
	interrupted := errors.Is(ended, errInterrupted)
	if ended != nil && !interrupted && !errors.Is(ended, errTimeout) {
		return ended
	}
	results, err := c.measure(ctx, targets)
	if err != nil {
		return err
	}
	if err := c.print(results); err != nil {
		return err
	}
	silent := few(silentSites(targets, len(names) > 0))
	switch {
	case interrupted:
		return statusError(exitInterrupted)
	case silent == "":
		return nil
	case ended != nil:
		return fmt.Errorf("%w after %s, and no probe has succeeded at %s", ended, c.timeout, silent)
	}
	return fmt.Errorf("no probe has succeeded at %s", silent)
}

// plan finds the queues to probe. A site's are known only once it has answered.
func (c *probeCommand) plan(ctx context.Context, names []string) ([]*probeTarget, error) {
	limit := time.Now().Add(min(connectPatience, c.timeout.Duration()))
	for told := false; ; told = true {
		hosts, err := c.daemon.Hosts(ctx)
		if err != nil {
			return nil, err
		}
		targets, err := probeTargets(hosts, names)
		i := slices.IndexFunc(targets, func(t *probeTarget) bool { return t.state == client.HostConnecting })
		if i < 0 || time.Now().After(limit) {
			return targets, err
		}
		if !told {
			c.notef("Waiting for %s to answer.", targets[i].site)
		}
		time.Sleep(time.Second)
	}
}

// probe runs jobs in the targets, and leaves none behind. They are the tasks of one array,
// since the daemon learns speeds by comparing those.
func (c *probeCommand) probe(ctx context.Context, targets []*probeTarget) error {
	if len(targets) == 0 {
		return nil
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	// Jobs whose receipt was not awaited could not be killed.
	receipt, err := c.daemon.Submit(context.WithoutCancel(ctx), c.request(len(targets)*c.jobs))
	if err != nil {
		return err
	}
	sel := receipt.Selection()
	defer c.discard(ctx, sel, "a probe")
	c.notef("Probing %s with %s, as %s.", tell.Plural(len(targets), "queue"), tell.Plural(receipt.Count, "job"), formatIDs(sel))
	if err = c.aim(ctx, receipt, targets); err == nil {
		err = c.watch(ctx, sel, targets)
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

func (c *probeCommand) request(count int) client.Request {
	return client.Request{
		Home:     "/", // nothing is read or written there
		Array:    &client.Array{Count: count, Step: 1},
		Hold:     true,
		Priority: job.Urgent - 1,
		NotAfter: time.Now().Add(c.timeout.Duration() + probeGrace),
		Template: client.Template{
			Name:                "gw-probe",
			Command:             []string{job.ProbeProgram, probeOutput},
			OutputFiles:         []client.Transfer{{Source: probeOutput, Target: os.DevNull}},
			StdoutFile:          new(""),
			Walltime:            probeWalltime,
			SuspensionTimeout:   new(client.Seconds(0)),
			NumberOfRetries:     new(1),
			RescheduleOnFailure: new(false),
		},
	}
}

// aim binds each target's share of the held jobs to it, and lets them go. They are dealt
// in turn, or a queue's speed would look like a trend along the array.
func (c *probeCommand) aim(ctx context.Context, r client.Receipt, targets []*probeTarget) error {
	for i, t := range targets {
		var share client.Selection
		for k := range c.jobs {
			share.Jobs = append(share.Jobs, r.FirstID+client.JobID(k*len(targets)+i))
		}
		if _, err := c.daemon.Control(ctx, client.Control{Action: client.Alter, Selection: share, Requirements: new(t.requirements())}); err != nil {
			return err
		}
	}
	_, err := c.daemon.Control(ctx, client.Control{Action: client.Release, Selection: r.Selection()})
	return err
}

// watch follows the jobs until no target has more to show. It looks each second, since a
// site's trouble leaves them waiting as before.
func (c *probeCommand) watch(ctx context.Context, sel client.Selection, targets []*probeTarget) error {
	p := newProgress(c.stderr)
	defer p.erase()
	for deadline := time.Now().Add(c.timeout.Duration()); ; {
		last, err := c.await(ctx, client.Wait{Selection: sel}, 1, false)
		if err != nil && !errors.Is(err, errTimeout) && ctx.Err() == nil {
			return err
		}
		p.show(client.Progress{Tally: last.Tally}) // an estimate would be made of what is yet to be measured
		// After Ctrl-C too, for where the jobs stood before they were killed.
		if err := cmp.Or(c.look(context.WithoutCancel(ctx), sel, targets), ctx.Err()); err != nil {
			return err
		}
		switch {
		case !slices.ContainsFunc(targets, (*probeTarget).awaited):
			return nil
		case time.Now().After(deadline):
			return errTimeout
		}
	}
}

// look brings the targets up to date.
func (c *probeCommand) look(ctx context.Context, sel client.Selection, targets []*probeTarget) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	jobs, err := collect(c.daemon.Jobs(ctx, client.Filter{Selection: sel}))
	if err != nil {
		return err
	}
	if len(jobs) != len(targets)*c.jobs {
		return fmt.Errorf("the jobs of %s have been purged", formatIDs(sel))
	}
	hosts, err := c.daemon.Hosts(ctx)
	if err != nil {
		return err
	}
	for i, t := range targets {
		t.jobs = nil
		for k := range c.jobs {
			t.jobs = append(t.jobs, jobs[k*len(targets)+i])
		}
		t.observe(hostNamed(hosts, t.site))
	}
	return nil
}
