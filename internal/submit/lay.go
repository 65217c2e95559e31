package submit

import (
	"fmt"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
)

// Stages reports whether the flags name files that travel, which takes a command
// out of its directory.
func (s *Flags) Stages() bool {
	return len(s.keys.InputFiles)+len(s.keys.OutputFiles) > 0 || job.IsURL(s.keys.StdinFile)
}

// Lay lays the flags that were given over r, and writes to nothing that r points to.
// Relative paths start at dir, which is realDir once its symbolic links are resolved.
// It returns the flag that set each of the template's keys.
func (s *Flags) Lay(r *client.Request, dir, realDir string) (flagged map[string]string, err error) {
	for _, name := range []string{"max-running", "after-each"} {
		if r.Array == nil && s.Given(name) {
			return nil, fmt.Errorf("--%s is for arrays, and this is a single job", name)
		}
	}
	after, err := s.dependencies()
	if err != nil {
		return nil, err
	}
	r.After = slices.Concat(r.After, after)
	for flag, apply := range map[string]func(){
		"max-running": func() { r.Array = new(*r.Array); r.Array.MaxRunning = s.maxRunning },
		"hold":        func() { r.Hold = s.hold },
		"priority":    func() { r.Priority = s.priority },
		"session":     func() { r.Session = s.session },
	} {
		if s.Given(flag) {
			apply()
		}
	}
	s.window(r, time.Now())
	return s.override(place{r, realDir}, dir), nil
}

// window sets when the job may run. A time of day at its end counts from its start,
// so that 22:00 to 06:00 is one night whenever it is given.
func (s *Flags) window(r *client.Request, now time.Time) {
	if s.Given("not-before") {
		r.NotBefore = s.notBefore.after(now)
	}
	if r.NotBefore.After(now) {
		now = r.NotBefore.In(now.Location())
	}
	if s.Given("not-after") {
		r.NotAfter = s.notAfter.after(now)
	}
}

// override lays the flags over the template, and returns the flag that set each key.
func (s *Flags) override(d place, wd string) map[string]string {
	flagged := map[string]string{}
	t, k := &d.Template, &s.keys
	for _, o := range []struct {
		flag, key string
		apply     func()
	}{
		{"name", "NAME", func() { t.Name = k.Name }},
		{"cores", "CORES", func() { t.Cores = k.Cores }},
		{"gpus", "GPUS", func() { t.GPUs = k.GPUs }},
		{"memory", "MEMORY", func() { t.Memory = k.Memory }},
		{"walltime", "WALLTIME", func() { t.Walltime = k.Walltime }},
		{"deadline", "DEADLINE", func() { t.Deadline = k.Deadline }},
		{"type", "TYPE", func() { t.Type = k.Type }},
		{"np", "NP", func() { t.NP = k.NP }},
		{"requirements", "REQUIREMENTS", func() { t.Requirements = k.Requirements }},
		{"rank", "RANK", func() { t.Rank = k.Rank }},
		{"env", "ENVIRONMENT", func() { t.Environment = slices.Concat(t.Environment, k.Environment) }},
		{"workdir", "WORKDIR", func() { t.Workdir = job.LocalPath(wd, k.Workdir) }},
		{"input", "INPUT_FILES", func() { t.InputFiles = appendMapped(t.InputFiles, k.InputFiles, d.input) }},
		{"output", "OUTPUT_FILES", func() { t.OutputFiles = appendMapped(t.OutputFiles, k.OutputFiles, d.output) }},
		{"stdin", "STDIN_FILE", func() { t.StdinFile = d.stdin(k.StdinFile, s.stage) }},
		{"container", "CONTAINER", func() { t.Container = d.image(k.Container, s.stage) }},
		{"stdout", "STDOUT_FILE", func() { t.StdoutFile = new(d.absolute(s.stdoutPath)) }},
		{"stderr", "STDERR_FILE", func() { t.StderrFile = new(d.absolute(s.stderrPath)) }},
		{"restart-file", "RESTART_FILES", func() { t.RestartFiles = slices.Concat(t.RestartFiles, k.RestartFiles) }},
		{"checkpoint-interval", "CHECKPOINT_INTERVAL", func() { t.CheckpointInterval = k.CheckpointInterval }},
		{"checkpoint-signal", "CHECKPOINT_SIGNAL", func() { t.CheckpointSignal = k.CheckpointSignal }},
		{"checkpoint-grace", "CHECKPOINT_GRACE", func() { t.CheckpointGrace = k.CheckpointGrace }},
		{"suspension-timeout", "SUSPENSION_TIMEOUT", func() { t.SuspensionTimeout = k.SuspensionTimeout }},
		{"retries", "NUMBER_OF_RETRIES", func() { t.NumberOfRetries = k.NumberOfRetries }},
		{"retry-on-exit", "RETRY_ON_EXIT", func() { t.RetryOnExit = k.RetryOnExit }},
		{"retry-growth", "RETRY_GROWTH", func() { t.RetryGrowth = k.RetryGrowth }},
		{"max-failures", "MAX_FAILURES", func() { t.MaxFailures = k.MaxFailures }},
		{"speculate", "SPECULATE", func() { t.Speculate = k.Speculate }},
	} {
		if s.Given(o.flag) {
			o.apply()
			flagged[o.key] = o.flag
		}
	}
	if s.stage {
		t.Workdir = ""
		delete(flagged, "WORKDIR")
	}
	return flagged
}

// RespellParents replaces the IDs of --after and --after-done by what respell makes of them.
func (s *Flags) RespellParents(respell func(lists []string) ([]string, error)) (err error) {
	if s.afterDone, err = respell(s.afterDone); err == nil {
		s.afterSuccess, err = respell(s.afterSuccess)
	}
	return err
}

func (s *Flags) dependencies() (all []client.Dependency, err error) {
	for _, given := range []struct {
		flag      string
		condition client.Condition
		ids       []string
	}{
		{"after-done", client.AfterDone, s.afterDone},
		{"after", client.AfterSuccess, s.afterSuccess},
		{"after-each", client.AfterEach, AsArrays(s.afterEach)},
	} {
		parents, err := ParseIDs(given.ids)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", given.flag, err)
		}
		// An ID that a script failed to capture must not start the child early.
		if parents.Empty() && s.Given(given.flag) && given.condition != client.AfterDone {
			return nil, fmt.Errorf("--%s names no job or array", given.flag)
		}
		for _, id := range parents.Jobs {
			all = append(all, client.Dependency{Condition: given.condition, Job: &id})
		}
		for _, id := range parents.Arrays {
			all = append(all, client.Dependency{Condition: given.condition, Array: &id})
		}
	}
	return all, nil
}
