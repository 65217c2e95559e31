// Bench measures gw side by side with what a user would otherwise run.
//
//	go run ./bench [-rounds N] [-tasks N] [-gw PATH]
//
// docs/performance.md describes the method. To add a row, add a comparison to
// the list in comparisons.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"text/tabwriter"
	"time"
)

func main() {
	rounds := flag.Int("rounds", 5, "rounds of each comparison")
	tasks := flag.Int("tasks", 10000, "tasks in the array")
	gw := flag.String("gw", "", "measure this binary, not one built from the source")
	flag.Parse()
	if err := run(*gw, *rounds, *tasks); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(gw string, rounds, tasks int) (err error) {
	if rounds < 1 || tasks < 1 || flag.NArg() > 0 {
		return errors.New("-rounds and -tasks must be at least 1, and there are no other arguments")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "gw-bench")
	if err != nil {
		return err
	}
	r := &rig{dir: dir, gw: gw}
	defer func() { err = errors.Join(err, r.close()) }()
	if err := r.prepare(ctx); err != nil {
		return err
	}

	fmt.Printf("%s/%s, %d cores, %s; median wall time (least to most)\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "WORK\tROUNDS\tGW\tBASELINE\t\tRESULT")
	for _, c := range comparisons(r, tasks) {
		fmt.Fprintf(os.Stderr, "Measuring %s\n", c.name)
		n := rounds * c.repeats
		ours, baseline, err := interleave(ctx, n, c.ours, c.baseline)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\n", c.name, n, ours, baseline, c.baselineName, c.judge(ours.median(), baseline.median()))
	}
	return table.Flush()
}

// A judge states how gw's time stands to the baseline's, and to the goal.
type judge func(ours, baseline time.Duration) string

func withinFactor(goal float64) judge {
	return func(ours, baseline time.Duration) string {
		ratio := ours.Seconds() / baseline.Seconds()
		return fmt.Sprintf("%.2fx, %s the goal of %gx", ratio, verdict(ratio <= goal), goal)
	}
}

func withinMargin(goal time.Duration) judge {
	return func(ours, baseline time.Duration) string {
		extra := ours - baseline
		return fmt.Sprintf("%s more, %s the goal of %s", rounded(extra), verdict(extra <= goal), goal)
	}
}

func verdict(met bool) string {
	if met {
		return "within"
	}
	return "OVER"
}
