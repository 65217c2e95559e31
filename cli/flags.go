package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/internal/submit"
)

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

// alias makes a command take another name for a flag: the one that other commands have for
// the same idea. Help does not list it.
func alias(cmd *cobra.Command, other, name string) {
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, given string) pflag.NormalizedName {
		if given == other {
			given = name
		}
		return pflag.NormalizedName(given)
	})
}

func numberFlag(target *float64, least, most float64) pflag.Value {
	return submit.Parsed(target, func(text string) (float64, error) {
		// NaN fails both comparisons.
		if x, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && x >= least && x <= most {
			return x, nil
		}
		return 0, fmt.Errorf("write a number from %g to %g", least, most)
	})
}

func countFlag(target *int, least, most int) pflag.Value {
	return submit.Parsed(target, func(text string) (int, error) {
		if n, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && n >= least && n <= most {
			return n, nil
		}
		return 0, fmt.Errorf("write a whole number from %d to %d", least, most)
	})
}
