package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// A Shell is one that gw completes in.
type Shell string

// The shells.
const (
	Bash       Shell = "bash"
	Zsh        Shell = "zsh"
	Fish       Shell = "fish"
	powerShell Shell = "powershell"
)

func newCompletion(a *app) *cobra.Command {
	var bare bool
	cmd := &cobra.Command{
		Use:   "completion [flags] SHELL",
		Short: "Print the completion script for bash, zsh or fish",
		Long: `Print the script with which bash, zsh or fish completes gw and GridWay's names:
commands, flags, jobs, arrays, runs, sites and more. The .deb installs it for you.

Completion never starts a daemon. The examples are for bash, zsh and fish; put the
line in ~/.bashrc, ~/.zshrc or ~/.config/fish/config.fish to keep it.`,
		Example: `  source <(gw completion bash)
  autoload -U compinit && compinit && source <(gw completion zsh)
  gw completion fish | source`,
		Annotations: map[string]string{standalone: ""},
		Args:        exactlyOne("shell: bash, zsh or fish"),
		RunE: func(_ *cobra.Command, args []string) error {
			script, err := Shell(args[0]).script(!bare)
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(a, map[string]string{"shell": args[0], "text": script})
			}
			a.printf("%s", script)
			return nil
		},
	}
	cmd.Flags().BoolVar(&bare, "no-descriptions", false, "offer the words alone, without what they stand for")
	return cmd
}

// Script returns the script that completes gw and GridWay's names.
func (s Shell) Script() (string, error) { return s.script(true) }

// script registers cobra's script for every name. It asks whichever program was typed,
// so one copy serves them all.
func (s Shell) script(described bool) (string, error) {
	var (
		text     strings.Builder
		err      error
		gw       = &cobra.Command{Use: "gw"}
		names    = append([]string{"gw"}, gridwayNames()...)
		one, all string
	)
	switch s {
	case Bash:
		err = genBashCompletion(gw, &text, described)
		one, all = "-F __start_gw gw\n", "-F __start_gw "+strings.Join(names, " ")+"\n"
	case Zsh:
		err = pick(described, gw.GenZshCompletion, gw.GenZshCompletionNoDesc)(&text)
		one, all = "#compdef gw\ncompdef _gw gw\n", fmt.Sprintf("#compdef %s\ncompdef _gw %[1]s\n", strings.Join(names, " "))
	case Fish:
		err = gw.GenFishCompletion(&text, described)
		one, all = " -c gw ", " -c "+strings.Join(names, " -c ")+" "
	case powerShell:
		err = pick(described, gw.GenPowerShellCompletionWithDesc, gw.GenPowerShellCompletion)(&text)
	default:
		err = usagef("there is no script for the shell %q; name bash, zsh or fish", s)
	}
	return strings.ReplaceAll(text.String(), one, all), err
}

// genBashCompletion writes cobra's script, freed of its need for the package bash-completion,
// which the users of a login node cannot install.
func genBashCompletion(gw *cobra.Command, w io.Writer, described bool) error {
	var script strings.Builder
	if err := gw.GenBashCompletionV2(&script, described); err != nil {
		return err
	}
	own := strings.NewReplacer("_get_comp_words_by_ref", "__gw_words", "_filedir", "__gw_filedir")
	_, err := io.WriteString(w, own.Replace(script.String())+bashStandIns)
	return err
}

const bashStandIns = `
# Sets words, cword, cur and prev, joining again what bash has split at = and :.
__gw_words()
{
    local line=${COMP_LINE:0:COMP_POINT} word
    words=() cword=-1
    for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        if [[ $cword -lt 0 || $line == [[:space:]]* ]]; then
            line=${line#"${line%%[![:space:]]*}"}
            cword=$((cword + 1))
        fi
        words[cword]+=${line:0:${#word}}
        line=${line:${#word}}
    done
    cur=${words[cword]} prev=${words[cword-1]}
}

# Without bash-completion, bash itself offers the files.
__gw_filedir()
{
    if declare -F _filedir >/dev/null; then
        _filedir "$@"
    elif [[ ${1-} == -d && $(type -t compopt) == builtin ]]; then
        compopt +o default -o dirnames
    fi
}
`
