package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/words"
)

// launchFlow sends a plan, with the user's environment and umask. Unless it is to detach,
// it then does as [app.awaitFlow] does.
func (a *app) launchFlow(ctx context.Context, p client.Plan, detach bool) error {
	p.Inherit = slices.DeleteFunc(os.Environ(), func(entry string) bool { return !utf8.ValidString(entry) })
	p.Umask = new(umask())
	f, err := a.daemon.RunFlow(ctx, p)
	if err != nil {
		return err
	}
	a.warn(f.Warnings...)
	name := flowName(f.ID)
	started := fmt.Sprintf("Started %s: %s", name, plural(f.Tally.Total, "task"))
	if f.UpToDate > 0 {
		started += fmt.Sprintf(", %d of them up to date", f.UpToDate)
	}
	if !detach {
		a.notef("%s.", started)
		return a.awaitFlow(ctx, f.ID)
	}
	if a.json {
		return printJSON(a, f)
	}
	a.printf("%s\n", name)
	a.notef("%s. To follow it: gw flow status --wait %s", started, name)
	return nil
}

// awaitFlow waits for a run and shows its progress. It tells how the run ended, and fails
// unless that succeeded.
func (a *app) awaitFlow(ctx context.Context, id client.FlowID) error {
	f, err := a.watchFlow(ctx, id)
	if err != nil {
		return err
	}
	if a.json {
		err = printJSON(a, f)
	} else {
		a.printFlowSteps(f, maxStepsShown)
	}
	if err != nil {
		return err
	}
	return a.flowVerdict(f)
}

func (a *app) flowVerdict(f client.Flow) error {
	if f.State == client.FlowSucceeded {
		a.notef("%s", flowStanding(f))
		return nil
	}
	a.notef("gw: %s", flowStanding(f))
	for _, line := range flowTroubles(f) {
		a.notef("%s", printable(line))
	}
	return statusError(exitFailure)
}

func (a *app) watchFlow(ctx context.Context, id client.FlowID) (client.Flow, error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	p := &flowProgress{progress: newProgress(a.stderr)}
	var pending atomic.Bool
	go a.remindOfLogins(ctx, p.progress, &pending)
	defer a.tellOfTroubles(ctx, p.progress, client.Filter{Flow: &id})()
	f, err := a.daemon.WaitFlow(ctx, id, func(f client.Flow) {
		pending.Store(f.Tally.Pending > 0)
		p.show(f)
	})
	p.erase()
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%w, and the work goes on; to wait again: gw flow status --wait %s; to end it: gw flow cancel %[2]s", errInterrupted, flowName(id))
	}
	return f, err
}

// flowStanding says in a sentence where a run stands.
func flowStanding(f client.Flow) string {
	verb, took := string(f.State)+" after", span(elapsed(&f.SubmittedAt, f.EndedAt))
	switch f.State {
	case client.FlowRunning:
		verb = "has run for"
	case client.FlowSucceeded:
		verb = "succeeded in"
	case client.FlowCancelled:
		verb = "was cancelled after"
	}
	text := fmt.Sprintf("%s %s %s: %s", flowName(f.ID), verb, took, plural(f.Tally.Total, "task"))
	return strings.TrimSuffix(text+"; "+flowCounts(f.Tally, f.UpToDate), "; ") + "."
}

// flowCounts is [counts], with the tasks that did not have to run apart from the rest.
func flowCounts(t client.Tally, upToDate int) string {
	if t.Succeeded -= upToDate; upToDate == 0 {
		return counts(t)
	}
	return strings.TrimSuffix(fmt.Sprintf("%d up to date, %s", upToDate, counts(t)), ", ")
}

// flowTroubles lists what failed, step by step, and says how to go on.
func flowTroubles(f client.Flow) (lines []string) {
	for _, problem := range f.Problems {
		lines = append(lines, "  "+problem)
	}
	if f.State == client.FlowCancelled {
		return append(lines, "To do what is left: "+rerunCommand(f))
	}
	failed := slices.DeleteFunc(slices.Clone(f.Steps), func(s client.FlowStep) bool { return len(s.Failures) == 0 })
	for _, s := range failed[:min(len(failed), maxListed)] {
		lines = append(lines, stepTroubles(s)...)
	}
	if len(failed) > maxListed {
		lines = append(lines, fmt.Sprintf("  and %s", plural(len(failed)-maxListed, "more step")))
	}
	if len(failed) > 0 {
		lines = append(lines, fmt.Sprintf("To look closer: gw logs %d, gw why %[1]d, gw ps --failed --flow %s", failed[0].Failures[0].Job, flowName(f.ID)))
	}
	if f.State == client.FlowFailed {
		lines = append(lines, "To do what is left, once that is mended: "+rerunCommand(f))
	}
	return lines
}

func stepTroubles(s client.FlowStep) []string {
	lines := []string{"  " + stepName(s) + ":"}
	for _, failure := range s.Failures {
		what := fmt.Sprint("job ", failure.Job)
		if failure.Item != "" {
			what = fmt.Sprintf("%s (%s)", failure.Item, what)
		}
		lines = append(lines, fmt.Sprintf("    %s: %s", what, failure.Reason))
	}
	if more := s.Tally.Failed + s.Tally.Killed - len(s.Failures); more > 0 {
		lines = append(lines, fmt.Sprintf("    and %d more", more))
	}
	return lines
}

func stepName(s client.FlowStep) string { return strings.Join(s.Names, "+") }

func rerunCommand(f client.Flow) string {
	path := shellWord(nearby(f.Source))
	// Only the nodes of a DAG have digests, whatever its file is called.
	if isDAG(f.Source) || slices.ContainsFunc(f.Steps, func(s client.FlowStep) bool { return s.Digest != "" }) {
		return "gw dag " + path
	}
	return "gw flow run " + path
}

// shellWord quotes text only if it would not be one word as it is.
func shellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("./_-+,=@", r)
	}
	if text == "" || strings.ContainsFunc(text, special) {
		return words.Quote(text)
	}
	return text
}
