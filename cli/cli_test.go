package cli

import (
	"os"
	"regexp"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryCommandIsDocumented(t *testing.T) {
	var manual []byte
	for _, page := range []string{"../docs/commands.md", "../docs/gridway.md"} {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		manual = append(manual, text...)
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Example == "" {
			t.Errorf("the help of %s has no example", cmd.CommandPath())
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			spellings := "--" + f.Name
			if f.Shorthand != "" {
				spellings += "|-" + f.Shorthand
			}
			if !regexp.MustCompile("[`[|](" + spellings + `)\b`).Match(manual) {
				t.Errorf("the manual leaves out %s --%s", cmd.CommandPath(), f.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newRoot(&app{}))
}
