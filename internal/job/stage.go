package job

import "time"

// A Stage is one step's command for one item. A workflow's job has one, or several if
// steps were grouped. Every path in it is literal.
type Stage struct {
	Flow FlowID `json:"flow"`
	Step string `json:"step"`
	// Item is a short name that no other item of the step has. It is empty if the step
	// runs once.
	Item string `json:"item,omitempty"`
	// Run is a script for sh, and Bindings the values of its ${NAME}s, which must stay data.
	Run      string    `json:"run"`
	Bindings []Binding `json:"bindings,omitempty"`
	// Inputs start at the job's home unless they are absolute. Each has a Target, which
	// is where the script looks for it. An earlier stage of the job may make some.
	Inputs   []Transfer `json:"inputs,omitempty"`
	Products []Product  `json:"products,omitempty"`
}

// A Binding is what a name stands for in a stage's script.
type Binding struct {
	Name string `json:"name"`
	// Values has one entry, unless List is set.
	Values []string `json:"values"`
	List   bool     `json:"list,omitempty"`
}

// A Product is an output of a stage. It has the same relative path at the site and at home.
type Product struct {
	// Path is a file or a directory. With a Pattern, it is the directory that the glob
	// starts in, and the matches, of which there may be none, are the product.
	Path    string `json:"path"`
	Pattern string `json:"pattern,omitempty"`
}

// Made tells what a [Product] came to.
type Made struct {
	Bytes int64 `json:"bytes,omitempty"`
	// Paths holds the matches of a pattern, in order, each from the job's home.
	Paths []string `json:"paths,omitempty"`
}

// Passed tells of a stage that has succeeded.
type Passed struct {
	// Started and Ran go by the site's clock.
	Started time.Time     `json:"started,omitzero"`
	Ran     time.Duration `json:"ran,omitempty"`
	// Seal is a digest of the inputs as they were when the stage was sent.
	Seal string `json:"seal,omitempty"`
	// Made has an entry for each product.
	Made []Made `json:"made,omitempty"`
}
