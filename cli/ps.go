package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

// How many submissions gw ps shows.
const (
	recentSubmissions     = 20
	unfinishedSubmissions = 200
)

// longListing is how many lines of an array's tasks nobody reads through.
const longListing = 50

type psCommand struct {
	*app
	selector
	layout
	states      []string
	user, host  string
	session     string
	flow        string
	columns     string
	chosen      []gridwayColumn
	all, failed bool

	selection client.Selection
	flowID    *client.FlowID
	wanted    []stateFilter
	status    client.Status
}

func newPS(a *app) *cobra.Command {
	c := &psCommand{app: a}
	cmd := &cobra.Command{
		Use:   "ps [flags] [ID...]",
		Short: "List jobs",
		Long: `List jobs.

With no ID and no filter, gw ps gives each submission one line, and shows up to
200 unfinished ones and the latest 20 others. Otherwise it lists jobs one by one.
gw wait -t 0 a0 sums up one array, and does not wait.
An administrator of a shared daemon sees all users' jobs, or with -u one user's.
gwps lists the jobs that gwwait and gwkill have not removed.`,
		Example: `  gw ps
  gw ps --failed a0
  gwps -n -o Js -s z`,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.selector.register(cmd)
	alias(cmd, "site", "host")
	c.registerLive(cmd)
	f := cmd.Flags()
	f.BoolVar(&c.all, "all", false, "list old and removed jobs too")
	f.BoolVar(&c.failed, "failed", false, "only the jobs that failed or exited with a code other than 0")
	f.StringSliceVarP(&c.states, "state", "s", nil, "only the jobs in this `STATE`: its name, or GridWay's letter")
	f.StringVarP(&c.user, "user", "u", "", "only the jobs of this `USER`")
	f.StringVarP(&c.host, "host", "r", "", "only the jobs at hosts whose name holds `TEXT`")
	f.Var(submit.Parsed(&c.session, submit.ParseSession), "session", "only the jobs that were submitted with this session `NAME`")
	f.Var(submit.Parsed(&c.flow, submit.NonEmpty), "flow", "only the jobs of this `RUN` of a workflow: w3, or a file for its latest")
	f.StringVarP(&c.columns, "columns", "o", "", "print GridWay's columns with these `LETTERS`, of "+gridwayColumnLetters())
	return cmd
}

func (c *psCommand) run(ctx context.Context, args []string) (err error) {
	if c.chosen, err = parseColumns(cmp.Or(c.columns, defaultGridWayColumns)); err != nil {
		return err
	}
	if _, ok := c.onlyRun(args); ok && !c.gridway && c.flow == "" {
		c.flow, args = args[0], nil
	}
	if c.selection, err = c.selected(ctx, c.optional, args); err != nil {
		return err
	}
	if c.flow != "" {
		f, err := c.findFlow(ctx, []string{c.flow})
		if err != nil {
			return err
		}
		c.flowID = &f.ID
	}
	for _, name := range c.states {
		filter, err := parseState(name)
		if err != nil {
			return err
		}
		if slices.Contains(filter.states, client.Failed) && !c.json && !c.gridWayColumns() {
			filter = shownAsFailed
		}
		c.wanted = append(c.wanted, filter)
	}
	return c.show(ctx, c.layout, func(ctx context.Context) (err error) {
		if c.status, err = c.daemon.Status(ctx); err != nil {
			return err
		}
		if err := c.list(ctx); err != nil {
			return err
		}
		if c.status.Paused != "" {
			c.warn("work is paused: " + c.status.Paused)
		}
		return nil
	})
}

func (c *psCommand) list(ctx context.Context) error {
	switch {
	case c.json:
		return printJSONList(c.app, c.jobs(ctx))
	case c.gridWayColumns():
		return c.listGridWay(ctx)
	case c.selection.Empty() && len(c.wanted) == 0 && !c.failed && (c.user == "" || c.status.Shared) && c.host == "" && c.session == "" && c.flowID == nil:
		return c.listSubmissions(ctx)
	}
	return c.listJobs(ctx)
}

func (c *psCommand) gridWayColumns() bool { return c.gridway || c.xml || c.full || c.columns != "" }

// jobs yields the jobs that pass every filter.
func (c *psCommand) jobs(ctx context.Context) iter.Seq2[client.Job, error] {
	filter := client.Filter{Selection: c.selection, Undismissed: c.gridway && !c.all, Failed: c.failed, Session: c.session, Flow: c.flowID, User: c.user}
	for _, w := range c.wanted {
		filter.States = append(filter.States, w.states...)
	}
	return func(yield func(client.Job, error) bool) {
		for j, err := range c.daemon.Jobs(ctx, filter) {
			if (err != nil || c.passes(j)) && !yield(j, err) {
				return
			}
		}
	}
}

func (c *psCommand) passes(j client.Job) bool {
	switch {
	case !c.status.Shared && c.user != "" && j.User != c.user: // an older daemon does not filter by user
		return false
	case !strings.Contains(j.Host, c.host):
		return false
	case c.failed && j.State != client.Failed && (j.State != client.Done || j.Succeeded()):
		return false
	case len(c.wanted) > 0:
		return slices.ContainsFunc(c.wanted, func(w stateFilter) bool { return w.passes(j) })
	}
	// GridWay forgets a killed job, also one that gwkill -a did not wait for.
	return !c.gridway || c.all || j.State != client.Killed
}

// An ownerColumn says whether a table tells whose each row is.
type ownerColumn bool

// with returns a row's cells, with its owner after the first if the table has that column.
func (shown ownerColumn) with(owner string, cells ...string) []string {
	if shown {
		return slices.Insert(cells, 1, owner)
	}
	return cells
}

func (c *psCommand) owners() ownerColumn {
	return ownerColumn(seesOthers(c.status) && c.user != c.status.User)
}

func (c *psCommand) listJobs(ctx context.Context) error {
	owners := c.owners()
	t := c.table(c.layout, owners.with("USER", "ID", "TASK", "NAME", "STATE", "EXIT", "WHERE", "TIME", "DETAIL")...)
	for j, err := range c.jobs(ctx) {
		if err != nil {
			return err
		}
		var task, took string
		if j.ArrayID != nil {
			task = taskName{*j.ArrayID, int64(*j.TaskID)}.String()
		}
		if j.StartedAt != nil {
			took = tell.Span(tell.Elapsed(j.StartedAt, j.EndedAt))
		}
		note := tell.Detail(j)
		if note == "" && j.Pilot != "" {
			note = "in the pilot " + pilotName(j.Host, j.Pilot)
		}
		t.row(owners.with(j.User, fmt.Sprint(j.ID), task, abridged(j.Name), tell.State(j), tell.Optional(j.ExitCode), tell.Place(j.Host, j.Queue), took, note)...)
	}
	t.flush()
	if t.rows > longListing && !c.noHeader && len(c.selection.Arrays) > 0 && !c.failed && len(c.wanted) == 0 {
		c.notef("In short: gw ps with no ID, or gw wait -t 0 %s. The failed jobs alone: gw ps --failed %[1]s", formatIDs(c.selection))
	}
	return nil
}

func (c *psCommand) listSubmissions(ctx context.Context) error {
	unfinished, recent := unfinishedSubmissions, recentSubmissions
	if c.all {
		unfinished, recent = -1, -1
	}
	submissions, err := collect(c.daemon.OverviewOf(ctx, c.user, unfinished, recent))
	if err != nil {
		return err
	}
	suspended, err := c.countSuspended(ctx, submissions)
	if err != nil {
		return err
	}
	owners := c.owners()
	header := owners.with("USER", "ID", "NAME", "STATE", "SUCCEEDED", "WHERE", "SUBMITTED", "DETAIL")
	t := c.table(c.layout, header...)
	// The newest comes last, next to the prompt.
	for _, s := range slices.Backward(submissions) {
		succeeded := fmt.Sprintf("%d/%d", s.Tally.Succeeded, s.Tally.Total)
		state := string(tell.Overall(s.Tally))
		if s.Tally.Running > 0 && suspended[s.FirstID] == s.Tally.Running {
			state = tell.Suspended
		}
		if j := s.Job; j != nil {
			t.row(owners.with(s.User, fmt.Sprint(j.ID), abridged(s.Name), state, succeeded, tell.Place(j.Host, j.Queue), tell.Moment(s.SubmittedAt), tell.Detail(*j))...)
			continue
		}
		rest := s.Tally
		rest.Succeeded = 0
		t.row(owners.with(s.User, "a"+tell.Optional(s.ArrayID), abridged(s.Name), state, succeeded, "", tell.Moment(s.SubmittedAt), tell.CountsWith(rest, suspended[s.FirstID])+etaOf(s))...)
		for _, f := range s.Failures {
			t.remark(len(header), "  "+tell.Failure(f))
		}
	}
	t.flush()
	return c.noteUnlisted(ctx, submissions)
}

// countSuspended counts the suspended jobs of each submission, by its first ID. A tally
// has them among the running.
func (c *psCommand) countSuspended(ctx context.Context, submissions []client.Submission) (map[client.JobID]int, error) {
	suspended := map[client.JobID]int{}
	running := client.Filter{States: []client.State{client.Running}}
	for _, s := range submissions {
		if s.Job != nil && s.Job.Suspended {
			suspended[s.FirstID] = 1
		} else if s.ArrayID != nil && s.Tally.Running > 0 {
			running.Arrays = append(running.Arrays, *s.ArrayID)
		}
	}
	if running.Empty() {
		return suspended, nil
	}
	for j, err := range c.daemon.Jobs(ctx, running) {
		if err != nil {
			return nil, err
		}
		if j.Suspended {
			suspended[j.ID-client.JobID(*j.TaskID)]++
		}
	}
	return suspended, nil
}

// noteUnlisted tells of the unfinished jobs for which the list had no room.
func (c *psCommand) noteUnlisted(ctx context.Context, listed []client.Submission) error {
	if c.all || len(listed) < unfinishedSubmissions {
		return nil
	}
	unlisted, err := countUnfinished(ctx, c.daemon, c.status, c.user)
	for _, s := range listed {
		unlisted -= s.Tally.Total - s.Tally.Finished()
	}
	if err == nil && unlisted > 0 {
		c.notef("Not listed: %s. See gw ps --all, or gw ps -s STATE.", tell.Plural(unlisted, "more unfinished job"))
	}
	return err
}

// countUnfinished counts the unfinished jobs of one user, or of all that the caller may see.
func countUnfinished(ctx context.Context, daemon *client.Client, status client.Status, user string) (n int, err error) {
	if !status.Shared {
		return status.Unfinished, nil
	}
	users, err := daemon.Users(ctx)
	for _, u := range users {
		if user == "" || user == u.Name {
			n += u.Tally.Total
		}
	}
	return n, err
}
