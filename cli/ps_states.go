package cli

import (
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/tell"
)

// A stateFilter is one value of -s.
type stateFilter struct {
	states []client.State
	// gridway, if set, narrows the states to one of GridWay's.
	gridway string
	// shown, if set, narrows them to the jobs for which a table has that word.
	shown string
}

// shownAsFailed stands for failed in a table, which so calls an exit code other than 0 too.
var shownAsFailed = stateFilter{states: []client.State{client.Failed, client.Done}, shown: string(client.Failed)}

func (f stateFilter) passes(j client.Job) bool {
	dm, _ := gridwayStates(j)
	return slices.Contains(f.states, j.State) && (f.gridway == "" || f.gridway == dm) && (f.shown == "" || f.shown == tell.State(j))
}

var stateLetters = map[string]stateFilter{
	"i": {states: []client.State{client.Pending}},
	"h": {states: []client.State{client.Held}},
	"p": {states: []client.State{client.Staging}, gridway: "prol"},
	"w": {states: []client.State{client.Queued, client.Running}},
	"e": {states: []client.State{client.Staging}, gridway: "epil"},
	"z": {states: []client.State{client.Done}},
	"f": {states: []client.State{client.Failed}},
	"k": {states: []client.State{client.Killed}},
	"s": {states: []client.State{client.Stopped}},
	"m": {states: []client.State{client.Migrating}},
}

func parseState(text string) (stateFilter, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if filter, ok := stateLetters[name]; ok {
		return filter, nil
	}
	if name == tell.Suspended {
		return stateFilter{states: []client.State{client.Running}, shown: name}, nil
	}
	if !slices.Contains(job.States[:], client.State(name)) {
		var names []string
		for _, s := range job.States {
			names = append(names, string(s))
		}
		return stateFilter{}, usagef("%q is not a state; use one of %s, suspended, or one of GridWay's letters iphweskmzf", text, strings.Join(names, ", "))
	}
	return stateFilter{states: []client.State{client.State(name)}}, nil
}
