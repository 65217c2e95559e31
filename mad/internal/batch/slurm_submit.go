package batch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

func (s *slurm) Submit(ctx context.Context, j Job) (Handle, error) {
	text, args := s.request(j)
	out, err := command{program: "sbatch", args: append(args, "--parsable"), env: s.env, dir: j.Dir, stdin: text}.run(ctx)
	if err != nil {
		return "", sbatchRefusal(err)
	}
	return parseSbatch(out)
}

// submitted matches a line that gives the ID, with --parsable or, where a site's
// wrapper loses that flag, without. A cluster's name after the ID adds nothing,
// as all of a site's commands go to one cluster.
var submitted = regexp.MustCompile(`(?m)^[ \t]*(?:Submitted batch job )?([1-9]\d*)(?:;\S+| on cluster \S+)?[ \t\r]*$`)

// parseSbatch finds the job's ID among any notices. If two lines could be the
// ID it does not guess, for the job can be found by its name.
func parseSbatch(out string) (Handle, error) {
	var ids []Handle
	for _, m := range submitted.FindAllStringSubmatch(out, -1) {
		if strings.Contains(m[0], "Submitted") {
			return Handle(m[1]), nil
		}
		ids = append(ids, Handle(m[1]))
	}
	if ids = slices.Compact(ids); len(ids) != 1 {
		return "", fmt.Errorf("sbatch did not print one job ID: %q", shell.LastWords(out))
	}
	return ids[0], nil
}

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
}

// unanswered matches the errors after which the controller may have the job.
var unanswered = anyOf(`timed out`, `zero bytes were transmitted`, `(send|receive|shutdown) failure`,
	`unexpected message`, `missing socket`, `connection reset`, `broken pipe`)

// sbatchRefusals is tried in order. Slurm has one message for all limits of
// accounting, and names the limit on the line before.
var sbatchRefusals = []struct {
	pattern *regexp.Regexp
	blame   job.Blame
	cause   string
}{
	{anyOf(`(Max|Grp)SubmitJob`, `MaxJobCount`, `job queue full`), job.BlameBusy, "submit limit"},
	{
		anyOf(`temporarily (unavailable|unable|disabled)`, `rate limit`, `standby mode`, `connect failure`),
		job.BlameBusy, "controller not available",
	},
	// The project's allocation is used up, whatever the job.
	{anyOf(`(QOS|Assoc)Grp\w*(Minutes|Wall)`), job.BlameSite, "sbatch refused"},
	{
		anyOf(`(QOS|Assoc)(Max|Min|Grp)\w`, `Max\w+PerAccount`,
			`node configuration is not available`, `partition configuration not available`, `more processors requested`,
			`memory specification can not`, `memory required by task`, `time limit is invalid`,
			`(node|cpu|task) count specification invalid`, `invalid (generic|trackable) resource`, `invalid feature`,
			`not permitted to use this partition`),
		job.BlameUnfit, "does not fit the queue",
	},
	// No limit is named. The one that is met most often clears by itself.
	{anyOf(`violates accounting/QOS policy`), job.BlameBusy, "submit limit"},
}

// sbatchRefusal returns a *job.Fault if err shows that the job was not taken,
// and otherwise err.
func sbatchRefusal(err error) error {
	failed, ok := errors.AsType[*commandError](err)
	if !ok || failed.interrupted || unanswered.MatchString(failed.message) {
		return err
	}
	for _, r := range sbatchRefusals {
		if r.pattern.MatchString(failed.message) {
			return &job.Fault{Blame: r.blame, Cause: r.cause, Detail: err.Error()}
		}
	}
	return &job.Fault{Blame: job.BlameSite, Cause: "sbatch refused", Detail: err.Error()}
}
