package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

// The steps of the trial job, which follow those of setting a site up.
const (
	stepSubmit host.Step = "submit" // send the input, and hand the job over
	stepQueue  host.Step = "queue"  // see it start
	stepRun    host.Step = "run"    // see it exit with 0
	stepFetch  host.Step = "fetch"  // get the right output back
)

var checkSteps = []host.Step{
	host.StepConnect, host.StepInstall, host.StepStart, host.StepSetup, host.StepDescribe,
	stepSubmit, stepQueue, stepRun, stepFetch,
}

const (
	trialInput  = "question.txt"
	trialOutput = "answer.txt"
)

// A stepResult is what gw site check --json prints for one step.
type stepResult struct {
	Step  host.Step `json:"step"`
	OK    bool      `json:"ok"`
	Error string    `json:"error,omitempty"`
}

type siteCheckCommand struct {
	*app
	name    string
	timeout client.Seconds
	steps   []host.Step
	// results has the steps that have passed, in order.
	results []stepResult
	// lastWord is where the trial job was last seen, to go after a timeout.
	lastWord string
}

func newSiteCheck(a *app) *cobra.Command {
	c := &siteCheckCommand{app: a, timeout: 300, steps: checkSteps}
	cmd := &cobra.Command{
		Use:     "check [flags] SITE",
		Short:   "Run a tiny job on a site, and name the step that fails",
		Example: "  gw site check --timeout 30m cluster1",
		Args:    exactlyOne("site"),
		RunE: func(cmd *cobra.Command, args []string) error {
			c.name = args[0]
			return c.run(cmd.Context())
		},
	}
	cmd.Flags().Var(submit.Duration(&c.timeout), "timeout", "give up after this `TIME` (default 5m)")
	return cmd
}

func (c *siteCheckCommand) run(ctx context.Context) error {
	// A daemon that cannot start is no fault of the site.
	if _, err := c.daemon.Status(ctx); err != nil {
		return err
	}
	// With no answer there is less to warn of.
	if v, err := c.daemon.Vitals(ctx); err == nil && v.Config != nil && (v.Config.Changed || v.Config.Error != "") {
		c.warn("config.yaml has changed since the daemon read it, and the check is of the old settings; to apply it: gw reload")
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	limited, cancel := context.WithTimeout(ctx, c.timeout.Duration())
	defer cancel()
	err := c.check(limited)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Code == client.UnknownHost {
		return err
	}
	switch {
	case err == nil:
		// The trial job gets through without pilots if they fail.
		fleets, _ := c.daemon.Pilots(ctx, client.PilotQuery{Site: c.name}) // an older daemon has none
		c.warnOfFleets(fleets)
	case ctx.Err() != nil:
		return statusError(exitInterrupted)
	case limited.Err() != nil:
		err = c.fail(fmt.Errorf("%w after %s%s", errTimeout, c.timeout, c.lastWord))
	default:
		err = c.fail(err)
	}
	if c.json {
		return cmp.Or(printJSONList(c.app, each(c.results)), err)
	}
	return err
}

func (c *siteCheckCommand) check(ctx context.Context) error {
	h, err := c.daemon.Reconnect(ctx, c.name)
	if err != nil {
		return err
	}
	if h.State == client.HostNeedsLogin {
		c.steps = []host.Step{host.StepLogin}
	}
	if h.State == client.HostPaused || h.Credential != nil {
		c.steps = slices.Insert(slices.Clone(c.steps), slices.Index(c.steps, host.StepDescribe), host.StepCredential)
	}
	if h.State == client.HostDown || h.Step != "" {
		c.reach(host.Step(h.Step))
		return errors.New(h.Error)
	}
	c.reach(stepSubmit)
	if h.State == client.HostDrained {
		c.notef("%s answers. No job was tried, as it is %s.", c.name, tell.Trouble(h))
		return nil
	}
	dir, err := os.MkdirTemp("", "gw-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // what is left is a few bytes of temporary files
	if err := c.trial(ctx, dir); err != nil {
		return err
	}
	if h.Driver == string(config.SSH) && !c.json {
		c.notef("The job ran on the host itself. If that is a cluster's login node, name its batch system with gw site set %s --driver.", c.name)
	}
	return nil
}

// trial has the site copy a file of random text.
func (c *siteCheckCommand) trial(ctx context.Context, dir string) error {
	question := rand.Text()
	if err := os.WriteFile(filepath.Join(dir, trialInput), []byte(question), 0o600); err != nil {
		return err
	}
	receipt, err := c.daemon.Submit(ctx, client.Request{Home: dir, Priority: job.Urgent - 1, Template: client.Template{
		Name:                "site-check",
		Command:             []string{"cp", trialInput, trialOutput},
		InputFiles:          []client.Transfer{{Source: trialInput}},
		OutputFiles:         []client.Transfer{{Source: trialOutput}},
		Requirements:        fmt.Sprintf("%s = %q", host.Hostname, c.name),
		NumberOfRetries:     new(1),
		RescheduleOnFailure: new(false),
	}})
	if err != nil {
		return err
	}
	c.warn(receipt.Warnings...)
	defer c.discard(ctx, receipt.Selection(), "the trial job")
	if err := c.watch(ctx, receipt.FirstID); err != nil {
		return err
	}
	answer, err := os.ReadFile(filepath.Join(dir, trialOutput))
	if err != nil {
		return err
	}
	if string(answer) != question {
		return fmt.Errorf("the output is %.40q, and should be %q", answer, question)
	}
	c.pass()
	return nil
}

// watch follows the job until it has succeeded, or an attempt has not. It looks
// each second, since a queue's refusal leaves the job waiting as before.
func (c *siteCheckCommand) watch(ctx context.Context, id client.JobID) error {
	for {
		_, err := c.await(ctx, client.Wait{Selection: oneJob(id)}, 1, false)
		if err != nil && !errors.Is(err, errTimeout) {
			return err
		}
		j, err := c.daemon.Job(ctx, id)
		if err != nil {
			return err
		}
		attempts, err := c.daemon.History(ctx, id)
		if err != nil {
			return err
		}
		if word := "; " + tell.Standing(j); word != c.lastWord {
			if c.lastWord = word; j.Reason != "" && !j.State.Finished() && !c.json {
				c.notef("%s", tell.Standing(j))
			}
		}
		for _, at := range attempts {
			c.reach(stepOf(at))
			if at.EndedAt != nil && (at.Reason != "exit" || tell.Optional(at.ExitCode) != "0") {
				return c.explain(ctx, id, cmp.Or(at.Detail, tell.Standing(j)))
			}
		}
		if j.Succeeded() {
			return nil
		}
		if j.State.Finished() {
			return c.explain(ctx, id, tell.Standing(j))
		}
	}
}

// explain adds what a failed job wrote to why it failed.
func (c *siteCheckCommand) explain(ctx context.Context, id client.JobID, reason string) error {
	var said strings.Builder
	_ = c.daemon.Log(ctx, id, client.Stderr, false, &said) // the reason stands without it
	return errors.New(strings.TrimSpace(reason + "\n" + said.String()))
}

// stepOf returns the first step that an attempt has not passed.
func stepOf(at client.Attempt) host.Step {
	switch {
	case at.ExitCode != nil && *at.ExitCode == 0:
		return stepFetch
	case at.StartedAt != nil:
		return stepRun
	case at.QueuedAt != nil:
		return stepQueue
	}
	return stepSubmit
}

// reach passes the steps before step.
func (c *siteCheckCommand) reach(step host.Step) {
	for len(c.results) < slices.Index(c.steps, step) {
		c.pass()
	}
}

func (c *siteCheckCommand) pass() { c.record(stepResult{OK: true}, "ok") }

// fail lays err at the first step that has not passed.
func (c *siteCheckCommand) fail(err error) error {
	step := c.steps[len(c.results)]
	c.record(stepResult{Error: err.Error()}, "FAILED")
	return fmt.Errorf("%s fails at the step %s: %w", c.name, step, err)
}

func (c *siteCheckCommand) record(r stepResult, word string) {
	r.Step = c.steps[len(c.results)]
	c.results = append(c.results, r)
	if !c.json {
		c.printf("%-9s %s\n", r.Step, word)
		_ = c.out.Flush() // Main sees the error again
	}
}
