package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/format/rows"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/suggest"
	"github.com/gridwright/gridwright/internal/tell"
)

var builtins = []string{"JOB_ID", "ARRAY_ID", "TASK_ID", "TOTAL_TASKS", "PARAM", "MAX_PARAM", "ARCH"}

// texts returns the parts of the template where a ${name} is replaced.
func (d *draft) texts() []string {
	t := &d.Template
	texts := slices.Concat(t.Command, t.RestartFiles, []string{t.Executable, t.Arguments, t.Workdir, t.StdinFile, tell.Optional(t.StdoutFile), tell.Optional(t.StderrFile)},
		[]string{t.Container, t.CheckpointURL, t.OwnWrapper(), t.OwnMonitor(), t.PreWrapper})
	for _, f := range slices.Concat(t.InputFiles, t.OutputFiles) {
		texts = append(texts, f.Source, f.Target)
	}
	for _, v := range t.Environment {
		texts = append(texts, v.Value)
	}
	return texts
}

// tellColumns names the array's columns, or says why its file has none.
func (d *draft) tellColumns() string {
	if d.each != "" && !rows.HasHeader(d.each) {
		return "only a file whose name ends in .csv or .tsv has columns, and here each whole line, the first too, is a task's ${" + job.LineColumn + "}"
	}
	return "the columns are " + strings.Join(d.Array.Columns, ", ")
}

// warnOfUnusedColumns catches a column that has lost its $ or its braces, and rows that
// are of no use, as when the user's shell has eaten each "${name}".
func (d *draft) warnOfUnusedColumns() {
	if d.each == "" {
		return
	}
	text := strings.Join(d.texts(), "\n")
	_, scripted := d.script()
	used := strings.Contains(text, "GW_ROW_")
	for _, column := range d.Array.Columns {
		switch {
		case strings.Contains(text, "${"+column+"}"):
			used = true
		case strings.Contains(text, "{"+column+"}"):
			d.warnf("{%s} stays as it is; for the column write ${%[1]s}", column)
		case !scripted && hasBareVariable(text, column) && !hasBareVariable(d.Template.Arguments, column):
			d.warnf("$%s stays as it is; for the column write ${%[1]s}", column)
		}
	}
	if !used {
		d.warnf("the job uses no column, so a task knows its row only if it reads $GW_ROW_name; write '${name}' between single quotes, which keep it from your shell; %s", d.tellColumns())
	}
}

// hasBareVariable reports whether text holds $name, with no braces.
func hasBareVariable(text, name string) bool {
	return strings.Contains(text, "$"+name) && regexp.MustCompile(`\$`+regexp.QuoteMeta(name)+`\b`).MatchString(text)
}

// warnOfUnknownVariables catches a ${name} that nothing will give a value. One that
// resembles none of the job's may be meant for a shell, unless there is no shell
// and the job has columns.
func (d *draft) warnOfUnknownVariables() {
	t := &d.Template
	seen := map[string]bool{}
	for _, v := range t.Environment {
		seen[v.Name] = true
	}
	first := d.Variables(0, 0, 0)
	names := slices.Concat(first.Columns, builtins)
	_, scripted := d.script()
	for _, text := range d.texts() {
		job.Substitute(text, func(name string) (string, bool) {
			_, known := first.Lookup(name)
			if known || seen[name] || os.Getenv(name) != "" || strings.HasPrefix(name, "GW_") || strings.ContainsAny(name, ":#%/") {
				return "", false
			}
			seen[name] = true
			if near, ok := suggest.Nearest(name, names); ok && (!scripted || !slices.Contains(builtins, near) || name == strings.ToUpper(name)) {
				d.warnf("${%s} is not one of the job's variables; did you mean ${%s}?", name, near)
			} else if len(first.Columns) > 0 && !scripted {
				d.warnf("${%s} is not a column; %s", name, d.tellColumns())
			}
			return "", false
		})
	}
	for _, name := range names {
		if !seen[name] && hasBareVariable(t.Arguments, name) {
			d.warnf("$%s in ARGUMENTS is read from the site's environment; for the job's variable write ${%[1]s}", name)
		}
	}
}

// warnOfIgnoredTargets catches a new name for an input that is not copied.
func (d *draft) warnOfIgnoredTargets() {
	for _, in := range d.Template.InputFiles {
		if source, _ := d.firstTask(in.Source, job.Substitute); in.Target != "" && job.OnSite(source) {
			d.warnf("the input %s is absolute, so it is taken to be on the site and does not become %s; to copy it write file://%s", source, in.Target, in.Source)
		}
	}
}

// nearURL matches a local path that was probably meant for a server: s3:/bucket, or box:/dir as for scp.
var nearURL = regexp.MustCompile(`^[\w.@-]+:[/~]([^/]|$)`)

// warnOfNearURLs catches such a target, which would quietly become a directory here.
func (d *draft) warnOfNearURLs() {
	targets := []string{d.Template.CheckpointURL}
	for _, out := range d.Template.OutputFiles {
		targets = append(targets, out.Target)
	}
	for _, target := range targets {
		if nearURL.MatchString(target) {
			shown, _, _ := strings.Cut(target, "?")
			d.warnf("%s is a path on this machine; for a server write a URL, such as s3://BUCKET/KEY or sftp://HOST/PATH", shown)
		}
	}
}

// warnOfIdleKeys catches a key that needs something which the job lacks. One that
// is set to 0 passes, as GridWay's default template has such lines.
func (d *draft) warnOfIdleKeys() {
	t, needs := &d.Template, d.Template.Resources()
	const (
		noEffect = "it has no effect "
		// The signal is still sent, to a program that may save its state elsewhere.
		noFiles = "no checkpoint moves with the job without RESTART_FILES"
		noArray = noEffect + "outside an array"
		oneTry  = noEffect + "unless NUMBER_OF_RETRIES, which counts the first run, is 2 or more"
	)
	for _, k := range []struct {
		key  string
		idle bool
		why  string
	}{
		{"CHECKPOINT_INTERVAL", t.CheckpointEvery() > 0 && !t.Checkpoints(), noFiles},
		{"CHECKPOINT_URL", t.CheckpointURL != "" && !t.Checkpoints(), noFiles},
		{"CHECKPOINT_SIGNAL", t.CheckpointSignal != "" && !t.Checkpoints(), noFiles},
		{"CHECKPOINT_GRACE", t.CheckpointGrace != nil && t.Grace() > 0 && !t.Checkpoints(), noFiles},
		{"RESCHEDULING_INTERVAL", t.DiscoverEvery() > 0 && t.Rank == "", noEffect + "without RANK"},
		{"RETRY_ON_EXIT", len(t.RetryOnExit) > 0 && t.OwnTries() < 2, oneTry},
		{"RETRY_GROWTH", t.RetryGrowth > 0 && t.OwnTries() < 2, oneTry},
		{"RETRY_GROWTH", t.RetryGrowth > 0 && needs.Memory == 0 && needs.Walltime == 0, noEffect + "without MEMORY or WALLTIME"},
		{"MAX_FAILURES", t.MaxFailures > 0 && d.Array == nil, noArray},
		{"SPECULATE", t.Speculate && d.Array == nil, noArray},
	} {
		if k.idle {
			d.warnf("%v", d.locate(&job.KeyError{Key: k.key, Err: errors.New(k.why)}))
		}
	}
}

func (d *draft) warnf(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

var shells = []string{"sh", "bash", "dash", "zsh", "ksh"}

// script returns the script of a command such as sh -c SCRIPT.
func (d *draft) script() (string, bool) {
	command := d.Template.Command
	flag := slices.IndexFunc(command, func(word string) bool {
		return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.HasSuffix(word, "c")
	})
	if flag < 1 || flag == len(command)-1 || !slices.Contains(shells, filepath.Base(command[0])) {
		return "", false
	}
	return command[flag+1], true
}

// warnOfColumnsInScript catches sh -c 'echo ${name}'. The value reaches the shell
// unchanged, but as a part of its script.
func (d *draft) warnOfColumnsInScript() {
	script, _ := d.script()
	for _, column := range d.Variables(0, 0, 0).Columns {
		if strings.Contains(script, "${"+column+"}") {
			d.warnf(`the values of ${%s} become a part of the script, and the shell runs any ; or $(...) in them; to keep them data, write "$1" there and add after it: _ '${%[1]s}'`, column)
		}
	}
}
