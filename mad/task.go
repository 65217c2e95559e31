package mad

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// newTask returns the task that does w at h, less its files.
func newTask(token job.Token, w *job.Work, h *host.Host) *wire.Task {
	t := w.Template
	vars := t.Lookup(w.Variables)
	task := &wire.Task{
		Token:       token,
		Queue:       w.Queue,
		Resources:   w.Resources,
		Command:     []string{job.Substitute(t.Program(), vars)},
		Arguments:   t.Arguments,
		Variables:   w.Variables,
		Inherit:     w.Inherit,
		Environment: t.Environment,
		DotInPath:   !t.IsCommand(),
		Umask:       w.Umask,
		Workdir:     job.Substitute(t.Workdir, vars),
		Stdin:       job.Substitute(t.StdinFile, vars),
	}
	task.Facts = facts(w, h, task.Command[0])
	if t.StagesProgram(task.Command[0]) {
		task.Command[0] = "./" + job.SiteName(task.Command[0])
	}
	if t.IsCommand() {
		for _, word := range t.Command[1:] {
			task.Command = append(task.Command, job.Substitute(word, vars))
		}
	}
	switch {
	case task.Stdin == "" || job.OnSite(task.Stdin):
	case t.InPlace():
		task.Stdin = job.LocalPath("", task.Stdin)
	default:
		task.Stdin = job.SiteName(task.Stdin)
	}
	if t.Type == job.Multiple {
		task.Copies = max(1, t.NP)
	}
	for i, s := range job.Streams {
		file, packed := t.Destination(s)
		task.Capture[i] = file != "" || packed
	}
	return task
}

func plain(v host.Value) string {
	if v.IsText {
		return v.Text
	}
	return strconv.FormatFloat(v.Number, 'f', -1, 64)
}

// hostFacts pairs the variables that GridWay sets with the attributes behind them.
var hostFacts = [...][2]string{
	{"GW_ARCH", host.Arch},
	{"GW_OS_NAME", host.OSName},
	{"GW_OS_VERSION", host.OSVersion},
	{"GW_CPU_MODEL", host.CPUModel},
	{"GW_CPU_MHZ", host.CPUMHz},
	{"GW_MEM_MB", host.FreeMemMB},
	{"GW_DISK_MB", host.FreeDiskMB},
}

var variableName = regexp.MustCompile(`^\w+$`)

// maxFact keeps one long value from making exec fail: Linux takes at most
// 128 KiB for a variable.
const maxFact = 64 << 10

// facts returns the variables by which a job knows itself and its host.
func facts(w *job.Work, h *host.Host, program string) []string {
	env := []string{
		"GW_HOSTNAME=" + h.Name,
		"GW_QUEUE=" + w.Queue,
		"GW_USER=" + w.User,
		"GW_JOB_HOME=" + w.Home,
		"GW_EXECUTABLE=" + program,
		"GW_ARGUMENTS=" + job.Substitute(w.Template.Arguments, w.Variables.Lookup),
		"GW_RESTARTED=" + strconv.Itoa(w.Restarts),
		"GW_NP=" + strconv.Itoa(max(1, w.Template.NP)),
		"GW_CORES=" + strconv.Itoa(max(1, w.Template.Cores)),
	}
	for _, name := range [...]string{"JOB_ID", "ARRAY_ID", "TASK_ID", "TOTAL_TASKS", "PARAM", "MAX_PARAM"} {
		value, _ := w.Variables.Builtin(name)
		env = append(env, "GW_"+name+"="+value)
	}
	for _, pair := range hostFacts {
		if value, ok := h.Attributes[pair[1]]; ok {
			env = append(env, pair[0]+"="+plain(value))
		}
	}
	for i, value := range w.Variables.Row {
		if column := w.Variables.Columns[i]; variableName.MatchString(column) {
			env = append(env, "GW_ROW_"+column+"="+value)
		}
	}
	return slices.DeleteFunc(env, func(v string) bool { return len(v) > maxFact })
}
