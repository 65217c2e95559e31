package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A pilotDir holds all that must outlast a pilot, or its relay.
type pilotDir string

func (l layout) pilots() string { return filepath.Join(l.root, wire.PilotsDir) }
func (l layout) pilot(id job.PilotID) pilotDir {
	return pilotDir(filepath.Join(l.pilots(), string(id)))
}

// pilotSerial is the highest that a pilot has had here.
func (l layout) pilotSerial() string { return filepath.Join(l.pilots(), "serial") }

func (d pilotDir) id() job.PilotID { return job.PilotID(filepath.Base(string(d))) }

// site returns the directory of the site's agent.
func (d pilotDir) site() layout { return layout{root: filepath.Dir(filepath.Dir(string(d)))} }

// own is where the pilot keeps its journal and its attempts, as any agent does. It is only
// ever on one node, whose name its relay may never learn.
func (d pilotDir) own() layout { return layout{root: string(d), node: "own"} }

// batchJob has the handle, the claim and the output of the pilot's batch job.
func (d pilotDir) batchJob() attemptDir { return attemptDir(d) }

func (d pilotDir) charter() string  { return filepath.Join(string(d), "charter") }
func (d pilotDir) farewell() string { return filepath.Join(string(d), "farewell") }

// A charter is written before a pilot is sent.
type charter struct {
	// Name is that of its batch job, and unique even if its ID has been used before.
	Name   string        `json:"name"`
	Queue  string        `json:"queue,omitempty"`
	Asked  job.Resources `json:"asked"`
	SentAt time.Time     `json:"sent_at"`
}

// A farewell is written once no process of a pilot's tasks is left.
type farewell struct {
	Cause pilot.Cause `json:"cause"`
	Note  string      `json:"note,omitempty"`
}

// pilotTerms are what a pilot must know of its site before it is in touch.
type pilotTerms struct {
	wire.PilotSettings
	Batch string `json:"batch,omitempty"`
	// ToolNames names the variables that are set for the batch commands alone.
	ToolNames []string `json:"tool_names,omitempty"`
}

func (l layout) pilotTerms() string { return filepath.Join(l.pilots(), "terms") }

// postTerms writes the terms if they are new. The directory's time then tells gw pilot run
// which of several agents' is in use.
func (l layout) postTerms(s wire.Settings) error {
	terms := pilotTerms{PilotSettings: s.Pilots, Batch: s.Batch}
	for _, v := range s.ToolEnv {
		terms.ToolNames = append(terms.ToolNames, shell.NameOf(v))
	}
	if err := os.MkdirAll(l.pilots(), 0o700); err != nil {
		return err
	}
	if old, _ := load[pilotTerms](l.pilotTerms()); reflect.DeepEqual(old, terms) { // none are the zero terms
		return os.Chtimes(l.pilots(), time.Now(), time.Now())
	}
	return save(l.pilotTerms(), terms)
}

// givenBack returns r as the result of a task whose pilot has ended under it.
func givenBack(r wire.Result, f farewell) wire.Result {
	why := map[pilot.Cause]string{pilot.Time: "ran out of time", pilot.Stopped: "was stopped", pilot.Failed: "failed"}[f.Cause]
	why = strings.TrimSuffix(cmp.Or(why, "was killed")+": "+f.Note, ": ")
	move := &job.Move{Reason: job.ReasonPilot, Why: "its pilot " + why, Asked: f.Cause == pilot.Stopped}
	return wire.Result{Exit: r.Exit, Ran: r.Ran, Usage: r.Usage, Checkpoint: r.Checkpoint, Move: move}
}
