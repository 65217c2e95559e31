package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/tell"
)

type userCommand struct {
	*app
	layout
	csv bool
}

func newUser(a *app) *cobra.Command {
	c := &userCommand{app: a}
	cmd := &cobra.Command{
		Use:   "user [flags] [USER...]",
		Short: "List the users, with their jobs, shares, limits and budgets",
		Long: `List the users, with their unfinished jobs, shares, limits and budgets.

An administrator sees all who have had jobs or are named in config.yaml, and others see themselves.`,
		Example: "  gw user\n  gw user ana --json\n  gwuser -n",
		RunE:    func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.register(cmd)
	cmd.Flags().BoolVar(&c.csv, "csv", false, "print the result as CSV")
	return cmd
}

func (c *userCommand) run(ctx context.Context, names []string) error {
	if err := c.oneFormat(c.layout, c.csv); err != nil {
		return err
	}
	status, err := c.daemon.Status(ctx)
	if err != nil {
		return err
	}
	users, err := c.daemon.Users(ctx)
	if err != nil {
		return err
	}
	if users, err = chooseUsers(users, names, status.Admin); err != nil {
		return err
	}
	switch {
	case c.json:
		return printJSONList(c.app, each(users))
	case c.csv:
		c.listCSV(users)
	case c.gridway || c.xml:
		c.listGridWay(users, status)
	default:
		c.listTable(users)
	}
	return nil
}

// chooseUsers returns the users with some names or numbers, or else all in the order of their names.
func chooseUsers(users []client.User, names []string, admin bool) (chosen []client.User, err error) {
	if len(names) == 0 {
		return slices.SortedFunc(slices.Values(users), func(a, b client.User) int { return cmp.Compare(a.Name, b.Name) }), nil
	}
	for _, name := range names {
		switch i := slices.IndexFunc(users, func(u client.User) bool { return name == u.Name || name == fmt.Sprint(u.UID) }); {
		case i >= 0:
			chosen = append(chosen, users[i])
		case admin:
			return nil, fmt.Errorf("no user %q has had jobs here; gw user lists those who have", name)
		default:
			return nil, &client.Error{Code: client.Denied, Message: fmt.Sprintf("only an administrator may see the user %q", name)}
		}
	}
	return chosen, nil
}

func (c *userCommand) listTable(users []client.User) {
	t := c.table(c.layout, "USER", "WAITING", "AT_SITES", "CORES", "SHARE", "PRIORITY", "USAGE", "CORE_HOURS", "GPU_HOURS", "IDLE", "DETAIL")
	for _, u := range users {
		var idle string
		if u.Tally.Total == 0 {
			idle = tell.Span(time.Duration(u.IdleSeconds) * time.Second)
		}
		b := u.Budget
		t.row(u.Name, fmt.Sprint(u.Tally.Total-atSites(u.Tally)), fmt.Sprint(atSites(u.Tally)), fmt.Sprint(u.Cores), decimal(u.Share), fmt.Sprint(u.Priority),
			gridwaySpan(u.UsageSeconds), spentOf(b.SpentCoreHours, b.CoreHours), spentOf(b.SpentGPUHours, b.GPUHours), idle, userDetail(u))
	}
	t.flush()
}

func spentOf(spent float64, budget *float64) string {
	if budget == nil {
		return fmt.Sprintf("%.1f", spent)
	}
	return fmt.Sprintf("%.1f/%s", spent, decimal(*budget))
}

// userDetail tells of a user's rights and limits, the latter by their keys in config.yaml.
func userDetail(u client.User) string {
	var parts []string
	note := func(applies bool, words string) {
		if applies {
			parts = append(parts, words)
		}
	}
	note(u.Admin, "admin")
	note(!u.Submit, "may not submit")
	note(u.MaxRunning > 0, fmt.Sprint("max_running ", u.MaxRunning))
	note(u.MaxQueued > 0, fmt.Sprint("max_queued ", u.MaxQueued))
	note(u.MaxRate > 0, fmt.Sprint("max_rate ", u.MaxRate))
	if b := u.Budget; b.RenewsAt != nil && b.Period != string(job.Ever) {
		note(b.CoreHours != nil || b.GPUHours != nil, "budget renews "+tell.Moment(*b.RenewsAt))
	}
	return strings.Join(parts, ", ")
}

func (c *userCommand) listCSV(users []client.User) {
	s := c.sheet(c.layout, "user", "uid", "admin", "submit", "waiting", "at_sites", "cores", "share", "priority", "usage_seconds",
		"max_running", "max_queued", "max_rate", "core_hours", "spent_core_hours", "gpu_hours", "spent_gpu_hours", "period", "renews_at", "idle_seconds", "pid")
	bound := func(hours *float64) string {
		if hours == nil {
			return ""
		}
		return decimal(*hours)
	}
	for _, u := range users {
		b, renews := u.Budget, ""
		if b.RenewsAt != nil {
			renews = b.RenewsAt.Format(time.RFC3339)
		}
		s.row(u.Name, fmt.Sprint(u.UID), fmt.Sprint(u.Admin), fmt.Sprint(u.Submit), fmt.Sprint(u.Tally.Total-atSites(u.Tally)), fmt.Sprint(atSites(u.Tally)),
			fmt.Sprint(u.Cores), decimal(u.Share), fmt.Sprint(u.Priority), decimal(u.UsageSeconds), fmt.Sprint(u.MaxRunning), fmt.Sprint(u.MaxQueued), fmt.Sprint(u.MaxRate),
			bound(b.CoreHours), decimal(b.SpentCoreHours), bound(b.GPUHours), decimal(b.SpentGPUHours), b.Period, renews, decimal(u.IdleSeconds), fmt.Sprint(u.PID))
	}
	s.flush()
}
