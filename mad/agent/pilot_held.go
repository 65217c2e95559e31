package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/tree"
)

// Held describes a pilot that its user starts, in an allocation of their own.
type Held struct {
	// Dir is that of the site's agent.
	Dir string
	// Cores, Memory and Walltime, if not zero, replace what was granted. So does GPUs, unless it is nil.
	Cores    int
	Memory   job.Megabytes
	Walltime job.Seconds
	GPUs     *int
	// IdleTimeout is how long it stays with no task. With 0 it stays while a daemon does.
	IdleTimeout time.Duration
	// Scratch, if set, replaces the site's.
	Scratch string
	// Tell is called at its start, and after changes of its state, by the goroutine of [Hold].
	Tell func(pilot.Status)
}

// Hold is the life of such a pilot. Ending ctx has it give its tasks back. The error is nil
// unless it could not run tasks.
func Hold(ctx context.Context, h Held) error {
	root, err := filepath.Abs(h.Dir)
	if err != nil {
		return err
	}
	site := layout{root: root}
	terms, _ := load[pilotTerms](site.pilotTerms()) // a site with no pilots of its own may have none
	h.Scratch = cmp.Or(h.Scratch, terms.Scratch)
	p := &pilotAgent{Held: h, dir: site.pilot(job.PilotID("h" + strings.ToLower(rand.Text()[:6]))), given: os.Environ()}
	var al batch.Allocation
	if p.system = batch.Around(p.given); p.system != nil {
		al = p.system.Allocation(ctx)
	}
	if al.Elsewhere {
		return fmt.Errorf("this node is not one of those of job %s; start the pilot there, as with srun", al.Handle)
	}
	if err := os.Mkdir(string(p.dir), 0o700); err != nil {
		return fmt.Errorf("%w; give the directory of the site's agent, which gw pilot run --print shows", err)
	}
	if err = p.fly(ctx, al, job.Resources{}); err != nil && p.told == "" {
		return errors.Join(err, tree.Remove(string(p.dir))) // it never began
	}
	return err
}
