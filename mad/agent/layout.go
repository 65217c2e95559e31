package agent

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A layout is an agent's directory. Several login nodes may see it, so what
// belongs to one process has its node's name.
type layout struct {
	root, node string
}

func newLayout(dir string) (l layout, err error) {
	if l.root, err = filepath.Abs(dir); err != nil {
		return l, err
	}
	if l.node, err = os.Hostname(); err != nil {
		return l, err
	}
	for _, sub := range []string{l.attemptDirs(), l.cache(), filepath.Dir(l.ofNode(""))} {
		if err := os.MkdirAll(sub, 0o700); err != nil {
			return l, err
		}
	}
	return l, nil
}

func (l layout) nodes() string             { return filepath.Join(l.root, "nodes") }
func (l layout) ofNode(name string) string { return filepath.Join(l.nodes(), l.node, "agent."+name) }
func (l layout) cache() string             { return filepath.Join(l.root, "cache") }
func (l layout) kept() string              { return filepath.Join(l.root, "kept") }
func (l layout) waybills() string          { return filepath.Join(l.root, "waybills") }
func (l layout) berths() string            { return filepath.Join(l.root, "berths") }
func (l layout) installed() string         { return filepath.Join(l.root, "installed") }
func (l layout) programs() string          { return filepath.Join(l.root, "../../bin") }
func (l layout) attemptDirs() string       { return filepath.Join(l.root, "attempts") }

func (l layout) attempt(t job.Token) attemptDir {
	return attemptDir(filepath.Join(l.attemptDirs(), string(t)))
}

// An attemptDir holds one attempt's files. It is made only when there is
// something to put in it.
type attemptDir string

func (d attemptDir) file(name string) string { return filepath.Join(string(d), name) }

// work is where a staged task runs.
func (d attemptDir) work() string               { return d.file(wire.WorkDir) }
func (d attemptDir) stream(s job.Stream) string { return d.file(string(s)) }

// stage is where one of a staged task's stages runs. The first has work.
func (d attemptDir) stage(i int) string { return d.file(wire.StageDir(i)) }

// The files by which the two halves of a batch job talk.
func (d attemptDir) order() string   { return d.file("order") }   // what to run
func (d attemptDir) handle() string  { return d.file("handle") }  // the batch system took it
func (d attemptDir) claim() string   { return d.file("claim") }   // it started, or never may
func (d attemptDir) control() string { return d.file("control") } // the verb that it is to obey
func (d attemptDir) stays() string   { return d.file("stays") }   // it could not vacate
func (d attemptDir) starved() string { return d.file("starved") } // it gets too little CPU
func (d attemptDir) paused() string  { return d.file("paused") }  // what has come of a freeze
func (d attemptDir) passed() string  { return d.file("passed") }  // the stages that have succeeded so far
func (d attemptDir) exit() string    { return d.file("exit") }    // the runner's word on its end
func (d attemptDir) result() string  { return d.file("result") }  // the same with the batch system's

// A checkpoint is one archive, named by its number.
func (d attemptDir) checkpoints() string { return d.file("checkpoints") }

func (d attemptDir) checkpoint(number int) string {
	return filepath.Join(d.checkpoints(), strconv.Itoa(number))
}

// latestCheckpoint returns the highest number of a checkpoint, or 0.
func (d attemptDir) latestCheckpoint() (latest int) {
	entries, _ := os.ReadDir(d.checkpoints()) // absent until the first
	for _, e := range entries {
		if number, err := strconv.Atoi(e.Name()); err == nil {
			latest = max(latest, number)
		}
	}
	return latest
}
