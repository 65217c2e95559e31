package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

// A layout is the flags that GridWay's listings share.
type layout struct {
	noHeader, full, xml bool
	every               client.Seconds
}

func (l *layout) register(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&l.noHeader, "no-header", "n", false, "leave out the table's header")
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
		if isTerminal(a.stdout) {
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

// exactlyOne accepts one argument, which names a thing of the given kind.
func exactlyOne(kind string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name one %s", kind)
		}
		return nil
	}
}

// atMostOne accepts no argument, or one that names a thing of the given kind.
func atMostOne(kind string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > 1 || slices.Contains(args, "") {
			return fmt.Errorf("name one %s, or none", kind)
		}
		return nil
	}
}

var clashPattern = regexp.MustCompile(`\[([^\]]+)\] were all set`)

// clash rewords cobra's complaint about flags that exclude each other.
func clash(err error) error {
	m := clashPattern.FindStringSubmatch(err.Error())
	if m == nil {
		return err
	}
	return fmt.Errorf("--%s do not go together; give one", strings.ReplaceAll(m[1], " ", " and --"))
}
