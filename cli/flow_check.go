package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/ledger"
	"github.com/gridwright/gridwright/internal/tell"
	"github.com/gridwright/gridwright/internal/workflow"
)

// An outlook is what gw flow check finds.
type outlook struct {
	Source   string        `json:"source"`
	Tasks    int           `json:"tasks"`
	UpToDate int           `json:"up_to_date"`
	Groups   [][]string    `json:"groups"`
	Steps    []stepOutlook `json:"steps"`
	Problems []string      `json:"problems,omitempty"`
}

type stepOutlook struct {
	Name     string `json:"name"`
	Tasks    int    `json:"tasks"`
	UpToDate int    `json:"up_to_date"`
	Growing  bool   `json:"growing"`
	// Reasons account for all the tasks that would run.
	Reasons reasons `json:"reasons"`
}

// A reason says why some tasks would run. Item is the first of them, if that is known.
type reason struct {
	Reason string `json:"reason"`
	Count  int    `json:"count"`
	Item   string `json:"item,omitempty"`
}

type reasons []reason

// add counts a task. Each may have a reason of its own, so only the first few are kept.
func (rs reasons) add(why, item string) reasons {
	const kept = 5
	is := func(r reason) bool { return r.Reason == why }
	if len(rs) >= kept && !slices.ContainsFunc(rs, is) {
		why = "other reasons"
	}
	if i := slices.IndexFunc(rs, is); i >= 0 {
		rs[i].Count++
		return rs
	}
	return append(rs, reason{why, 1, item})
}

func (r reason) String() string {
	if r.Count == 1 && r.Item != "" {
		return r.Item + ": " + r.Reason
	}
	return tell.Plural(r.Count, "task") + ": " + r.Reason
}

func newFlowCheck(a *app) *cobra.Command {
	p := &planner{app: a}
	cmd := &cobra.Command{
		Use:   "check [flags] FILE",
		Short: "Check a workflow, and show what a run would do",
		Long: `Check a workflow, and show each step's tasks, which of them would run and why, and
which steps would share their jobs. It needs no daemon, and changes nothing.`,
		Example: "  gw flow check flow.yaml",
		Args:    exactlyOne("workflow file"),
		RunE:    func(_ *cobra.Command, args []string) error { return p.check(args[0]) },
	}
	p.register(cmd)
	return cmd
}

func (p *planner) check(path string) error {
	g, l, err := p.load(path)
	if err != nil {
		return err
	}
	o, err := p.foresee(g, l)
	switch {
	case err != nil:
		return err
	case p.json:
		err = printJSON(p.app, o)
	default:
		p.printOutlook(o)
	}
	if err == nil && len(o.Problems) > 0 {
		err = fmt.Errorf("%s: %s", path, strings.Join(o.Problems, "\n    "))
	}
	return err
}

func (p *planner) foresee(g *workflow.Graph, l *ledger.Ledger) (outlook, error) {
	found := map[string]reasons{}
	vouch, rest := p.witness(l), "--force"
	var witness workflow.Witness
	if vouch != nil {
		rest = "after a task that is to run"
		witness = func(s *job.Step, stage *job.Stage) ([]job.Made, bool) {
			made, ok := vouch(s, stage)
			if !ok {
				found[s.Name] = found[s.Name].add(l.Why(&s.Template, stage), stage.Item)
			}
			return made, ok
		}
	}
	f, err := g.Forecast(witness)
	o := outlook{Source: g.Plan.Source, Groups: append([][]string{}, g.Groups()...), Problems: f.Problems}
	for _, s := range f.Steps {
		why, left := append(reasons{}, found[s.Step.Name]...), s.Tasks-s.UpToDate
		for _, r := range why {
			left -= r.Count
		}
		if left > 0 {
			why = append(why, reason{Reason: rest, Count: left})
		}
		o.Steps = append(o.Steps, stepOutlook{s.Step.Name, s.Tasks, s.UpToDate, s.Growing, why})
		o.Tasks, o.UpToDate = o.Tasks+s.Tasks, o.UpToDate+s.UpToDate
	}
	return o, err
}

func (a *app) printOutlook(o outlook) {
	header := []string{"STEP", "TASKS", "TO-RUN", "WHY"}
	t, growing := a.table(layout{}, header...), false
	for _, s := range o.Steps {
		var why []string
		for _, r := range s.Reasons {
			why = append(why, r.String())
		}
		if s.Growing {
			why, growing = append(why, "a split will tell how many"), true
		}
		why = append(why, "")
		t.row(s.Name, tell.SoFar(s.Tasks, s.Growing), tell.SoFar(s.Tasks-s.UpToDate, s.Growing), why[0])
		for i := 1; i < len(why)-1; i++ {
			t.remark(len(header), why[i])
		}
	}
	t.flush()
	for _, group := range o.Groups {
		a.printf("These steps share their jobs: %s\n", strings.Join(group, "+"))
	}
	a.printf("Tasks to run: %s. Up to date: %d.\n", tell.SoFar(o.Tasks-o.UpToDate, growing), o.UpToDate)
}
