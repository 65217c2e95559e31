package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
)

// A parsedValue is a flag that a function reads. Help shows no default for it.
type parsedValue[T any] struct {
	target *T
	parse  func(string) (T, error)
}

func (v parsedValue[T]) Set(text string) (err error) {
	*v.target, err = v.parse(text)
	return err
}
func (parsedValue[T]) String() string { return "" }
func (parsedValue[T]) Type() string   { return "value" }

func memoryValue(target *client.Megabytes) pflag.Value {
	return parsedValue[client.Megabytes]{target, job.ParseMemory}
}

func durationValue(target *client.Seconds) pflag.Value {
	return parsedValue[client.Seconds]{target, job.ParseDuration}
}

// optionalValue is a flag for a key whose zero value differs from its default.
func optionalValue[T any](target **T, value func(*T) pflag.Value) pflag.Value {
	return action(func(text string) error {
		*target = new(T)
		return value(*target).Set(text)
	})
}

// nonEmpty catches a name that a script failed to capture.
func nonEmpty(name string) (string, error) {
	if name == "" {
		return "", errors.New("the name is empty")
	}
	return name, nil
}

// decimalValue is an integer flag. pflag's own would read 010 as eight.
func decimalValue[T int | int64](target *T) pflag.Value {
	return parsedValue[T]{target, func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number", text)
		}
		return T(n), nil
	}}
}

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
	cmd.Flags().VarP(durationValue(&l.every), "every", "c", "list again at this `INTERVAL`, such as 5 or 1m")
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

// An action is a flag that calls a function each time that it is given.
type action func(string) error

func (a action) Set(text string) error { return a(text) }
func (action) String() string          { return "" }
func (action) Type() string            { return "value" }

var clashPattern = regexp.MustCompile(`\[([^\]]+)\] were all set`)

// clash rewords cobra's complaint about flags that exclude each other.
func clash(err error) error {
	m := clashPattern.FindStringSubmatch(err.Error())
	if m == nil {
		return err
	}
	return fmt.Errorf("--%s do not go together; give one", strings.ReplaceAll(m[1], " ", " and --"))
}
