package submit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/format/jt"
	"github.com/gridwright/gridwright/internal/job"
)

// Flags holds the values of the flags that describe a job.
type Flags struct {
	set       *pflag.FlagSet
	lookupEnv func(name string) (string, bool)
	// given has each flag but --preset as --name=value, in the order given.
	given   []string
	presets []string
	units   Units

	maxRunning                         int
	afterDone, afterSuccess, afterEach []string
	hold                               bool
	priority                           int
	notBefore, notAfter                instant
	session                            string

	// keys holds the values of the flags that stand for a template's keys.
	keys                   client.Template
	stage                  bool
	stdoutPath, stderrPath string
	// renamed is the list whose last entry --as would rename.
	renamed *[]client.Transfer
}

func newFlags() *Flags {
	f := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.SortFlags = false
	f.SetOutput(io.Discard)
	s := &Flags{set: f, lookupEnv: os.LookupEnv}
	s.registerOrder(f)
	s.registerNeeds(f)
	s.registerFiles(f)
	s.registerMigration(f)
	// Presets go first, so the other flags must be ready to be read again.
	f.VisitAll(func(flag *pflag.Flag) { flag.Value = recorded{flag.Value, flag.Name, &s.given} })
	f.Var(repeated(&s.presets), "preset", "start from the flags that config.yaml lists under this `NAME` (repeatable)")
	return s
}

// Register adds the flags to a command's own. They have their values once set is parsed.
func Register(set *pflag.FlagSet) *Flags {
	s := newFlags()
	set.AddFlagSet(s.set)
	return s
}

// Given reports whether the flag of that name was given.
func (s *Flags) Given(name string) bool { return s.set.Changed(name) }

// Warnings tells of the values that are accepted, but may not be what was meant.
func (s *Flags) Warnings() []string { return s.units.Warnings() }

func (s *Flags) registerOrder(f *pflag.FlagSet) {
	f.Var(Decimal(&s.maxRunning), "max-running", "run at most `N` of the tasks at once")
	f.StringVar(&s.keys.Name, "name", "", "label the job with this `NAME`")
	f.Var(Parsed(&s.session, ParseSession), "session", "file the job under this `NAME`, for gw ps --session")
	f.VarP(repeated(&s.afterDone), "after-done", "d", "start once these `IDS` are done, with any exit code")
	f.Var(repeated(&s.afterSuccess), "after", "start once these `IDS` have succeeded")
	f.Var(repeated(&s.afterEach), "after-each", "start each task once the same task of this `ARRAY` has succeeded")
	f.Var(Parsed(&s.notBefore, fromNow), "not-before", "start no sooner than this `TIME`, such as 18:00, '2026-12-25 18:00' or +90m")
	f.Var(Parsed(&s.notAfter, fromNow), "not-after", "kill the job if it has not ended by this `TIME`")
	f.BoolVarP(&s.hold, "hold", "o", false, "hold the job until gw release")
	f.VarP(Decimal(&s.priority), "priority", "p", "go before the jobs whose priority is below `N`, from 0 to 20")
}

func (s *Flags) registerNeeds(f *pflag.FlagSet) {
	k := &s.keys
	f.Var(Decimal(&k.Cores), "cores", "give each process `N` cores")
	f.Var(Decimal(&k.GPUs), "gpus", "give the job `N` GPUs")
	f.Var(s.units.Memory(&k.Memory), "memory", "give the job this `SIZE` of memory, such as 200M or 4G")
	f.Var(Duration(&k.Deadline), "deadline", "move the job up in line as this `TIME` after its submission nears")
	f.Var(s.units.Walltime(&k.Walltime), "walltime", "end the job after this `TIME`, such as 90s, 50m or 2:00:00")
	f.Var(Action(func(text string) error {
		k.Type = client.Type(strings.ToLower(text))
		return nil
	}), "type", "the job's `TYPE`: single, multiple or mpi")
	f.Var(Decimal(&k.NP), "np", "start `N` processes")
	f.StringVar(&k.Container, "container", "", "run the program in this `IMAGE`: a name such as ubuntu:24.04, a URL or a .sif file")
	f.StringVar(&k.Requirements, "requirements", "", "run only in queues that meet this `EXPRESSION`")
	f.StringVar(&k.Rank, "rank", "", "prefer the queues where this `EXPRESSION` is highest")
	f.Var(Action(s.addVariable), "env", "set a variable to `NAME=VALUE`, or pass NAME on (repeatable)")
}

func (s *Flags) registerFiles(f *pflag.FlagSet) {
	k := &s.keys
	f.Var(Action(s.setWorkdir), "workdir", "run in place in this `DIR`")
	f.BoolVar(&s.stage, "stage", false, "run in a fresh directory on the site")
	f.Var(s.transfer(&k.InputFiles), "input", "copy this file, directory or glob `PATH` or URL to the site (repeatable)")
	f.Var(s.transfer(&k.OutputFiles), "output", "fetch this file, directory or glob `PATH` from the site (repeatable)")
	f.Var(Action(s.rename), "as", "give the --input or --output before it this `NAME` at the other end, or for an output a URL")
	f.StringVar(&k.StdinFile, "stdin", "", "read standard input from this `FILE` or URL")
	f.StringVar(&s.stdoutPath, "stdout", "", "write standard output to this `FILE`")
	f.StringVar(&s.stderrPath, "stderr", "", "write standard error to this `FILE`")
}

func (s *Flags) registerMigration(f *pflag.FlagSet) {
	k := &s.keys
	f.Var(repeated(&k.RestartFiles), "restart-file", "take this checkpoint `FILE` along when the job moves (repeatable)")
	f.Var(optional(&k.CheckpointInterval, Duration), "checkpoint-interval", "also fetch the restart files at this `INTERVAL`")
	f.Var(Parsed(&k.CheckpointSignal, jt.ParseSignal), "checkpoint-signal", "send this `SIGNAL`, such as USR1, before a move")
	f.Var(optional(&k.CheckpointGrace, Duration), "checkpoint-grace", "give the job this `TIME` to save its state (default 30s)")
	f.Var(optional(&k.SuspensionTimeout, Duration), "suspension-timeout", "leave a batch queue after waiting this `TIME`; 0 is never (default 10m)")
	f.Var(optional(&k.NumberOfRetries, Decimal), "retries", "try the job `N` times, the first included (default 3)")
	f.Var(Parsed(&k.RetryOnExit, jt.ParseExitCodes), "retry-on-exit", "try again after these exit `CODES`, such as 1,75-78 or any")
	f.Var(Parsed(&k.RetryGrowth, jt.ParseFactor), "retry-growth", "try again with the memory or time that ran out times this `FACTOR`")
	f.Var(Decimal(&k.MaxFailures), "max-failures", "hold the rest of the array once `N` tasks have failed")
	f.BoolVar(&k.Speculate, "speculate", false, "give the array's last, slow tasks a second attempt")
}

func (s *Flags) addVariable(text string) error {
	name, value, given := strings.Cut(text, "=")
	if !given {
		if value, given = s.lookupEnv(name); !given {
			return fmt.Errorf("%s is not set here; write NAME=VALUE", name)
		}
	}
	s.keys.Environment = append(s.keys.Environment, client.Variable{Name: name, Value: value})
	return nil
}

func (s *Flags) transfer(list *[]client.Transfer) pflag.Value {
	return Action(func(name string) error {
		if _, err := NonEmpty(name); err != nil {
			return err
		}
		*list, s.renamed = append(*list, client.Transfer{Source: name}), list
		return nil
	})
}

// rename is a flag of its own, since any separator could be part of a name.
func (s *Flags) rename(name string) error {
	if s.renamed == nil {
		return errors.New("it must follow the --input or --output that it renames")
	}
	list := *s.renamed
	list[len(list)-1].Target, s.renamed = name, nil
	return nil
}

// setWorkdir undoes an earlier --stage, such as a preset's.
func (s *Flags) setWorkdir(dir string) error {
	s.keys.Workdir, s.stage = dir, false
	return nil
}

func fromNow(text string) (instant, error) { return parseInstant(text, time.Now()) }

// ParseSession reads the name of a session.
func ParseSession(name string) (string, error) {
	if err := job.CheckSession(name); err != nil {
		return "", err
	}
	return NonEmpty(name)
}
