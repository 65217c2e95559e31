package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/format/dag"
	"github.com/gridwright/gridwright/internal/format/flow"
	"github.com/gridwright/gridwright/internal/format/language"
	"github.com/gridwright/gridwright/internal/format/rows"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/sim"
	"github.com/gridwright/gridwright/internal/workflow"
)

func TestFilesLoad(t *testing.T) {
	for _, page := range wholeManual(t) {
		for _, block := range page.Blocks {
			if err := load(t.TempDir(), block); err != nil {
				t.Errorf("%s: %v", block.Place, err)
			}
		}
	}
}

func TestBadFilesAreFound(t *testing.T) {
	for _, block := range []Block{
		{Kind: "yaml", Text: "sites: [{name: a, slot: 1}]"},
		{Kind: "yaml workflow", Text: "steps: {a: {in: nothing, run: x}}"},
		{Kind: "yaml scenario", Text: "sites: [{name: a, core: 1}]"},
		{Kind: "jt", Text: "REQUIRMENTS = 1"},
		{Kind: "jt", Text: "RANK = 1 +"},
		{Kind: "jdl", Text: `Executable = "/bin/x"; InputSandbx = {"a"};`},
		{Kind: "dag", Text: "PARENT a CHILD b"},
		{Kind: "csv", Text: "a,b\n1"},
		{Kind: "hosts", Text: `HOSTNAME="a`},
		{Kind: "", Text: "$ gw ps"},
		{Kind: "yaml workflw"},
	} {
		if load(t.TempDir(), block) == nil {
			t.Errorf("%q passes for %q", block.Text, block.Kind)
		}
	}
}

// load gives a block to the reader of its kind, with dir for its files.
func load(dir string, b Block) (err error) {
	in, path := strings.NewReader(b.Text), filepath.Join(dir, "block."+b.Kind)
	switch b.Kind {
	case "yaml":
		if err = os.WriteFile(path, []byte(b.Text), 0o600); err == nil {
			_, err = config.Load(path)
		}
	case "yaml workflow":
		var f *flow.File
		if f, err = flow.Parse("block", path, in); err == nil {
			_, err = workflow.Compile(&f.Plan)
		}
	case "yaml scenario":
		_, err = sim.Read(path, in)
	case "jt", "jdl":
		err = loadJobs(path, b.Text)
	case "dag":
		_, err = dag.Parse(path, in)
	case "csv":
		_, err = rows.Read(path, in)
	case "hosts":
		_, err = host.ReadHosts(path, in)
	case "", "text":
		if strings.HasPrefix(b.Text, "$ ") {
			err = fmt.Errorf("mark %.20q as console, so that its commands are checked", b.Text)
		}
	case "sh", "console", "console varies": // cli has the commands
	case "go", "python", "json", "xml", "ini", "yaml prometheus": // read by others' programs
	default:
		err = fmt.Errorf("no reader is known for a block of %q", b.Kind)
	}
	return err
}

func loadJobs(path, text string) error {
	description, err := language.Load(path, strings.NewReader(text), filepath.Dir(path))
	if err != nil {
		return err
	}
	for _, j := range description.Jobs {
		if _, err := host.CompileRequirements(j.Template.Requirements); err != nil {
			return err
		}
		if _, err := host.CompileRank(j.Template.Rank); err != nil {
			return err
		}
	}
	return nil
}
