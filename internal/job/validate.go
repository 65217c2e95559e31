package job

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// The limits of one request.
const (
	MaxTasks        = 10_000_000
	maxDependencies = 10_000
	MaxPriority     = 20
	MaxCores        = 1 << 20
	// MaxTextBytes bounds the text of a template together with the inherited
	// environment, and apart from that, each row of an array.
	MaxTextBytes = 512 << 10

	maxKeyBytes = 128
	maxParam    = 1 << 53 // the whole numbers that every JSON reader keeps exact
)

// A KeyError is a mistake in the value of one template key.
type KeyError struct {
	// Key is spelled as in a template file: INPUT_FILES.
	Key string
	Err error
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e *KeyError) Unwrap() error { return e.Err }

var (
	namePattern    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	sessionPattern = regexp.MustCompile(`^[\w.-]*$`)
)

// Validate returns the first mistake in r that shows without looking at files,
// expressions or other jobs. One in the template is a [*KeyError].
func (r *Request) Validate() error {
	if err := cmp.Or(r.Template.Validate(), checkPriority(r.Priority)); err != nil {
		return err
	}
	switch {
	case !filepath.IsAbs(r.Home):
		return fmt.Errorf("the job's home %q is not an absolute path", r.Home)
	case len(r.Key) > maxKeyBytes:
		return fmt.Errorf("the request's key is longer than %d bytes", maxKeyBytes)
	case !r.NotAfter.IsZero() && !r.NotAfter.After(r.NotBefore):
		return fmt.Errorf("the job's deadline, %s, is not after its start time", r.NotAfter.Format(time.RFC3339))
	case r.Template.Interactive && r.Array != nil:
		return errors.New("an interactive job has one client, so it cannot be an array")
	case len(r.After) > maxDependencies:
		return fmt.Errorf("%d dependencies are more than the limit of %d; depend on an array instead", len(r.After), maxDependencies)
	}
	if err := CheckSession(r.Session); err != nil {
		return err
	}
	texts := append([]string{r.Home}, r.Inherit...)
	for _, f := range r.Template.texts() {
		texts = append(texts, f.values...)
	}
	if err := checkText(texts); err != nil {
		return fmt.Errorf("the job and its environment: %w", err)
	}
	for _, d := range r.After {
		if err := d.validate(r.Array != nil); err != nil {
			return err
		}
	}
	if r.Array == nil {
		return nil
	}
	return r.Array.validate()
}

// IsVariableName reports whether a template may set a variable of that name.
func IsVariableName(name string) bool { return namePattern.MatchString(name) }

// CheckSession says why name cannot be a session's, if it cannot.
func CheckSession(name string) error {
	if len(name) > maxKeyBytes || !sessionPattern.MatchString(name) {
		return fmt.Errorf("%.40q is not a session's name; use up to %d letters, digits and . _ -", name, maxKeyBytes)
	}
	return nil
}

func (d Dependency) validate(childIsArray bool) error {
	switch {
	case (d.Job == nil) == (d.Array == nil):
		return errors.New("a dependency must name either a job or an array")
	case d.Condition == AfterEach && (d.Array == nil || !childIsArray):
		return errors.New("a task-by-task dependency needs an array on both sides")
	case d.Condition != AfterDone && d.Condition != AfterSuccess && d.Condition != AfterEach:
		return fmt.Errorf("unknown condition %q; use done, success or each", d.Condition)
	}
	return nil
}

func (a *Array) validate() error {
	switch {
	case a.Count < 1 || a.Count > MaxTasks:
		return fmt.Errorf("an array has from 1 to %d tasks, not %d", MaxTasks, a.Count)
	case a.MaxRunning < 0:
		return fmt.Errorf("the cap on running tasks is negative: %d", a.MaxRunning)
	case !within(a.Start, maxParam) || !within(a.Step, maxParam/int64(a.Count)):
		return fmt.Errorf("start %d and increment %d take ${PARAM} out of range", a.Start, a.Step)
	case len(a.Columns)+len(a.Rows) > 0 && len(a.Rows) != a.Count:
		return fmt.Errorf("an array of %d tasks has %d rows", a.Count, len(a.Rows))
	}
	return checkRows(a.Columns, a.Rows)
}

func checkRows(columns []string, rows [][]string) error {
	if err := checkText(columns); err != nil {
		return fmt.Errorf("the columns: %w", err)
	}
	seen := make(map[string]bool, len(columns))
	for _, name := range columns {
		if err := CheckColumn(name); err != nil {
			return err
		}
		if seen[name] {
			return fmt.Errorf("two columns are named %q", name)
		}
		seen[name] = true
	}
	for i, row := range rows {
		if len(row) != len(columns) {
			return fmt.Errorf("the row of task %d has %d values for %d columns", i, len(row), len(columns))
		}
		if err := checkText(row); err != nil {
			return fmt.Errorf("the row of task %d: %w", i, err)
		}
	}
	return nil
}

func within(n, bound int64) bool { return -bound <= n && n <= bound }

// CheckColumn says why name cannot be used as ${name}, if it cannot.
func CheckColumn(name string) error {
	if _, taken := (Variables{}).Builtin(name); taken {
		return fmt.Errorf("column %q has the name of a built-in variable; rename it", name)
	}
	if name == "" || strings.ContainsAny(name, "${}=\n") {
		return fmt.Errorf("column name %q is empty or holds one of $ { } =; rename it", name)
	}
	return nil
}

func checkPriority(p int) error {
	if p < 0 || p > MaxPriority {
		return fmt.Errorf("priority %d is not between 0 and %d", p, MaxPriority)
	}
	return nil
}

// Validate returns the first mistake in t, as a [*KeyError].
func (t *Template) Validate() error {
	for _, f := range t.texts() {
		if err := checkText(f.values); err != nil {
			return &KeyError{f.key, err}
		}
		if !f.files {
			continue
		}
		for _, name := range f.values {
			if err := checkFileName(name); err != nil {
				return &KeyError{f.key, err}
			}
		}
	}
	for _, check := range []func() error{t.checkURLs, t.checkProgram, t.checkContainer, t.checkFiles, t.checkResources, t.checkMigration, t.checkInteractive} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (t *Template) checkProgram() error {
	switch {
	case t.Program() == "":
		return keyErrorf("EXECUTABLE", "the job names no program to run")
	case t.IsCommand() && (t.Executable != "" || t.Arguments != ""):
		return keyErrorf("EXECUTABLE", "the job has both an executable and a command; give one")
	}
	for _, v := range t.Environment {
		if !IsVariableName(v.Name) {
			return keyErrorf("ENVIRONMENT", "%q is not a variable's name; use letters, digits and _", v.Name)
		}
	}
	return nil
}

func (t *Template) checkFiles() error {
	if t.InPlace() && !filepath.IsAbs(t.Workdir) {
		return keyErrorf("WORKDIR", "%q is not an absolute path", t.Workdir)
	}
	if t.InPlace() && len(t.InputFiles)+len(t.OutputFiles) > 0 {
		return keyErrorf("WORKDIR", "a job that runs in place stages no files; drop either this or the file lists")
	}
	for _, in := range t.InputFiles {
		if in.Source == "" {
			return keyErrorf("INPUT_FILES", "an entry has no name")
		}
		if in.Target != "" && !OnSite(in.Source) && !filepath.IsLocal(in.Target) {
			return keyErrorf("INPUT_FILES", "%q lies outside the job's directory; give a relative name", in.Target)
		}
	}
	for _, out := range t.OutputFiles {
		if !filepath.IsLocal(out.Source) {
			return keyErrorf("OUTPUT_FILES", "%q lies outside the job's directory; the name on the site comes first, and is relative", out.Source)
		}
	}
	return nil
}

func (t *Template) checkResources() error {
	if t.Type != "" && t.Type != Single && t.Type != Multiple && t.Type != MPI {
		return keyErrorf("TYPE", "%q is not single, multiple or mpi", t.Type)
	}
	return checkRanges([]bounded{
		{"NP", int64(t.NP), MaxCores},
		{"CORES", int64(t.Cores), MaxCores / int64(max(1, t.NP))},
		{"GPUS", int64(t.GPUs), MaxCores},
		{"MEMORY", int64(t.Memory), int64(MaxMemory)},
		{"WALLTIME", int64(t.Walltime), int64(MaxDuration)},
		{"DEADLINE", int64(t.Deadline), int64(MaxDuration)},
	})
}

// A bounded is the number under a key, and the most that it may be.
type bounded struct {
	key          string
	value, limit int64
}

func checkRanges(numbers []bounded) error {
	for _, n := range numbers {
		if n.value < 0 || n.value > n.limit {
			return keyErrorf(n.key, "%d is not between 0 and %d", n.value, n.limit)
		}
	}
	return nil
}

// A textField is the text under one key. Files marks names that are staged.
type textField struct {
	key    string
	values []string
	files  bool
}

// texts leaves out the keys that have none, which are most.
func (t *Template) texts() []textField {
	names := func(list []Transfer) (all []string) {
		for _, f := range list {
			all = append(all, f.Source, f.Target)
		}
		return all
	}
	var environment []string
	for _, v := range t.Environment {
		environment = append(environment, v.Name, v.Value)
	}
	fields := make([]textField, 0, 4)
	add := func(key string, files bool, values ...string) {
		if slices.ContainsFunc(values, func(v string) bool { return v != "" }) {
			fields = append(fields, textField{key, slices.Clone(values), files})
		}
	}
	add("NAME", false, t.Name)
	add("EXECUTABLE", true, t.Program())
	add("ARGUMENTS", false, append([]string{t.Arguments}, t.Command...)...)
	add("ENVIRONMENT", false, environment...)
	add("WORKDIR", false, t.Workdir)
	add("INPUT_FILES", true, names(t.InputFiles)...)
	add("OUTPUT_FILES", true, names(t.OutputFiles)...)
	add("STDIN_FILE", true, t.StdinFile)
	add("STDOUT_FILE", true, valueOr(t.StdoutFile, ""))
	add("STDERR_FILE", true, valueOr(t.StderrFile, ""))
	add("CONTAINER", false, t.Container)
	add("REQUIREMENTS", false, t.Requirements)
	add("RANK", false, t.Rank)
	add("RESTART_FILES", true, t.RestartFiles...)
	add("CHECKPOINT_URL", true, t.CheckpointURL)
	add("MONITOR", true, t.Monitor)
	add("WRAPPER", true, valueOr(t.Wrapper, ""))
	add("PRE_WRAPPER", true, t.PreWrapper)
	add("PRE_WRAPPER_ARGUMENTS", false, t.PreWrapperArguments)
	return fields
}

// checkText refuses what could not reach a program unchanged: JSON alters bytes
// that are not UTF-8, and the kernel ends a string at NUL.
func checkText(values []string) error {
	size := 0
	for _, s := range values {
		if size += len(s) + 1; size > MaxTextBytes {
			return fmt.Errorf("more than %d KiB of text; put it in a file", MaxTextBytes>>10)
		}
		if !utf8.ValidString(s) || strings.ContainsRune(s, 0) {
			return fmt.Errorf("%.60q holds a NUL or is not UTF-8", Redact(s))
		}
	}
	return nil
}

func checkFileName(name string) error {
	if name == "" || IsURL(name) {
		return nil
	}
	return CheckShared(name)
}

func keyErrorf(key, format string, args ...any) error {
	return &KeyError{key, fmt.Errorf(format, args...)}
}
