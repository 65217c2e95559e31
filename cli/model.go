package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/internal/drawing"
	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

func newModel(a *app) *cobra.Command {
	return parent(&cobra.Command{
		Use:   "model",
		Short: "Answer what-if questions from a site's waits",
		Long: `Answer what-if questions from a site's waits.

The waits come from the daemon's history of a site, or from a file with a number of
seconds on each line, which needs no daemon. The manual has the formulas.`,
		Example: `  gw model timeout --site cluster1 --svg timeout.svg
  gw model granularity --latencies waits.txt --work 10h
  gw model pilots --latencies waits.txt --work 11h --pilots 10`,
	}, newModelTimeout(a), newModelGranularity(a), newModelPilots(a), newModelWorkflow(a), newModelNetwork(a))
}

// A modelCommand is what the models share: where the waits come from, and how an answer is given.
type modelCommand struct {
	*app
	latencies, site string
	faultRatio      float64
	// timeout is 0 unless it is given.
	timeout float64
	svg     string
}

// register gives a model's command the flags that all have.
func (m *modelCommand) register(cmd *cobra.Command, run func(context.Context) error) *pflag.FlagSet {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := m.spareInput(m.latencies, "--svg", m.svg); err != nil {
			return err
		}
		return run(cmd.Context())
	}
	f := cmd.Flags()
	f.Var(submit.Parsed(&m.latencies, submit.NonEmpty), "latencies", "take the waits from this `FILE`: seconds, one a line; - is standard input")
	f.Var(submit.Parsed(&m.site, submit.NonEmpty), "site", "take the waits from the history of this `SITE`, or SITE/QUEUE")
	f.Var(numberFlag(&m.faultRatio, 0, 0.99), "fault-ratio", "the `SHARE` of submissions that never starts, such as 0.03")
	f.Var(outputFlag(&m.svg), "svg", "draw the curve in this `FILE`; - prints it in place of the answer")
	alias(cmd, "host", "site")
	cmd.MarkFlagsMutuallyExclusive("latencies", "site")
	return f
}

// registerTimeout is for the models in which every job has to run.
func (m *modelCommand) registerTimeout(f *pflag.FlagSet) {
	f.Var(submit.Parsed(&m.timeout, parsePositiveSeconds), "timeout", "submit a job again once it has waited this `TIME` (default the longest wait)")
}

// An answer is a model's, and encodes as what --json prints.
type answer interface {
	// rows are pairs of a title and a value.
	rows() [][2]string
	chart() drawing.Chart
}

func (m *modelCommand) give(a answer) error {
	if m.svg == "-" {
		return m.printPicture(picture{Format: svgFormat, Text: new(a.chart()).SVG()})
	}
	if m.svg != "" {
		if err := os.WriteFile(m.svg, []byte(new(a.chart()).SVG()), 0o666); err != nil {
			return fmt.Errorf("--svg: %w", err)
		}
	}
	if m.json {
		return printJSON(m.app, a)
	}
	t := m.table(layout{noHeader: true})
	for _, row := range a.rows() {
		t.row(row[:]...)
	}
	t.flush()
	return nil
}

func parsePositiveSeconds(text string) (float64, error) {
	seconds, err := format.ParseSeconds(text)
	if err == nil && seconds == 0 {
		err = errors.New("the time must be above 0")
	}
	return seconds, err
}

func modelSeconds(seconds float64) string {
	return strings.TrimSuffix(fmt.Sprintf("%.2f", seconds), ".00") + " s"
}

// modelTime gives seconds, and beside them what they come to if they are many.
func modelTime(seconds float64) string {
	text := modelSeconds(seconds)
	if seconds < 60 || seconds >= time.Duration(math.MaxInt64).Seconds()-1 {
		return text
	}
	return text + " (" + tell.Span(time.Duration(seconds*float64(time.Second))) + ")"
}

// logSpaced returns so many values from low to high, evenly apart on a logarithmic axis, and
// among them one that must not be missed.
func logSpaced(low, high float64, n int, marked float64) []float64 {
	values := []float64{marked, high}
	for i := range n - 1 {
		values = append(values, low*math.Pow(high/low, float64(i)/float64(n-1)))
	}
	slices.Sort(values)
	return values
}

// curveOver draws a function of a count, from 1 to most.
func curveOver(most, marked int, y func(n int) float64) (points []drawing.Point) {
	for _, x := range logSpaced(1, float64(most), 80, float64(marked)) {
		if x = math.Round(x); len(points) == 0 || x > points[len(points)-1].X {
			points = append(points, drawing.Point{X: x, Y: y(int(x))})
		}
	}
	return points
}
