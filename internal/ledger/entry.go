package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
)

// An Entry records one run of a stage.
type Entry struct {
	Step     string        `json:"step"`
	Item     string        `json:"item,omitempty"`
	Run      string        `json:"run"`
	Bindings []job.Binding `json:"bindings,omitempty"`
	// Recipe is a digest of all that decides the result, but for the inputs' content.
	Recipe    string `json:"recipe"`
	Container string `json:"container,omitempty"`
	// Workdir is where the paths of a stage that ran in place start.
	Workdir string   `json:"workdir,omitempty"`
	Inputs  []File   `json:"inputs,omitempty"`
	Outputs []Output `json:"outputs,omitempty"`

	Flow  job.FlowID `json:"flow"`
	Job   job.ID     `json:"job"`
	Host  string     `json:"host,omitempty"`
	Queue string     `json:"queue,omitempty"`
	// Started and Ran go by the site's clock.
	Started time.Time     `json:"started,omitzero"`
	Ran     time.Duration `json:"ran,omitempty"`

	// Unfinished is set on a stage that is about to run in place. It may spoil what an
	// earlier run has made, so it takes that run's entry out of force. It has no files.
	Unfinished bool `json:"unfinished,omitempty"`
}

// An Output is what a product came to: one file or directory, or the matches of a split.
type Output struct {
	job.Product
	Files []File `json:"files,omitempty"`
}

// NewEntry returns the entry of a stage of a workflow in home, less its files and its job.
func NewEntry(home string, t *job.Template, s *job.Stage) Entry {
	e := Entry{
		Step: s.Step, Item: s.Item, Run: s.Run, Bindings: s.Bindings, Recipe: recipe(t, s),
		Container: t.Container, Flow: s.Flow,
	}
	e.Workdir = job.Substitute(t.Workdir, func(name string) (string, bool) {
		i := slices.IndexFunc(s.Bindings, func(b job.Binding) bool { return b.Name == name && !b.List })
		if i < 0 {
			return "", false
		}
		return s.Bindings[i].Values[0], true
	})
	if inside, err := filepath.Rel(home, e.Workdir); err == nil && filepath.IsLocal(inside) {
		e.Workdir = inside
	}
	for _, p := range s.Products {
		e.Outputs = append(e.Outputs, Output{Product: p})
	}
	return e
}

// recipe is stored, so its encoding must not change: every stage would run again.
func recipe(t *job.Template, s *job.Stage) string {
	sum := sha256.Sum256(codec.Encode(struct {
		Run         string         `json:"run"`
		Bindings    []job.Binding  `json:"bindings,omitempty"`
		Inputs      []job.Transfer `json:"inputs,omitempty"`
		Products    []job.Product  `json:"products,omitempty"`
		Environment []job.Variable `json:"environment,omitempty"`
		Container   string         `json:"container,omitempty"`
		Stdin       string         `json:"stdin,omitempty"`
	}{s.Run, s.Bindings, s.Inputs, s.Products, t.Environment, t.Container, t.StdinFile}))
	return hex.EncodeToString(sum[:])
}

// A key is what a later entry takes over from an earlier one: a product, or the step and
// item of a stage that has none.
type key struct {
	workdir    string
	product    job.Product
	step, item string
}

func (e *Entry) keys() []key {
	if len(e.Outputs) == 0 {
		return []key{{step: e.Step, item: e.Item}}
	}
	keys := make([]key, len(e.Outputs))
	for i, out := range e.Outputs {
		keys[i] = key{workdir: filepath.Clean(e.Workdir), product: out.Product}
	}
	return keys
}
