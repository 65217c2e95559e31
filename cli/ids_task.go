package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

// A taskName is a job as gw ps gives it beside its number: a7[123].
type taskName struct {
	array client.ArrayID
	index int64
}

func (t taskName) String() string { return fmt.Sprintf("a%d[%d]", t.array, t.index) }

func parseTaskName(word string) (taskName, bool) {
	word, opens := strings.CutPrefix(strings.ToLower(word), "a")
	word, closes := strings.CutSuffix(word, "]")
	before, inside, _ := strings.Cut(word, "[")
	array, isArray := submit.ParseNumber(before)
	index, isIndex := submit.ParseNumber(inside)
	return taskName{client.ArrayID(array), index}, opens && closes && isArray && isIndex
}

func isTaskName(word string) bool {
	_, ok := parseTaskName(word)
	return ok
}

// byNumber returns lists of IDs with each task's name replaced by the number of its job,
// which only the daemon knows.
func (a *app) byNumber(ctx context.Context, lists []string) ([]string, error) {
	words := submit.SplitIDs(lists)
	if !slices.ContainsFunc(words, isTaskName) {
		return lists, nil
	}
	arrays := map[client.ArrayID]client.Submission{}
	for i, word := range words {
		task, ok := parseTaskName(word)
		if !ok {
			continue
		}
		if _, known := arrays[task.array]; !known {
			for s, err := range a.daemon.Submissions(ctx, client.Selection{Arrays: []client.ArrayID{task.array}}, -1) {
				if err != nil {
					return nil, err
				}
				arrays[task.array] = s
			}
		}
		s := arrays[task.array]
		if task.index >= int64(s.Tally.Total) {
			message := fmt.Sprintf("there is no task %s; the array's last is %s", task, taskName{task.array, int64(s.Tally.Total - 1)})
			return nil, &client.Error{Code: client.UnknownJob, Message: message}
		}
		words[i] = fmt.Sprint(s.FirstID + client.JobID(task.index))
	}
	return words, nil
}

// jobNamed reads the ID of one job, which may be a task's name.
func (a *app) jobNamed(ctx context.Context, text string) (client.JobID, error) {
	words, err := a.byNumber(ctx, []string{text})
	if err != nil {
		return 0, err
	}
	return parseJob(strings.Join(words, " "))
}

// spelledOut returns a job's flags with what only the daemon knows: their presets, and the
// numbers of the tasks that it comes after.
func (a *app) spelledOut(ctx context.Context, flags *submit.Flags) (*submit.Flags, error) {
	flags, err := flags.WithPresets(ctx, a.daemon)
	if err != nil {
		return nil, err
	}
	return flags, flags.RespellParents(func(ids []string) ([]string, error) { return a.byNumber(ctx, ids) })
}
