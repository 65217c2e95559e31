// Share writes the manual pages and the completion scripts, laid out as in /usr/share:
//
//	go run ./release/share DIR
//
// The pages bear the date of $SOURCE_DATE_EPOCH, or else today's.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/cli"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "share:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 || args[0] == "" || args[0][0] == '-' {
		return errors.New("name the directory to write to")
	}
	date, err := sourceDate(os.Getenv("SOURCE_DATE_EPOCH"))
	if err != nil {
		return err
	}
	files, err := completions()
	if err != nil {
		return err
	}
	for name, text := range manual(cli.Programs(), date) {
		files["man/man1/"+name+".1"] = text
	}
	for name, text := range files {
		path := filepath.Join(args[0], name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func sourceDate(epoch string) (time.Time, error) {
	if epoch == "" {
		return time.Now().UTC(), nil
	}
	seconds, err := strconv.ParseUint(epoch, 10, 63)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH is %q, and not a number of seconds since 1970", epoch)
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}

// completions returns the shells' files by their paths.
func completions() (map[string]string, error) {
	const bash, fish = "bash-completion/completions/", "fish/vendor_completions.d/"
	files := map[string]string{}
	for shell, path := range map[cli.Shell]string{cli.Bash: bash + "gw", cli.Zsh: "zsh/site-functions/_gw", cli.Fish: fish + "gw.fish"} {
		script, err := shell.Script()
		if err != nil {
			return nil, err
		}
		files[path] = script
	}
	// bash and fish load the file that has the command's name.
	for _, program := range cli.Programs()[1:] {
		files[bash+program.Name()] = `source "${BASH_SOURCE[0]%/*}/gw"` + "\n"
		files[fish+program.Name()+".fish"] = "source (status dirname)/gw.fish\n"
	}
	return files, nil
}
