package tell

import (
	"fmt"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/drawing"
)

// FlowName is what commands call a run of a workflow.
func FlowName(id client.FlowID) string { return fmt.Sprintf("w%d", id) }

// StepName names a step, or steps that share their jobs.
func StepName(s client.FlowStep) string { return strings.Join(s.Names, "+") }

// StepState sums up a step of a run.
func StepState(f client.Flow, s client.FlowStep) string {
	switch t, state := s.Tally, Overall(s.Tally); {
	case state == client.Held && t.Held > t.Blocked, s.Growing && state == client.Done && f.State == client.FlowRunning:
		return "waiting"
	case state == client.Held && t.Failed > 0:
		return string(client.Failed)
	case state == client.Held, s.Growing && state == client.Done:
		return "blocked"
	default:
		return string(state)
	}
}

// FlowCounts is [Counts], with the tasks that did not have to run apart from the rest.
func FlowCounts(t client.Tally, upToDate int) string {
	if t.Succeeded -= upToDate; upToDate == 0 {
		return Counts(t)
	}
	return strings.TrimSuffix(fmt.Sprintf("%d up to date, %s", upToDate, Counts(t)), ", ")
}

// SoFar gives a number of tasks to which splits may yet add.
func SoFar(tasks int, growing bool) string {
	if growing {
		return fmt.Sprintf("%d+", tasks)
	}
	return fmt.Sprint(tasks)
}

// FlowGraph draws the steps of a run, coloured by their states.
func FlowGraph(title string, run client.Flow) *drawing.Graph {
	g := &drawing.Graph{Title: title}
	for _, s := range run.Steps {
		g.Nodes = append(g.Nodes, Paint(Box(s), run, s))
	}
	return g
}

// Box draws a step that has no state.
func Box(s client.FlowStep) drawing.Node {
	n := drawing.Node{Name: StepName(s), Parents: s.Parents}
	switch {
	case s.Growing && s.Tally.Total == 0:
		n.Notes = append(n.Notes, "tasks from a split")
	case s.Growing || s.Tally.Total != 1:
		n.Notes = append(n.Notes, SoFar(s.Tally.Total, s.Growing)+" tasks")
	}
	if len(s.Names) > 1 {
		n.Notes = append(n.Notes, "grouped")
	}
	return n
}

// Paint gives a box the state of a step, in words as well as in colour.
func Paint(n drawing.Node, run client.Flow, s client.FlowStep) drawing.Node {
	t, state := s.Tally, StepState(run, s)
	switch {
	case t.Failed+t.Killed > 0:
		n.Tone = drawing.Failed
	case state == "blocked":
		n.Tone = drawing.Blocked
	case state == string(client.Done):
		n.Tone = drawing.Succeeded
	case t.Staging+t.Queued+t.Running+t.Migrating > 0:
		n.Tone = drawing.Running
	default:
		n.Tone = drawing.Waiting
	}
	if t.Total > 1 {
		state = FlowCounts(t, s.UpToDate)
	} else if s.UpToDate > 0 {
		state = "up to date"
	}
	n.Notes = append(n.Notes, state)
	return n
}
