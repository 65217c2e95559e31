package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// A severity is the outcome of one of the doctor's checks.
type severity string

const (
	sevOK      severity = "ok"
	sevWarning severity = "warning" // jobs run, and something may yet stop them
	sevFault   severity = "fault"
	sevSkipped severity = "skipped" // it could not be checked from here
)

// A checkName says what was checked.
type checkName string

const (
	checkDaemon     checkName = "daemon"
	checkVersion    checkName = "version"
	checkConfig     checkName = "config"
	checkRights     checkName = "rights"
	checkFileSystem checkName = "filesystem"
	checkSpace      checkName = "space"
	checkStore      checkName = "store"
	checkClock      checkName = "clock"
	checkFileClock  checkName = "file-clock"
	checkSource     checkName = "source"
	checkSite       checkName = "site"
	checkPilots     checkName = "pilots"
	checkSSHAgent   checkName = "ssh-agent"
	checkCredential checkName = "credential"
)

// A finding is one line of gw doctor.
type finding struct {
	Check checkName `json:"check"`
	// Site is set if it is about one site.
	Site    string   `json:"site,omitempty"`
	Verdict severity `json:"verdict"`
	Detail  string   `json:"detail"`
	// Advice leads up to Command, a line for the shell. Each warning and fault has both.
	Advice  string `json:"advice,omitempty"`
	Command string `json:"command,omitempty"`
	// The figures behind Detail, where there are any.
	Disk      *client.Disk `json:"disk,omitempty"`
	Clock     *client.Skew `json:"clock,omitempty"`
	ExpiresAt *time.Time   `json:"expires_at,omitempty"`
}

func (c checkName) is(verdict severity, detail string) finding {
	return finding{Check: c, Verdict: verdict, Detail: detail}
}

func (f finding) next(advice, command string) finding {
	f.Advice, f.Command = advice, command
	return f
}

// A diagnosis is what gw doctor prints.
type diagnosis struct {
	Checks   []finding `json:"checks"`
	OK       int       `json:"ok"`
	Warnings int       `json:"warnings"`
	Faults   int       `json:"faults"`
	Skipped  int       `json:"skipped"`
}

func newDoctor(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor [SITE...]",
		Short: "Check the store, the sites, credentials and clocks",
		Long: `Check the daemon, its configuration and its disk, each site or those named, the
credentials that they need, and the clocks. Say what to do about each fault, and
exit with 1 if there is one.

It changes nothing: it starts no daemon and sends no job. gw site check runs a
real job on a site.`,
		Example: `  gw doctor
  gw doctor cluster1 --json`,
		RunE: func(cmd *cobra.Command, sites []string) error { return a.doctor(cmd.Context(), sites) },
	}
}

func (a *app) doctor(ctx context.Context, sites []string) error {
	s, err := a.gatherSymptoms(ctx, sites)
	if err != nil {
		return err
	}
	d := s.diagnose()
	if a.json {
		err = printJSON(a, d)
	} else {
		a.printDiagnosis(d)
	}
	if err == nil && d.Faults > 0 {
		return statusError(exitFailure)
	}
	return err
}

// diagnose, like all that it calls, looks at nothing but s.
func (s symptoms) diagnose() diagnosis {
	d := diagnosis{Checks: slices.Concat(s.judgeHome(), s.judgeSites(), s.judgeCredentials())}
	counters := map[severity]*int{sevOK: &d.OK, sevWarning: &d.Warnings, sevFault: &d.Faults, sevSkipped: &d.Skipped}
	for _, f := range d.Checks {
		*counters[f.Verdict]++
	}
	return d
}

func (a *app) printDiagnosis(d diagnosis) {
	t := a.table(layout{noHeader: true})
	for _, f := range d.Checks {
		lines := strings.Split(printableLines(f.Detail), "\n")
		t.row(string(f.Verdict), strings.TrimSpace(string(f.Check)+" "+abridged(f.Site)), lines[0])
		if f.Command != "" {
			lines = append(lines, f.Advice+":", "  "+f.Command)
		}
		for _, line := range lines[1:] {
			t.remark(3, line)
		}
	}
	t.flush()
	a.printf("\n%s, %s, %d ok, %d skipped.\n", tell.Plural(d.Faults, "fault"), tell.Plural(d.Warnings, "warning"), d.OK, d.Skipped)
	if i := slices.IndexFunc(d.Checks, func(f finding) bool { return f.Check == checkSite && f.Verdict == sevOK }); i >= 0 {
		a.printf("No job was run. To try one: %s\n", printable(siteCommand("check", d.Checks[i].Site)))
	}
}
