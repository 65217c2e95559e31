package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

const defaultGridWayColumns = "uJsetxjh"

// A gridwayJob is a job with what GridWay's listings add to it.
type gridwayJob struct {
	client.Job
	dm, em  string
	contact string
	uid     int
}

// A gridwayColumn is what one letter of -o adds to a row.
type gridwayColumn struct {
	format string
	titles []string
	cells  func(gridwayJob) []string
}

func column(format, title string, cell func(gridwayJob) string) gridwayColumn {
	return gridwayColumn{format, []string{title}, func(j gridwayJob) []string { return []string{cell(j)} }}
}

func timeColumns(instant string) gridwayColumn {
	return gridwayColumn{
		fmt.Sprintf("%%-%[1]ds %%-%[1]ds %%-7s %%-7s ", len(instant)),
		[]string{"START", "END", "EXEC", "XFER"},
		func(j gridwayJob) []string {
			return []string{
				gridwayInstant(&j.SubmittedAt, instant), gridwayInstant(j.EndedAt, instant),
				gridwaySpan(j.ExecSeconds), gridwaySpan(j.TransferSeconds),
			}
		},
	}
}

var gridwayColumns = map[rune]gridwayColumn{
	'u': column("%-12s ", "USER", func(j gridwayJob) string { return fmt.Sprintf("%s:%d", j.User, j.uid) }),
	'J': column("%-3s ", "JID", func(j gridwayJob) string { return fmt.Sprint(j.ID) }),
	'i': {"%-3s %-3s ", []string{"AID", "TID"}, func(j gridwayJob) []string {
		return []string{cmp.Or(tell.Optional(j.ArrayID), "--"), cmp.Or(tell.Optional(j.TaskID), "--")}
	}},
	'p': column("%-2s ", "FP", func(j gridwayJob) string { return fmt.Sprintf("%02d", j.Priority) }),
	'y': column("%-8s ", "TYPE", gridwayJob.kind),
	'n': column("%-2s ", "NP", func(j gridwayJob) string { return fmt.Sprint(max(1, j.NP)) }),
	's': column("%-4s ", "DM", func(j gridwayJob) string { return j.dm }),
	'e': column("%-4s ", "EM", func(j gridwayJob) string { return j.em }),
	'f': column("%-3s ", "RWS", func(j gridwayJob) string { return j.restarts() + "00" }),
	't': timeColumns(gridwayTime),
	'T': timeColumns(gridwayDateTime),
	'x': column("%-4s ", "EXIT", func(j gridwayJob) string { return cmp.Or(j.exitCode(), "--") }),
	'j': column("%-15.15s ", "NAME", func(j gridwayJob) string { return cmp.Or(j.Name, "--") }),
	'h': column("%-25s ", "HOST", func(j gridwayJob) string { return cmp.Or(j.contact, "--") }),
}

func gridwayColumnLetters() string { return string(slices.Sorted(maps.Keys(gridwayColumns))) }

func (j gridwayJob) kind() string     { return string(cmp.Or(j.Type, client.Single)) }
func (j gridwayJob) restarts() string { return fmt.Sprint(max(0, j.Attempts-1)) }

func (j gridwayJob) exitCode() string {
	if j.State != client.Done {
		return ""
	}
	return tell.Optional(j.ExitCode)
}

// gridwayStates returns the states of GridWay's dispatch and execution managers.
func gridwayStates(j client.Job) (dm, em string) {
	const none = "----"
	switch j.State {
	case client.Held:
		return "hold", none
	case client.Queued:
		return "wrap", "pend"
	case client.Running:
		return "wrap", "actv"
	case client.Staging:
		if j.Phase.Before(client.PhaseQueued) {
			return "prol", none
		}
		return "epil", none
	default:
		return fmt.Sprintf("%.4s", j.State), none
	}
}

// fields returns what follows JOB_ID under -f and -x.
func (j gridwayJob) fields(instant string) []field {
	minutes := int64(j.Deadline / 60)
	fields := []field{
		{"NAME", j.Name},
		{"USER", j.User},
		{"UID", fmt.Sprint(j.uid)},
		{"ARRAY_ID", tell.Optional(j.ArrayID)},
		{"TASK_ID", tell.Optional(j.TaskID)},
		{"HOST", j.contact},
		{"FIXED_PRIORITY", fmt.Sprint(j.Priority)},
		{"DEADLINE", fmt.Sprintf("%d:%02d:%02d", minutes/(24*60), minutes/60%24, minutes%60)},
		{"TYPE", j.kind()},
		{"NP", fmt.Sprint(max(1, j.NP))},
		{"JOB_STATE", j.dm},
		{"EM_STATE", j.em},
		{"RESTARTED", j.restarts()},
		{"CLIENT_WAITING", "0"},
		{"RESCHEDULE", "0"},
		{"START_TIME", gridwayInstant(&j.SubmittedAt, instant)},
		{"EXIT_TIME", gridwayInstant(j.EndedAt, instant)},
		{"EXEC_TIME", gridwaySpan(j.ExecSeconds)},
		{"XFR_TIME", gridwaySpan(j.TransferSeconds)},
		{"EXIT_CODE", j.exitCode()},
	}
	return slices.DeleteFunc(fields, func(f field) bool { return f.value == "" && f.key != "NAME" })
}

func (c *psCommand) listGridWay(ctx context.Context) error {
	next, stop := iter.Pull2(c.gridwayJobs(ctx))
	defer stop()
	// An unknown ID shows at the first job, and must leave no header behind.
	j, err, more := next()
	if err != nil {
		return err
	}
	if !more && c.namesRemovedJob() {
		removed := fmt.Errorf("job %d was removed by gwwait or gwkill; gw ps %[1]d shows it", c.selection.Jobs[0])
		return gridwayError{removed, gridwayWords[client.UnknownJob]}
	}
	show, end := c.beginGridWay(c.chosen)
	for ; more; j, err, more = next() {
		if err != nil {
			return err
		}
		show(j)
	}
	end()
	return nil
}

// namesRemovedJob reports whether only a removal can explain an empty listing.
func (c *psCommand) namesRemovedJob() bool {
	return c.gridway && len(c.selection.Jobs) == 1 && len(c.wanted) == 0 && !c.failed && c.user == "" && c.host == ""
}

// beginGridWay prints the start of a listing, and returns how to go on.
func (c *psCommand) beginGridWay(columns []gridwayColumn) (show func(gridwayJob), end func()) {
	switch {
	case c.xml:
		filters := []field{{"USERNAME", c.user}, {"HOSTNAME", c.host}}
		d := c.document("gwps", slices.DeleteFunc(filters, func(f field) bool { return f.value == "" })...)
		return func(j gridwayJob) {
			d.begin("JOB", field{"JOB_ID", fmt.Sprint(j.ID)})
			d.children(j.fields(gridwayTime)...)
			d.end()
		}, d.close
	case c.full:
		return func(j gridwayJob) {
			c.printf("JOB_ID=%d\n", j.ID)
			c.printFields(j.fields(gridwayDateTime))
			c.printf("\n")
		}, func() {}
	}
	var format strings.Builder
	var titles []string
	for _, col := range columns {
		format.WriteString(col.format)
		titles = append(titles, col.titles...)
	}
	c.printHeader(c.layout, format.String(), titles...)
	return func(j gridwayJob) {
		var cells []string
		for _, col := range columns {
			cells = append(cells, col.cells(j)...)
		}
		c.printRow(format.String(), cells...)
	}, func() {}
}

func (c *psCommand) gridwayJobs(ctx context.Context) iter.Seq2[gridwayJob, error] {
	return func(yield func(gridwayJob, error) bool) {
		uids, err := c.uids(ctx)
		if err != nil {
			yield(gridwayJob{}, err)
			return
		}
		var hosts hostIndex
		for j, err := range c.jobs(ctx) {
			if err == nil && j.Host != "" && hosts == nil {
				hosts, err = c.hostIndex(ctx)
			}
			dm, em := gridwayStates(j)
			if !yield(gridwayJob{j, dm, em, hosts.contact(j.Host), uids[j.User]}, err) {
				return
			}
		}
	}
}

// uids numbers the users by their names. A personal daemon has one user, whom GridWay
// would number 0.
func (c *psCommand) uids(ctx context.Context) (map[string]int, error) {
	if !c.status.Shared {
		return nil, nil
	}
	users, err := c.daemon.Users(ctx)
	uids := make(map[string]int, len(users))
	for _, u := range users {
		uids[u.Name] = u.UID
	}
	return uids, err
}

func parseColumns(letters string) ([]gridwayColumn, error) {
	var columns []gridwayColumn
	for _, letter := range letters {
		col, ok := gridwayColumns[letter]
		if !ok {
			return nil, usagef("-o: %q is not a column; use letters of %s", letter, gridwayColumnLetters())
		}
		columns = append(columns, col)
	}
	return columns, nil
}
