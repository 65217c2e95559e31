package cli

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/internal/manual"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	for cmd := range family(Programs()[0]) {
		if err := checkScript(cmd.Example); err != nil {
			t.Errorf("the example of %s: %v", cmd.CommandPath(), err)
		}
		calls, _ := manual.Calls(cmd.Example)
		if !slices.ContainsFunc(calls, func(words []string) bool { return strings.HasPrefix(strings.Join(words, " "), cmd.CommandPath()) }) {
			t.Errorf("the help of %s has no example of it", cmd.CommandPath())
		}
	}
}

func TestEveryCommandIsDocumented(t *testing.T) {
	var pages []byte
	for _, page := range []string{"../docs/commands.md", "../docs/gridway.md"} {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, text...)
	}
	for cmd := range family(Programs()[0]) {
		if cmd.HasParent() && !regexp.MustCompile("`("+cmd.CommandPath()+"|"+cmd.Name()+`)\b`).Match(pages) {
			t.Errorf("the manual leaves out %s", cmd.CommandPath())
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			spellings := "--" + f.Name
			if f.Shorthand != "" {
				spellings += "|-" + f.Shorthand
			}
			if !regexp.MustCompile("[`[|](" + spellings + `)\b`).Match(pages) {
				t.Errorf("the manual leaves out %s --%s", cmd.CommandPath(), f.Name)
			}
		})
	}
}

// Completion goes by what help calls a flag's value.
func TestFlagsNameTheirValues(t *testing.T) {
	placeholder := regexp.MustCompile(`^([A-Z=:]+|\w+(\|\w+)+|)$`)
	for cmd := range family(Programs()[0]) {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if value, _ := pflag.UnquoteUsage(f); !placeholder.MatchString(value) {
				t.Errorf("%s --%s calls its value %q; name it in capitals between backquotes", cmd.CommandPath(), f.Name, value)
			}
		})
	}
}
