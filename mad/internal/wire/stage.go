package wire

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/tree"
)

const (
	// Small is the size up to which a stage's file travels inside a task or a result.
	Small = 4 << 10
	// MaxMatches bounds the items of one split, whose names travel with the result.
	MaxMatches = 200_000
)

// A Stage is a [job.Stage] as an agent runs it. Unless the task runs in place, each has a
// directory of its own, which holds just what it would in a job of its own.
type Stage struct {
	Step string `json:"step"`
	// Script is for sh -e, and holds its values.
	Script string `json:"script"`
	// Columns and Row replace those of the task's variables, for its environment.
	Columns []string `json:"columns,omitempty"`
	Row     []string `json:"row,omitempty"`
	// Inputs are laid over the task's, and Handovers over those.
	Inputs    []Input       `json:"inputs,omitempty"`
	Handovers []Handover    `json:"handovers,omitempty"`
	Products  []job.Product `json:"products,omitempty"`
	// Seal comes back in [job.Passed].
	Seal string `json:"seal,omitempty"`
}

// A Handover is an input that the earlier stage From makes.
type Handover struct {
	From int `json:"from"`
	job.Transfer
}

// StageDir returns the name of a stage's directory, which lies beside [WorkDir].
func StageDir(stage int) string {
	if stage == 0 {
		return WorkDir
	}
	return WorkDir + "." + strconv.Itoa(stage)
}

// A Crop is a file or directory that a stage has made: a product, or one match of a split.
type Crop struct {
	// Output fetches it to a hidden name below Dir. Path is its own, from the job's home.
	Output
	Dir, Path string
}

// Holding returns where a product of a stage waits at home to be published: a directory,
// and a hidden name in it. For a split, that is a directory with all of its matches.
func Holding(token job.Token, stage, product int, p job.Product) (dir, name string) {
	if dir = p.Path; p.Pattern == "" {
		dir = filepath.Dir(dir)
	}
	return dir, fmt.Sprintf("%s%s.%d.%d", tree.Holding, token, stage, product)
}

// Crops lists what is to come home of a stage that has passed. Both ends of a connection
// work this out, since a remote site packs it unasked.
func Crops(token job.Token, stage int, products []job.Product, made []job.Made) (crops []Crop) {
	for i, p := range products {
		dir, name := Holding(token, stage, i, p)
		paths := made[i].Paths
		if p.Pattern == "" {
			paths = []string{p.Path}
		}
		for _, path := range paths {
			below, _ := filepath.Rel(p.Path, path) // both are relative
			out := Output{Path: filepath.Join("..", StageDir(stage), path), As: filepath.Join(name, below)}
			crops = append(crops, Crop{out, dir, path})
		}
	}
	return crops
}
