package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

// runFlags lists the flags of gw submit that make sense for one job that runs once, on its
// client's streams.
var runFlags = []string{
	"preset", "name", "session", "after", "after-done", "not-before", "not-after", "priority", "deadline",
	"cores", "gpus", "memory", "walltime", "type", "np", "container", "requirements", "rank", "env",
	"workdir", "stage", "input", "output", "as", "suspension-timeout",
}

const (
	// waitNews is how often a job that waits is asked why.
	waitNews = time.Second
	// verdictPatience bounds the wait for a job's own reason, once its program has been cut short.
	verdictPatience = 15 * time.Second
)

type runCommand struct {
	standIn
	// submit drafts the request.
	submit submitCommand
}

func newRun(a *app) *cobra.Command {
	c := &runCommand{standIn{app: a}, submitCommand{app: a}}
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command as a job, connected to this terminal",
		Long: `Run a command as a job, connected to this terminal: it reads this command's input,
writes to its output, gets its signals and gives it its exit code. The job ends when
this command does. Ctrl-C removes a job that still waits.

The command runs in the current directory, on the sites that share it, unless --stage,
--input or --output makes it staged. Put env before a program that only the site has.`,
		Example: `  gw run --pty --cores 4 --walltime 1h -- bash
  gw run --stage --gpus 1 -- env nvidia-smi
  gw run --memory 64G -- sort < big.txt > sorted.txt`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("give a command after --")
			}
			c.submit.command = args
			return c.run(cmd.Context())
		},
	}
	f, all := cmd.Flags(), pflag.NewFlagSet("", pflag.ContinueOnError)
	f.SortFlags = false
	f.SetInterspersed(false)
	c.register(f)
	c.submit.set, c.submit.job = f, submit.Register(all)
	for _, name := range runFlags {
		f.AddFlag(all.Lookup(name))
	}
	cmd.MarkFlagsMutuallyExclusive("workdir", "stage")
	return cmd
}

func (c *runCommand) run(ctx context.Context) error {
	request, err := c.request(ctx)
	if err != nil {
		return err
	}
	// A job that is being submitted can be removed only once its ID is known. A second Ctrl-C
	// does not wait for that.
	waiting, stop := interruptible(ctx)
	defer stop()
	context.AfterFunc(waiting, stop)
	receipt, err := c.daemon.Submit(ctx, request)
	if err != nil {
		return err
	}
	c.warn(receipt.Warnings...)
	id := receipt.FirstID
	console, err := c.attach(waiting, id)
	if err != nil {
		return c.withdraw(ctx, id, err, waiting.Err() != nil)
	}
	err = c.converse(waiting, console)
	stop()
	return c.conclude(ctx, id, err, len(request.Template.OutputFiles) > 0)
}

func (c *runCommand) request(ctx context.Context) (_ client.Request, err error) {
	if err := c.check(); err != nil {
		return client.Request{}, err
	}
	if c.submit.job, err = c.spelledOut(ctx, c.submit.job); err != nil {
		return client.Request{}, err
	}
	s, err := here()
	if err != nil {
		return client.Request{}, err
	}
	d, err := c.submit.draft(s)
	if err != nil {
		return client.Request{}, err
	}
	d.Template.Interactive = true
	warnings, err := d.check()
	c.warn(warnings...)
	return d.Request, err
}

// attach waits for the job to run, and says meanwhile what it waits for.
func (c *runCommand) attach(ctx context.Context, id client.JobID) (*client.Console, error) {
	telling, stop := context.WithCancel(ctx)
	var teller sync.WaitGroup
	var told string
	teller.Go(func() { told = c.tellOfWait(telling, id) })
	console, err := c.daemon.Attach(ctx, id, c.terminal())
	stop()
	if teller.Wait(); err == nil && told != "" {
		c.notef("gw: job %d has started", id)
	}
	return console, err
}

// tellOfWait prints a line for each new reason why the job waits, and returns the last.
func (c *runCommand) tellOfWait(ctx context.Context, id client.JobID) (told string) {
	for pause := waitNews; ; pause = min(2*pause, 10*waitNews) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return told
		}
		j, err := c.running.Job(ctx, id)
		if err != nil || j.State == client.Running || j.State.Finished() { // the wait itself tells of those
			continue
		}
		line := tell.Standing(j)
		if j.Host != "" {
			line += " (at " + tell.Place(j.Host, j.Queue) + ")"
		}
		if line != told {
			told = line
			c.asidef("gw: %s", line)
		}
	}
}

// withdraw removes a job to which no connection was made, for the given cause.
func (c *runCommand) withdraw(ctx context.Context, id client.JobID, cause error, interrupted bool) error {
	if _, err := c.running.Control(ctx, client.Control{Action: client.Kill, Selection: oneJob(id)}); err != nil {
		return fmt.Errorf("%w; job %d is left, and gw kill %[2]d removes it", errors.Join(cause, err), id)
	}
	if !interrupted {
		return cause
	}
	c.notef("gw: job %d was removed before it started", id)
	return statusError(exitInterrupted)
}

// conclude returns how the command is to end after the conversation has ended with err. It waits
// for the job only if that has outputs to bring home, or may know better why its program ended.
func (c *runCommand) conclude(ctx context.Context, id client.JobID, err error, hasOutputs bool) error {
	exit, exited := errors.AsType[processExit](err)
	_, plain := errors.AsType[statusError](err)
	switch {
	case errors.Is(err, client.ErrConsoleLost):
		return fmt.Errorf("%w, which ends job %d; see gw why %[2]d", err, id)
	case exited && hasOutputs:
		defer c.tellOfTroubles(ctx, nil, client.Filter{Selection: oneJob(id)})()
	case exited && exit.statusError == killedBy(syscall.SIGKILL), !plain: // as for lack of memory
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, verdictPatience)
		defer cancel()
	default:
		return err
	}
	_, lost := c.daemon.Wait(ctx, client.Wait{Selection: oneJob(id)}, nil)
	var j client.Job
	if lost == nil {
		j, lost = c.daemon.Job(ctx, id)
	}
	switch {
	case lost == nil && j.State != client.Done:
		return errors.New(tell.Standing(j))
	case lost != nil && exited && hasOutputs:
		return fmt.Errorf("wait for the outputs of job %d: %w", id, lost)
	}
	return err
}
