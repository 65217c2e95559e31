package job

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// OwnTries returns how many times in all the job may run for RETRY_ON_EXIT and
// RETRY_GROWTH.
func (t *Template) OwnTries() int { return valueOr(t.NumberOfRetries, 3) }

// Checkpoints reports whether the job can go on from where an attempt stopped.
func (t *Template) Checkpoints() bool { return len(t.RestartFiles) > 0 }

// CheckpointEvery returns the time between fetches of the restart files, or 0 for
// none while the job runs.
func (t *Template) CheckpointEvery() Seconds { return valueOr(t.CheckpointInterval, 0) }

// Grace returns how long the job may take to save its state.
func (t *Template) Grace() Seconds { return valueOr(t.CheckpointGrace, 30) }

// Patience returns how long the job waits in a batch queue before it may take
// another job's turn elsewhere. With 0 it never leaves the queue.
func (t *Template) Patience() Seconds { return valueOr(t.SuspensionTimeout, 600) }

// DiscoverEvery returns the time between searches for a better queue, or 0 for none.
func (t *Template) DiscoverEvery() Seconds { return valueOr(t.ReschedulingInterval, 0) }

// DiscoverUntil returns how long an attempt may have run and still leave for a
// better queue. 0 is no limit.
func (t *Template) DiscoverUntil() Seconds { return valueOr(t.ReschedulingThreshold, 300) }

// MinCPUShare returns the percentage of the CPU that it asks for below which the
// job is starved, or 0 if the agent is not to watch for that. No default throws
// work away, so a job that cannot resume is watched only if it says so.
func (t *Template) MinCPUShare() int {
	switch {
	case t.OwnMonitor() != "":
		return 0
	case t.Checkpoints(), t.Monitor != "":
		return valueOr(t.CPULoadThreshold, 50)
	}
	return valueOr(t.CPULoadThreshold, 0)
}

// OwnMonitor returns the program that watches the job, or "" if the agent does.
func (t *Template) OwnMonitor() string { return unlessStock(t.Monitor, "gw_monitor.sh") }

// OwnWrapper returns the program that starts the job's, or "" if the agent does.
func (t *Template) OwnWrapper() string { return unlessStock(valueOr(t.Wrapper, ""), "gw_wrapper.sh") }

// unlessStock returns "" for the script of that name which GridWay ships.
func unlessStock(path, name string) string {
	if strings.HasSuffix("/"+path, "/libexec/"+name) {
		return ""
	}
	return path
}

func valueOr[T any](set *T, otherwise T) T {
	if set == nil {
		return otherwise
	}
	return *set
}

// CheckpointSignals lists the signals that a program can catch and that mean the
// same on every site.
var CheckpointSignals = []string{"SIGUSR1", "SIGUSR2", "SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGALRM", "SIGXCPU", "SIGURG", "SIGWINCH"}

const maxGrowth = 100

func (t *Template) checkMigration() error {
	outside := slices.IndexFunc(t.RestartFiles, func(name string) bool { return !filepath.IsLocal(name) })
	switch {
	case outside >= 0:
		return keyErrorf("RESTART_FILES", "%q lies outside the job's directory; give a relative name", t.RestartFiles[outside])
	case t.CheckpointSignal != "" && !slices.Contains(CheckpointSignals, t.CheckpointSignal):
		return keyErrorf("CHECKPOINT_SIGNAL", "%q is not one of %s", t.CheckpointSignal, strings.Join(CheckpointSignals, ", "))
	case slices.ContainsFunc(t.RetryOnExit, func(code int) bool { return code < 1 || code > 255 }):
		return keyErrorf("RETRY_ON_EXIT", "an exit code to retry on is between 1 and 255")
	case t.RetryGrowth != 0 && !(t.RetryGrowth > 1 && t.RetryGrowth <= maxGrowth):
		return keyErrorf("RETRY_GROWTH", "%g is not above 1 and at most %d", t.RetryGrowth, maxGrowth)
	case t.InPlace() && t.Speculate:
		return keyErrorf("SPECULATE", "two attempts of a job that runs in place would share its files; stage the job")
	case t.InPlace() && t.OwnWrapper() != "":
		return keyErrorf("WRAPPER", "it needs a directory of the job's own; stage the job")
	case t.InPlace() && t.OwnMonitor() != "":
		return keyErrorf("MONITOR", "it needs a directory of the job's own; stage the job")
	}
	span := func(s *Seconds) int64 { return int64(valueOr(s, 0)) }
	return checkRanges([]bounded{
		{"MAX_FAILURES", int64(t.MaxFailures), MaxTasks},
		{"NUMBER_OF_RETRIES", int64(valueOr(t.NumberOfRetries, 0)), math.MaxInt32},
		{"CPULOAD_THRESHOLD", int64(valueOr(t.CPULoadThreshold, 0)), 100},
		{"CHECKPOINT_INTERVAL", span(t.CheckpointInterval), int64(MaxDuration)},
		{"CHECKPOINT_GRACE", span(t.CheckpointGrace), int64(MaxDuration)},
		{"RESCHEDULING_INTERVAL", span(t.ReschedulingInterval), int64(MaxDuration)},
		{"RESCHEDULING_THRESHOLD", span(t.ReschedulingThreshold), int64(MaxDuration)},
		{"SUSPENSION_TIMEOUT", span(t.SuspensionTimeout), int64(MaxDuration)},
	})
}
