// Package submit owns the flags that describe a job, and how they are laid over a
// request. gw submit, the presets of config.yaml and DRMAA's native specification
// all take them.
//
// It runs inside other people's programs, so it changes nothing about the process,
// prints nothing, and opens none of the files that the flags name.
//
// Start at [Apply]. flags.go has the flags, lay.go what each does to a request, and [Expand]
// puts a preset's in the place of its name.
package submit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
)

// Apply lays the flags in words over a request that has its command. Relative paths
// start at dir, which is absolute, and of two flags the later wins. --input, --output
// and --stage make the job staged. A request with no Home gets dir, and one with no
// Umask gets the process's. After an error r is as it was.
//
// Words that may hold --preset go through [Expand] first.
func Apply(r *client.Request, dir string, words []string) error {
	laid := *r
	laid.Home = cmp.Or(laid.Home, dir)
	if len(words) > 0 {
		s := newFlags()
		if err := s.parseExpanded(words); err != nil {
			return err
		}
		if s.Stages() {
			laid.Template.Workdir = ""
		}
		if _, err := s.Lay(&laid, dir, dir); err != nil {
			return err
		}
	}
	if laid.Umask == nil {
		laid.Umask = umask()
	}
	*r = laid
	return nil
}

// commandFlags lists the flags of gw submit that say how it gets a job or what it
// then does, and not what the job is like.
var commandFlags = []string{"t", "template", "n", "tasks", "s", "start", "i", "increment", "each", "wait", "dry-run", "json", "v", "verbose"}

// parse reads words that are all flags.
func (s *Flags) parse(words []string) error {
	err := s.set.Parse(words)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && slices.Contains(commandFlags, unknown.GetSpecifiedName()) {
		flag := "--" + unknown.GetSpecifiedName()
		if shorthands := unknown.GetSpecifiedShortnames(); shorthands != "" {
			flag = "-" + shorthands[:1]
		}
		return fmt.Errorf("%s works only on the command line of gw submit", flag)
	}
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return errors.New("-h and --help work only on the command line of gw submit")
	case err != nil:
		return fmt.Errorf("%w; see gw submit --help", err)
	case s.set.NArg() > 0:
		return fmt.Errorf("%q is not a flag; only flags go here, and a value with blanks needs quotes", s.set.Arg(0))
	}
	return nil
}

// parseExpanded is parse for words in which no preset may be left.
func (s *Flags) parseExpanded(words []string) error {
	if err := s.parse(words); err != nil {
		return err
	}
	if len(s.presets) > 0 {
		return errors.New("--preset cannot be used here; write out its flags")
	}
	return nil
}

// umask returns nil where there is no /proc. The only other way to read the mask is
// to set it, while another thread may be making a file.
func umask() *fs.FileMode {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "\nUmask:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	mask, err := strconv.ParseUint(digits, 8, 32)
	if err != nil {
		return nil
	}
	return new(fs.FileMode(mask))
}
