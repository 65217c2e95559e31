package cli

import (
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/manual"
)

func TestManualsCommandsParse(t *testing.T) {
	pages, err := manual.Pages(os.DirFS(".."))
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		for _, span := range page.Spans {
			if err := checkMention(span.Text); err != nil {
				t.Errorf("%s: %v", span.Place, err)
			}
		}
		for _, block := range page.Blocks {
			for _, step := range block.Steps() {
				if err := checkScript(step.Script); err != nil {
					t.Errorf("%s: %v", step.Place, err)
				}
			}
		}
	}
}

func TestBadCommandsAreFound(t *testing.T) {
	for _, script := range []string{
		"gw sumbit x.jt", "gw site ad x", "id=$(gw submit --memry 4G x.jt)", "ls | gw submit -n many x.jt",
		"bin/gw install", "gwps -z", "gw ps '", "gw submit [flags] --memry SIZE",
	} {
		if checkScript(script) == nil {
			t.Errorf("%q passes", script)
		}
	}
	for _, text := range []string{"gw sumbit", "gw site ad NAME", "gw kill [--asink] ID...", "gwps [-n|-z]"} {
		if checkMention(text) == nil {
			t.Errorf("%q passes", text)
		}
	}
}

// checkScript parses each of our commands in a shell script, and runs none.
func checkScript(script string) error {
	calls, err := manual.Calls(script)
	errs := []error{err}
	for _, words := range calls {
		if line := strings.Join(words, " "); strings.Contains(line, "[flags]") || strings.Contains(line, " [-") {
			errs = append(errs, checkMention(line)) // a synopsis
		} else if err := parseCommand(words); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", line, err))
		}
	}
	return errors.Join(errs...)
}

func parseCommand(words []string) error {
	cmd, args, err := findCommand(words)
	if cmd == nil || err != nil {
		return err
	}
	if err := cmd.ParseFlags(args); err != nil || cmd.Flags().Changed("help") {
		return err
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

var mentionedFlag = regexp.MustCompile(`(?:^|[ \[<|])(?:--([a-z][a-z-]*)|-([a-zA-Z])\b)`)

// checkMention checks a command as prose has it, with placeholders or with no
// arguments: it must exist, and so must its flags.
func checkMention(text string) error {
	own, _, _ := strings.Cut(text, " -- ")
	own, _, _ = strings.Cut(own, " | ")
	cmd, args, err := findCommand(strings.Fields(own))
	if err != nil {
		return fmt.Errorf("%s: %w", text, err)
	}
	if cmd == nil {
		return nil
	}
	for _, m := range mentionedFlag.FindAllStringSubmatch(strings.Join(args, " "), -1) {
		if cmd.Flag(m[1]) == nil && cmd.Flags().ShorthandLookup(m[2]) == nil {
			return fmt.Errorf("%s: %s has no flag %s", text, cmd.CommandPath(), m[1]+m[2])
		}
	}
	return nil
}

var commandName = regexp.MustCompile(`^[a-z]+$`)

// findCommand returns the command that a line calls for, and the rest of its words.
// It is nil for another program, and for one that only the daemon starts.
func findCommand(words []string) (*cobra.Command, []string, error) {
	if len(words) == 0 {
		return nil, nil, nil
	}
	name := path.Base(words[0])
	_, gridway := gridwayCommands[name]
	if !gridway && (name != "gw" || len(words) > 1 && unlisted.MatchString(words[1])) {
		return nil, nil, nil
	}
	root := (&app{gridway: gridway}).root(name)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	cmd, args, err := root.Find(words[1:])
	if err != nil {
		return nil, nil, err
	}
	if cmd.HasSubCommands() && len(args) > 0 && commandName.MatchString(args[0]) {
		return nil, nil, fmt.Errorf("%s has no command %s", cmd.CommandPath(), args[0])
	}
	cmd.InitDefaultHelpFlag()
	return cmd, args, nil
}

// unlisted matches what the daemon starts, and a placeholder for any command.
var unlisted = regexp.MustCompile(`^(agent|drivers|[A-Z]+)$`)
