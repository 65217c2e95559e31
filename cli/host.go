package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/suggest"
	"github.com/gridwright/gridwright/internal/tell"
)

type hostCommand struct {
	*app
	layout
	job string
	// name, if set, is the one host to show.
	name string
}

// A numberedHost is a host with its place in the configuration, GridWay's HID.
type numberedHost struct {
	client.Host
	id int
}

func newHost(a *app) *cobra.Command {
	c := &hostCommand{app: a}
	cmd := &cobra.Command{
		Use:   "host [flags] [HOST]",
		Short: "List the sites and their state",
		Long: `List the sites, their state, and what your jobs have shown of each: the wait in
its queue, the share that never starts, its speed, and the rate of transfers.
Given a host's name or number, show its queues and the attributes that
REQUIREMENTS and RANK can read.`,
		Example: `  gw host
  gw host cluster1
  gwhost -m 7`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c.name = strings.Join(args, "")
			return c.show(cmd.Context(), c.layout, c.list)
		},
	}
	c.registerLive(cmd)
	cmd.Flags().StringVarP(&c.job, "match", "m", "", "list what the queues make of this `JOB`")
	return cmd
}

func (c *hostCommand) list(ctx context.Context) error {
	hosts, err := c.hosts(ctx)
	if err == nil {
		defer c.warnOfSources(ctx)
		defer c.warnOfExpiries(hosts)
		defer c.warnOfOlderDaemon(hosts)
	}
	switch {
	case err != nil:
		return err
	case c.job != "":
		return c.listMatches(ctx, hosts)
	case c.json:
		plain := make([]client.Host, len(hosts))
		for i, h := range hosts {
			plain[i] = h.Host
		}
		return printJSONList(c.app, each(plain))
	case c.gridway || c.xml || c.full:
		c.listGridWay(hosts)
	default:
		c.listHosts(hosts)
	}
	return nil
}

// warnOfSources tells what may be missing from the list.
func (c *hostCommand) warnOfSources(ctx context.Context) {
	const shown = 5
	sources, _ := c.daemon.Sources(ctx) // an older daemon has none
	for _, s := range sources {
		switch {
		case s.Error != "" && s.AnsweredAt != nil:
			c.warn(fmt.Sprintf("the source %s last answered %s ago: %s", s.Name, age(*s.AnsweredAt), s.Error))
		case s.Error != "":
			c.warn(fmt.Sprintf("the source %s has given no hosts: %s", s.Name, s.Error))
		}
		for _, warning := range s.Warnings[:min(shown, len(s.Warnings))] {
			c.warn(fmt.Sprintf("the source %s: %s", s.Name, warning))
		}
		if more := len(s.Warnings) - shown; more > 0 {
			c.warn(fmt.Sprintf("the source %s has %d more warnings, which are in gwd.log", s.Name, more))
		}
	}
}

// warnOfExpiries tells of each credential once, however many hosts it is for.
func (c *hostCommand) warnOfExpiries(hosts []numberedHost) {
	var warnings []string
	for _, h := range hosts {
		if h.Credential != nil && h.Credential.Warning != "" && !slices.Contains(warnings, h.Credential.Warning) {
			warnings = append(warnings, h.Credential.Warning)
		}
	}
	c.warn(warnings...)
}

func (c *hostCommand) warnOfOlderDaemon(hosts []numberedHost) {
	if slices.ContainsFunc(hosts, numberedHost.fromOlderDaemon) {
		c.warn("the daemon is older than this program, so the hosts' slots and priorities show as 0 until it restarts; see gw doctor")
	}
}

// fromOlderDaemon reports whether the host lacks its size, which is at least any queue's.
func (h numberedHost) fromOlderDaemon() bool {
	return slices.ContainsFunc(h.Queues, func(q client.Queue) bool { return q.Slots > h.Slots })
}

func age(t time.Time) job.Seconds { return job.Seconds(time.Since(t) / time.Second) }

func (c *hostCommand) hosts(ctx context.Context) ([]numberedHost, error) {
	all, err := c.daemon.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	hosts := make([]numberedHost, len(all))
	names := make([]string, len(all))
	for i, h := range all {
		hosts[i], names[i] = numberedHost{h, i}, h.Name
	}
	if c.name == "" {
		return hosts, nil
	}
	if i := slices.Index(names, c.name); i >= 0 {
		return hosts[i : i+1], nil
	}
	if i, ok := submit.ParseNumber(c.name); ok && i < int64(len(hosts)) {
		return hosts[i : i+1], nil
	}
	const few = 10
	advice := "gw host lists them"
	if near, ok := suggest.Nearest(c.name, names); len(names) > 0 && len(names) <= few {
		advice = "the hosts are " + strings.Join(names, ", ")
	} else if ok {
		advice = "did you mean " + near + "?"
	}
	message := fmt.Sprintf("no host is named %q; %s", c.name, advice)
	return nil, &client.Error{Code: client.UnknownHost, Message: message}
}

func (c *hostCommand) listHosts(hosts []numberedHost) {
	t := c.table(c.layout, slices.Concat([]string{"NAME", "DRIVER", "STATE", "SLOTS", "FREE", "RUNNING", "WAITING", "QUEUES"}, learnedHeader, []string{"DETAIL"})...)
	for _, h := range hosts {
		var queues []string
		for _, q := range h.Queues {
			queues = append(queues, q.Name)
		}
		cells := []string{
			h.Name, h.Driver, string(h.State), fmt.Sprint(h.Slots), fmt.Sprint(h.FreeSlots),
			fmt.Sprint(h.Running), fmt.Sprint(h.Waiting), strings.Join(queues, ","),
		}
		cells = append(cells, learnedCells(tell.BestKnown(h.Host))...)
		t.row(append(cells, tell.Clauses(standingOf(h.Host), tell.Pilots(h.Host), pilotTrouble(h.Host)))...)
	}
	t.flush()
	if c.name == "" {
		return
	}
	c.printLearned(c.layout, hosts[0].Queues)
	c.printf("\n")
	for _, l := range hosts[0].Listings {
		c.printf("Listed by %s, %s ago", printable(l.Source), age(l.At))
		if len(l.Interfaces) > 0 {
			c.printf(", with the interface %s", printable(strings.Join(l.Interfaces, ", ")))
		}
		c.printf("\n")
	}
	if by := hosts[0].Credential; by != nil {
		c.printf("Reached with a %s", printable(by.Kind))
		if by.Subject != "" {
			c.printf(" of %s", printable(by.Subject))
		}
		if by.ExpiresAt != nil {
			c.printf(", good until %s", tell.Moment(*by.ExpiresAt))
		}
		c.printf("\n")
	}
	c.printAttributes(hosts[0].Attributes)
	for _, q := range hosts[0].Queues {
		c.printf("\nQueue %s: %d of %s free\n", printable(q.Name), q.FreeSlots, tell.Plural(q.Slots, "slot"))
		if q.Denied != "" {
			c.printf("Not for you: %s\n", printable(q.Denied))
		}
		c.printAttributes(q.Attributes)
	}
}

func (c *hostCommand) printAttributes(attributes map[string]client.Value) {
	t := c.table(layout{noHeader: true})
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		t.row("  "+name, attributes[name].String())
	}
	t.flush()
}

// pilotTrouble says what keeps a host from being sent pilots, if anything does.
func pilotTrouble(h client.Host) string {
	if h.Pilots == nil {
		return ""
	}
	return tell.OneLine(h.Pilots.Trouble)
}

// standingOf gives a host's trouble, and the age of what is shown of it if that is stale.
func standingOf(h client.Host) string {
	parts := []string{tell.Trouble(h)}
	if i := slices.IndexFunc(h.Listings, func(l client.Listing) bool { return l.Stale != "" }); i >= 0 {
		parts = append(parts, fmt.Sprintf("as listed %s ago: %s", age(h.Listings[i].At), h.Listings[i].Stale))
	}
	return tell.Clauses(parts...)
}

func (c *hostCommand) listMatches(ctx context.Context, hosts []numberedHost) error {
	id, err := c.jobNamed(ctx, c.job)
	if err != nil {
		return err
	}
	why, err := c.daemon.Why(ctx, id)
	if err != nil {
		return err
	}
	matches := slices.DeleteFunc(why.Queues, func(m client.Match) bool { return c.name != "" && m.Host != hosts[0].Name })
	switch {
	case c.json:
		return printJSONList(c.app, each(matches))
	case c.gridway || c.xml || c.full:
		c.listGridWayMatches(id, hosts, matches)
	default:
		c.printMatches(c.layout, matches)
	}
	return nil
}
