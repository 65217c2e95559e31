package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

// A layout is the flags that listings share.
type layout struct {
	noHeader, full, xml bool
	every               client.Seconds
}

// registerTable adds the flag that every table has.
func (l *layout) registerTable(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&l.noHeader, "no-header", "n", false, "leave out the table's header")
}

// register adds the flags of the listings that GridWay has too.
func (l *layout) register(cmd *cobra.Command) {
	l.registerTable(cmd)
	cmd.Flags().BoolVarP(&l.xml, "xml", "x", false, "print GridWay's XML")
}

// registerLive adds the flags of the listings that change over time.
func (l *layout) registerLive(cmd *cobra.Command) {
	l.register(cmd)
	cmd.Flags().BoolVarP(&l.full, "full", "f", false, "print GridWay's KEY=value lines")
	cmd.Flags().VarP(submit.Duration(&l.every), "every", "c", "list again at this `INTERVAL`, such as 5 or 1m")
}

// show calls list once, or with -c until the user interrupts.
func (a *app) show(ctx context.Context, l layout, list func(context.Context) error) error {
	if a.json && (l.xml || l.full) {
		return usagef("--json, -x and -f are different formats; choose one")
	}
	if l.every == 0 {
		return list(ctx)
	}
	for ticks := time.Tick(l.every.Duration()); ; <-ticks {
		if isScreen(a.stdout) {
			a.printf(clearScreen)
		}
		if err := list(ctx); err != nil {
			return err
		}
		if err := a.out.Flush(); err != nil {
			return err
		}
	}
}

// oneFormat refuses more than one of a listing's formats.
func (a *app) oneFormat(l layout, csv bool) error {
	if a.json && csv || l.xml && (a.json || csv) {
		return usagef("--json, --csv and -x are different formats; choose one")
	}
	return nil
}
