package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/gridwright/gridwright/client"
)

// pageSize is how many jobs a list shows at once.
const pageSize = 25

// A jobList is one page of jobs.
type jobList struct {
	Jobs []client.Job
	// State is the current one of Tabs.
	State string
	Tabs  []tab
	// Owners is set if the jobs may be several users'.
	Owners bool
	// First and Next lead to other pages, if there are any.
	First, Next string
}

// A tab leads to the jobs in one state.
type tab struct {
	Name, Link string
	Current    bool
}

const anyState = "all"

var tabNames = []string{anyState, "running", "queued", "pending", "held", "failed", "killed"}

func (d *Dashboard) jobs(ctx context.Context, r *http.Request) (jobList, error) {
	status, err := d.daemon.Status(ctx)
	if err != nil {
		return jobList{}, err
	}
	l, err := d.list(ctx, r, "/jobs", client.Filter{})
	l.Owners = status.Shared && status.Admin
	return l, err
}

// list returns the page that r asks for, of the jobs that pass f. Its links lead to the view at path.
func (d *Dashboard) list(ctx context.Context, r *http.Request, path string, f client.Filter) (l jobList, err error) {
	state := cmp.Or(r.FormValue("state"), anyState)
	l.State = state
	switch state {
	case anyState:
	case string(client.Failed):
		f.Failed = true
	default:
		f.States = []client.State{client.State(state)}
	}
	link := func(state string) string { return "#" + path + "?state=" + url.QueryEscape(state) }
	if first := r.FormValue("first"); first != "" {
		if f.FirstID, err = parseID[client.JobID](first); err != nil {
			return l, err
		}
		l.First = link(state)
	}
	for _, name := range tabNames {
		l.Tabs = append(l.Tabs, tab{name, link(name), name == state})
	}
	if l.Jobs, err = take(pageSize+1, d.daemon.Jobs(ctx, f)); len(l.Jobs) > pageSize {
		l.Jobs, l.Next = l.Jobs[:pageSize], fmt.Sprintf("%s&first=%d", link(state), l.Jobs[pageSize].ID)
	}
	return l, err
}
