// Package external owns GridWay's execution and transfer protocols, and the job
// descriptions that go with them. It makes a [batch.Remote] of two MADs.
package external

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/coproc"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// defaultTimeout is well above the time that a busy gatekeeper takes.
const defaultTimeout = 2 * time.Minute

// A Config says how to reach one host.
type Config struct {
	wire.External
	// Host and Manager make the contact for jobs. Files go to Storage.
	Host, Manager, Storage string
	// Dir and Env are the MADs' directory and whole environment.
	Dir string
	Env []string
}

type remote struct {
	*execution
	*transfer
}

// These come from directories, and many a MAD puts them in a command unquoted.
var (
	plainName = regexp.MustCompile(`^\w[\w.:+-]*$`)
	plainPath = regexp.MustCompile(`^/[\w./+-]*$`)
)

// New returns the remote that c describes. Each MAD starts at its first use.
func New(c Config) (batch.Remote, error) {
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	for _, name := range []string{c.Host, c.Manager, c.Storage} {
		if !plainName.MatchString(name) {
			return nil, fmt.Errorf("%q cannot be sent to a MAD: HOSTNAME, LRMS_NAME and SE_HOSTNAME may have letters, digits and . _ : + -", name)
		}
	}
	format, ok := formats[c.Format]
	if !ok {
		return nil, fmt.Errorf("unknown job format %q", c.Format)
	}
	em, emErr := c.program(coproc.Execution, c.Execution)
	tm, tmErr := c.program(coproc.Transfer, c.Transfer)
	if err := cmp.Or(emErr, tmErr); err != nil {
		return nil, err
	}
	return remote{newExecution(c, em, format), newTransfer(c, tm)}, nil
}

func (c Config) program(protocol coproc.Protocol, m wire.MAD) (coproc.Config, error) {
	path, err := shell.LookPath(m.Program, c.Dir, c.Env)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return coproc.Config{}, fmt.Errorf("find the MAD: %w", err)
	}
	warn := func(warning string) { slog.Warn(warning) }
	return coproc.Config{Protocol: protocol, Program: path, Args: m.Args, Dir: c.Dir, Env: c.Env, InitLimit: c.Timeout, Warn: warn}, nil
}

func (r remote) Close() {
	var closing sync.WaitGroup
	closing.Go(r.execution.mad.Close)
	closing.Go(r.transfer.mad.Close)
	closing.Wait()
}

// withPlainPath calls use with a path to a file that can stand in a line. No MAD decodes
// a URL's escapes, so a directory with an awkward name is reached through a link.
func withPlainPath(path string, use func(string) error) error {
	if plainPath.MatchString(path) {
		return use(path)
	}
	dir, err := os.MkdirTemp("", "gw-mad-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a leftover is one link
	link := filepath.Join(dir, "d")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}

// An idPool hands out the IDs by which a MAD knows jobs. It goes round, so that a late
// line about one job is not taken for news of the next.
type idPool struct {
	mu    sync.Mutex
	next  int
	taken map[string]bool
}

var errNoID = errors.New("a MAD has room for " + strconv.Itoa(coproc.MaxJobs) + " jobs; set the site's max_jobs below that")

func (p *idPool) take() (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.taken == nil {
		p.taken = map[string]bool{}
	}
	for len(p.taken) < coproc.MaxJobs {
		id := strconv.Itoa(p.next)
		if p.next = (p.next + 1) % coproc.MaxJobs; !p.taken[id] {
			p.taken[id] = true
			return id, nil
		}
	}
	return "", errNoID
}

func (p *idPool) release(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.taken, id)
}
