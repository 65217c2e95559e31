package mad_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad"
)

// An externalRig has a site that the example's MADs reach.
type externalRig struct {
	*rig
	// hosts is the MADs' argument.
	hosts string
}

func newExternalRig(t *testing.T) externalRig {
	site, hosts := newSite(t), tempDir(t)
	example := func(name string) mad.MAD {
		path, err := filepath.Abs("../examples/mads/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return mad.MAD{Program: path, Args: hosts}
	}
	site.Batch, site.External = "external", mad.External{Execution: example("em.sh"), Transfer: example("tm.sh"), Format: "rsl"}
	var r externalRig
	// This comes after the rig's own checks.
	t.Cleanup(func() {
		left, _ := filepath.Glob(filepath.Join(escapeGlob(r.there("")), ".gw_ada_rig*"))
		for _, dir := range left {
			kept := r.heard(func(e mad.Event) bool {
				return e.Report != nil && e.Report.Outcome != nil && e.Report.Outcome.Fault != nil && strings.HasSuffix(e.Report.Outcome.Fault.Detail, dir)
			})
			if kept.Report == nil && !t.Failed() {
				t.Errorf("left at the host, and no user was told: %q", dir)
			}
		}
	})
	r = externalRig{newRig(t, site), hosts}
	r.must(os.Mkdir(r.there(""), 0o700))
	return r
}

var escapeGlob = strings.NewReplacer("[", `\[`).Replace

// there returns a path in the host's home.
func (r externalRig) there(name string) string { return filepath.Join(r.hosts, r.site.Site, name) }

func (r externalRig) dirOf(a *try) string { return r.there(".gw_ada_" + string(a.token)) }

// externalCases replaces the cases that are about something else at such a site.
var externalCases = map[string]func(externalRig){
	// The set-up runs in each job, so it cannot hold a site back or mark it down.
	"environment":         externalEnvironment,
	"failing setup":       externalFailingSetup,
	"cancel before start": func(r externalRig) { r.stalled().tell(job.Cancel).wantCancelled(); r.wantNeverRun() },
	"revoke before start": func(r externalRig) { r.stalled().tell(job.Revoke).wantVacated(); r.wantNeverRun() },
	// The protocols have no submit options, no reason for a wait, and their own scripts.
	"cancel while queued": func(r externalRig) { r.queued().tell(job.Cancel).wantCancelled(); r.wantNeverRun() },
	"revoke while queued": func(r externalRig) {
		a := r.queued()
		r.restart(a)
		a.tell(job.Revoke).wantVacated()
		r.wantNeverRun()
	},
	"description": externalDescription,
	// The job's end shows at the host, not in the agent's directory.
	"vacate too late": func(r externalRig) {
		a := r.gated()
		r.stop()
		r.openGate()
		testbed.Eventually(r, "the job has ended", func() bool { return len(find(r.dirOf(a), "em.exit")) > 0 })
		r.restart(a)
		a.tell(job.Vacate).wantDoneOnce()
	},
}

func conformsExternally(t *testing.T) {
	t.Parallel()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if r, own := newExternalRig(t), externalCases[c.name]; own != nil {
				own(r)
			} else {
				c.run(r.rig)
			}
		})
	}
}

// stalled returns a job that is held in its set-up, until the gate opens.
func (r externalRig) stalled() *try {
	r.site.Setup = "GW_JOB_HOME=" + quote(r.home) + "; GW_JOB_ID=0; " + ready + gate
	return r.start(sh(note)).awaitReady()
}

func (r externalRig) queued() *try {
	r.must(os.WriteFile(r.there("closed"), nil, 0o600))
	a := r.start(sh(note))
	r.equal("phase", a.reach(job.PhaseQueued).Phase, job.PhaseQueued)
	return a
}

// wantNeverRun lets the first job go on, and checks once it has left the host.
func (r externalRig) wantNeverRun() {
	r.Helper()
	r.openGate()
	r.must(os.RemoveAll(r.there("closed")))
	testbed.Eventually(r, "the job has ended", func() bool { return len(find(r.dirOf(r.tries[0]), "em.exit")) > 0 })
	r.wantRuns(0)
}

func externalEnvironment(r externalRig) {
	r.site.Setup, r.site.ToolEnv = "export SETUP=$HOME", []string{"TOOL=tool"}
	a := r.prepare(sh(`echo "$SETUP|$INHERITED|$TOOL|$` + daemonVariable + `|$GW_HOSTNAME|$GW_CPU_MODEL"`))
	a.work.Inherit = []string{"INHERITED=submitter"}
	a.start().wantOutput(r.there("") + "||||there|\n")
}

func externalFailingSetup(r externalRig) {
	r.site.Setup = "echo no such module >&2; false\ntrue"
	r.start(sh(note)).wantFault(job.BlameSite, "the site's setup failed", "no such module")
	r.wantRuns(0)
}

func externalDescription(r externalRig) {
	r.site.Overrides = []mad.Override{{Name: "SITE", Value: host.Text("home")}}
	r.open()
	h := r.awaitHost()
	r.equal("attributes", h.Attributes, host.Attributes{host.Hostname: host.Text("there"), "SITE": host.Text("home"), host.NodeCount: host.Number(8)})
	r.equal("cores", h.Queues[0].Attributes[host.QueueNodeCount], host.Number(8))

	t := sh("true")
	t.Cores = 2
	a := r.prepare(t)
	script, err := r.set.Script(r.Context(), r.site.Site, a.token, &a.work)
	r.must(err)
	r.equal("the description asks for the cores", strings.Contains(script, "(count=2)"), true)
}

// spoil puts a script in front of a MAD. It gets each request in $line before the MAD does,
// and may drop it with continue. With once, a command runs at one request only, in all of
// the MAD's lives. die kills both.
func (r externalRig) spoil(m *mad.MAD, script string) {
	dir := r.TempDir()
	r.must(os.WriteFile(filepath.Join(dir, "mad"), []byte(`#!/bin/sh
once() { mkdir `+quote(filepath.Join(dir, "done"))+` 2>/dev/null; }
die() { kill -KILL $$; exit; }
GW_JOB_HOME=`+quote(r.home)+`
echo $$ >`+quote(filepath.Join(r.hosts, filepath.Base(m.Program)+".pid"))+`
exec 3>&1
while read -r line; do
`+script+`
printf '%s\n' "$line"
done | `+quote(m.Program)+` "$1"
`), 0o700))
	m.Program = filepath.Join(dir, "mad")
}

func (r externalRig) kill(name string) {
	text, err := os.ReadFile(filepath.Join(r.hosts, name+".pid"))
	r.must(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	r.must(err)
	r.must(syscall.Kill(pid, syscall.SIGKILL))
}

func (r externalRig) wantDoneOnce(a *try) {
	r.Helper()
	r.openGate()
	a.wantDoneOnce()
}

func TestExternalMADs(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]func(externalRig){
		"both are killed while the job runs": func(r externalRig) {
			r.spoil(&r.site.External.Execution, "")
			r.spoil(&r.site.External.Transfer, "")
			a := r.gated()
			r.kill("em.sh")
			r.kill("tm.sh")
			r.wantDoneOnce(a)
		},
		"killed while the inputs go out": func(r externalRig) {
			r.spoil(&r.site.External.Transfer, `case $line in CP*parcel*) once && die; esac`)
			r.wantDoneOnce(r.gated())
		},
		"killed while the outputs come back": func(r externalRig) {
			r.spoil(&r.site.External.Transfer, `case $line in CP*outputs*) once && echo half >"${line##*file://}" && die; esac`)
			r.wantDoneOnce(r.gated())
		},
		"a copy that is cut short and called whole": func(r externalRig) {
			r.spoil(&r.site.External.Transfer, `case $line in CP*outputs*) set -- $line
				once && echo half >"${line##*file://}" && echo "CP $2 $3 SUCCESS -" >&3 && continue; esac`)
			r.wantDoneOnce(r.gated())
		},
		"a copy that is a link to a file here": func(r externalRig) {
			r.spoil(&r.site.External.Transfer, `case $line in CP*/stdout\ *) set -- $line; ln -s "$GW_JOB_HOME/mine" "${line##*file://}"
				echo "CP $2 $3 SUCCESS -" >&3; continue; esac`)
			r.write(files{"mine": "mine\n"})
			r.start(sh("echo four")).wantFault(job.BlameLost, "cannot fetch the outputs", "is not a file")
		},
		"taken back or run, never both": func(r externalRig) {
			for range 12 {
				a := r.start(sh(ready))
				a.reach(job.PhaseQueued)
				a.tell(job.Revoke).end()
			}
			for id, a := range r.tries {
				testbed.Eventually(r, "the job has ended", func() bool { return len(find(r.dirOf(a), "em.exit")) > 0 })
				_, err := os.Stat(r.path("ready" + strconv.Itoa(id)))
				r.equal("whether "+string(a.token)+" ran", err == nil, !a.end().Cancelled)
			}
		},
		"a copy that hangs": func(r externalRig) {
			r.site.External.Timeout = 5 * time.Second
			r.spoil(&r.site.External.Transfer, `case $line in CP*outputs*) once && sleep 600; esac`)
			r.wantDoneOnce(r.gated())
		},
		"a poll that is never answered": func(r externalRig) {
			r.site.External.Timeout = 5 * time.Second
			r.spoil(&r.site.External.Execution, `case $line in POLL*) once && continue; esac`)
			r.wantDoneOnce(r.gated())
		},
		"killed before it submits": func(r externalRig) {
			r.spoil(&r.site.External.Execution, `case $line in SUBMIT*) once && die; esac`)
			r.start(sh(note)).wantFault(job.BlameBusy, "the answer to a submit was lost", "killed")
			r.wantDoneOnce(r.gated())
		},
		"killed after it has submitted": func(r externalRig) {
			m := &r.site.External.Execution
			r.spoil(m, `case $line in SUBMIT*) echo "$line" | `+quote(m.Program)+` "$1" >/dev/null
				until [ -e "$GW_JOB_HOME/runs" ]; do sleep 0.1; done; die; esac`)
			r.wantDoneOnce(r.gated())
		},
		"killed when the job is in line": func(r externalRig) {
			m := &r.site.External.Execution
			r.spoil(m, `case $line in SUBMIT*) echo "$line" | `+quote(m.Program)+` "$1" >/dev/null; die; esac`)
			r.must(os.WriteFile(r.there("closed"), nil, 0o600))
			r.start(sh(note)).wantFault(job.BlameBusy, "the answer to a submit was lost", "killed")
			r.wantNeverRun()
		},
		"refusal": func(r externalRig) {
			r.spoil(&r.site.External.Execution, `case $line in SUBMIT*) set -- $line; echo "SUBMIT $2 FAILURE no proxy" >&3; continue; esac`)
			r.start(sh(note)).wantFault(job.BlameSite, "submit failed", "no proxy")
		},
		"polls and cancels fail": func(r externalRig) {
			r.spoil(&r.site.External.Execution, `case $line in POLL*|RECOVER*|CANCEL*) set -- $line; echo "$1 $2 FAILURE no route" >&3; continue; esac`)
			r.must(os.WriteFile(r.there("closed"), nil, 0o600))
			a, b := r.start(sh(note)), r.start(sh(family))
			testbed.Eventually(r, "the job says why it waits", func() bool { return strings.Contains(a.latest().Note, "no route") })
			a.tell(job.Revoke).wantVacated()
			r.wantNeverRun()
			r.awaitFile("pids")
			b.tell(job.Cancel).wantCancelled()
			r.awaitNoFamily()
		},
		"a cancel while no file gets through": func(r externalRig) {
			r.spoil(&r.site.External.Transfer, `case $line in CP*) set -- $line
				[ -e "$GW_JOB_HOME/gate" ] && echo "CP $2 $3 FAILURE no route" >&3 && continue; esac`)
			a := r.start(sh(family))
			r.awaitFile("pids")
			r.openGate()
			a.tell(job.Cancel).wantCancelled()
			r.awaitNoFamily()
		},
		"the host's files are purged": func(r externalRig) {
			r.spoil(&r.site.External.Execution, `case $line in POLL*|RECOVER*) set -- $line
				[ -e "$GW_JOB_HOME/gate" ] && echo "$1 $2 SUCCESS DONE" >&3 && continue; esac`)
			a := r.start(sh(family))
			r.awaitFile("pids")
			r.must(os.Rename(r.there(""), r.there("../purged")))
			r.must(os.Mkdir(r.there(""), 0o700))
			r.awaitNoFamily()
			r.openGate()
			a.wantFault(job.BlameLost, "cannot fetch the outputs", "No such file")
			r.must(os.Remove(r.path("gate")))
			r.start(sh("true")).wantFault(job.BlameSite, "the batch job ended without starting the program", "the gw program is gone")
			r.start(sh("true")).wantSuccess()
		},
		"the job's files are purged, and the MAD knows it no more": func(r externalRig) {
			a := r.queued()
			r.must(os.Rename(r.dirOf(a), r.there("purged")))
			defer os.Remove(r.there("closed")) //nolint:errcheck // it lets the MAD's child end
			a.wantFault(job.BlameLost, "cannot fetch the outputs", "No such file")
		},
		"the MAD forgets a job that has not started": func(r externalRig) {
			r.site.PollInterval = 50 * time.Millisecond
			r.spoil(&r.site.External.Execution, `case $line in POLL*|RECOVER*) set -- $line; echo "$1 $2 FAILURE unknown job" >&3; continue; esac`)
			r.queued().wantFault(job.BlameBusy, "the batch system does not answer", "unknown job")
			r.wantNeverRun()
		},
		"no checkpoint comes from a job that lives": func(r externalRig) {
			r.site.PollInterval = 50 * time.Millisecond
			r.spoil(&r.site.External.Execution, `case $line in POLL*|RECOVER*) set -- $line; echo "$1 $2 FAILURE no route" >&3; continue; esac`)
			r.spoil(&r.site.External.Transfer, `case $line in CP*/checkpoints/*) set -- $line; `+note+`
				echo "CP $2 $3 FAILURE replaced" >&3; continue; esac`)
			t := sh("echo 1 >state; " + gate)
			t.RestartFiles, t.CheckpointInterval = []string{"state"}, new(job.Seconds(1))
			a := r.start(t)
			testbed.Eventually(r, "many copies have failed", func() bool {
				runs, _ := os.ReadFile(r.path("runs"))
				return strings.Count(string(runs), "\n") > 20
			})
			r.openGate()
			a.wantSuccess()
		},
		"the host is out of reach, and comes back": func(r externalRig) {
			const down = `set -- $line; [ -e "$GW_JOB_HOME/down" ] && `
			r.spoil(&r.site.External.Execution, down+`echo "$1 $2 FAILURE no route" >&3 && continue`)
			r.spoil(&r.site.External.Transfer, down+`echo "$1 $2 $3 FAILURE no route" >&3 && continue`)
			a := r.gated()
			r.write(files{"down": ""})
			r.equal("step", r.awaitOutage().Step, host.StepConnect)
			r.must(os.Remove(r.path("down")))
			testbed.Eventually(r, "the site is up again", func() bool {
				return r.heard(func(e mad.Event) bool { return e.Report == nil }).Host != nil
			})
			r.wantDoneOnce(a)
		},
		"a cancel while other submits hang": func(r externalRig) {
			r.spoil(&r.site.External.Execution, `case $line in SUBMIT*) `+gate+` esac`)
			r.spoil(&r.site.External.Transfer, `case $line in CP*parcel*) n=$((n+1));; END*) [ "$n" = 3 ] && echo >"$GW_JOB_HOME/sent"; esac`)
			a, b := r.start(sh("true")), r.start(sh("true"))
			testbed.Eventually(r, "both are being submitted", func() bool { return len(find(r.atSite(""), "job.rsl.0")) == 2 })
			c := r.start(sh(note))
			r.awaitFile("sent")
			r.reconnect() // which gives the END time to be answered
			c.tell(job.Cancel).wantCancelled()
			r.openGate()
			a.wantSuccess()
			b.wantSuccess()
			r.wantRuns(0)
		},
		"the runner is killed": func(r externalRig) {
			r.start(sh("kill -KILL $PPID")).wantFault(job.BlameLost, "lost", "no record")
		},
		"the program goes once": func(r externalRig) {
			r.spoil(&r.site.External.Transfer, `case $line in CP*/gw) `+note+` esac`)
			a, b := r.start(sh("true")), r.start(sh("true"))
			r.restart(a.wantSuccess().tell(job.Forget).another(), b.wantSuccess().tell(job.Forget).another())
			r.tries[2].wantSuccess()
			r.wantRuns(1)
		},
		"another kind of machine": func(r externalRig) {
			r.site.External.Builds = r.TempDir()
			r.site.Overrides = []mad.Override{{Name: host.Arch, Value: host.Text("riscv64")}, {Name: host.OSName, Value: host.Text("CentOS")}}
			r.open()
			r.equal("the outage names the build", strings.Contains(r.awaitOutage().Message, "gw-linux-riscv64"), true)
			r.must(os.WriteFile(filepath.Join(r.site.External.Builds, "gw-linux-riscv64"), []byte("echo I am riscv64 >&2"), 0o600))
			r.reconnect()
			r.start(sh("true")).wantFault(job.BlameSite, "the batch job ended without starting the program", "I am riscv64")
		},
		"a hostile attribute": func(r externalRig) {
			r.site.Overrides = []mad.Override{{Name: "SE_HOSTNAME", Value: host.Text("x /etc\nRMDIR")}}
			r.open()
			r.equal("the outage names it", strings.Contains(r.awaitOutage().Message, "SE_HOSTNAME"), true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newExternalRig(t))
		})
	}
}
