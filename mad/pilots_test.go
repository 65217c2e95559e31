package mad_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// TestPilots has what is true of pilots alone. Each case ends with the rig's checks that no
// process, no directory in pilots/ and no scratch is left, and that the relay leaves.
func TestPilots(t *testing.T) {
	t.Parallel()
	site, cluster := newSite(t), testbed.Slurm(t, "gamma", sharedQueue, "KillWait=30")
	site.Batch, site.ToolEnv = "slurm", cluster.Env
	for name, run := range map[string]func(*rig){
		"cancelled at the site": func(r *rig) {
			givesBack(r.pilot(), pilot.Killed, "was killed", func(p *flight) { cluster.Run("scancel", p.status().Handle) })
		},
		"terminated": func(r *rig) {
			givesBack(r.pilot(), pilot.Killed, "was killed", func(p *flight) { r.must(p.process().Terminate()) })
		},
		"discharged": func(r *rig) {
			givesBack(r.pilot(), pilot.Stopped, "was stopped", func(p *flight) { p.discharge(false) })
		},
		"out of time": func(r *rig) { givesBack(r.hold(16), pilot.Time, "ran out of time", func(*flight) {}) },

		"killed outright":               func(r *rig) { killedOutright(r.pilot()) },
		"held and killed outright":      func(r *rig) { killedOutright(r.hold(0)) },
		"a task's own end":              ownEnd,
		"a product that cannot go home": productKept,
		"the site's files are purged":   purged,
		"a broken node":                 brokenNode,
		"no runtime on the node":        noRuntime,
		"what the node alone has":       ownNode,
		"stopped on a full disk":        stoppedOnFullDisk,
		"requeued": func(r *rig) {
			r.site.SubmitOptions = []string{"--requeue"}
			p := r.pilot()
			cluster.Run("scontrol", "requeuehold", p.status().Handle)
			p.wantEnd(pilot.Killed, "")
			p.wantUnlisted(cluster)
		},

		"results wait for a relay":   resultsWait,
		"relay killed":               func(r *rig) { relayKilled(r, pilot.Network) },
		"relay killed, on files":     func(r *rig) { r.site.Pilots.Listen = "none"; relayKilled(r, pilot.Files) },
		"last order, on files":       func(r *rig) { r.site.Pilots.Listen = "none"; lastOrder(r) },
		"a relay's set-up fails":     relayNotSetUp,
		"launched, and never set up": launchedNotSetUp,
		"a task that never arrived":  neverArrived,
		"orders while out of touch":  ordersOutOfTouch,
		"inputs are read once":       inputsReadOnce,
		"within the grant":           withinGrant,
		"tasks that do not fit":      doNotFit,
		"leaves as a task comes":     leavesAsTaskComes,
		"leaves with no daemon":      leavesWithNoDaemon,
		"the answer to it is lost":   answerLost,
		"an agent that has no relay": olderWelcome,

		"refused": func(r *rig) {
			r.launch(job.Resources{Cores: 1, Memory: 99 << 10}).wantEnd(pilot.Refused, "Memory specification")
		},
		"hopeless": func(r *rig) {
			p := r.launch(job.Resources{Cores: 1, Walltime: 2 * 3600})
			p.wantEnd(pilot.Refused, "will never start it: Partition")
			p.wantUnlisted(cluster)
		},
		"dies at its start": func(r *rig) {
			r.site.Pilots.Scratch = "$NOT_SET"
			r.launch(job.Resources{Cores: 1}).wantEnd(pilot.Failed, "NOT_SET is not set on this node")
		},
		"discharged while queued": func(r *rig) {
			for _, gently := range []bool{false, true} {
				p := r.queuedPilot().discharge(gently)
				p.wantEnd(pilot.Stopped, "")
				p.wantUnlisted(cluster)
			}
		},
		"the site is given up": func(r *rig) {
			held, queued := r.hold(0), r.queuedPilot()
			r.set.Configure(nil)
			testbed.Eventually(r, "the relay has left", func() bool { return r.agent() == nil })
			queued.wantUnlisted(cluster)
			for _, p := range []*flight{held, queued} {
				r.equal("left of pilot "+string(p.id), find(r.atSite("pilots"), string(p.id)), []string{})
			}
			r.awaitNoPilots()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newPilotRig(t, site))
		})
	}
}

func (r *rig) queuedPilot() *flight {
	r.site.SubmitOptions = []string{"--begin=now+1hour"}
	if r.set != nil {
		r.restart()
	}
	p := r.launch(job.Resources{Cores: 1})
	testbed.Eventually(r, "the pilot says why it waits", func() bool { return strings.Contains(p.status().Note, "BeginTime") })
	r.equal("state", p.status().State, pilot.Queued)
	return p
}

func (p *flight) wantUnlisted(c *testbed.Cluster) {
	p.Helper()
	handle := p.status().Handle
	if handle == "" || slices.Contains(c.Squeue("--format=%i"), handle) {
		p.Errorf("pilot %s has left the job %q in the queue", p.id, handle)
	}
}

func (a *try) wantGivenBack(why string) *try {
	a.Helper()
	if m := a.wantLeft(false); m.Reason != job.ReasonPilot || !strings.HasPrefix(m.Why, "its pilot "+why) {
		a.Errorf("%s has moved with %+v; want it given back because its pilot %s", a.token, m, why)
	}
	return a
}

// wantUnstarted checks that a task comes back at no cost.
func (a *try) wantUnstarted() {
	a.Helper()
	a.equal("outcome of "+string(a.token), a.end(), &job.Outcome{Cancelled: true})
}

// givesBack has three tasks in a pilot when end strikes it: one that can save its state,
// one that cannot, and one that waits for room.
func givesBack(p *flight, cause pilot.Cause, why string, end func(*flight)) {
	saves := resumable(`trap 'echo saved >state; exit 0' USR1 TERM; echo so far; ` + ready + idle)
	saves.CheckpointSignal = "SIGUSR1"
	large := sh(note)
	large.Cores = p.site.Slots
	saver, plain := p.start(saves).awaitReady(), p.start(sh(family))
	p.awaitFile("pids")
	waiter := p.start(large)
	testbed.Eventually(p, "the pilot has the third task", func() bool { return len(waiter.directories()) > 0 })

	end(p)
	saver.wantGivenBack(why)
	plain.wantGivenBack(why)
	// The batch system's signal may free the room before it reaches the pilot.
	if waiter.end().Cancelled || cause != pilot.Killed {
		waiter.wantUnstarted()
		p.wantRuns(0)
	}
	p.wantEnd(cause, "")
	p.awaitNoFamily()
	p.launch(job.Resources{Cores: 1})
	saver.next().wantOutput("so far\nsaved\n")
}

func killedOutright(p *flight) {
	t := resumable(`echo saved >new; mv new state; ` + family)
	t.CheckpointInterval = new(job.Seconds(1))
	ended := p.start(sh("echo done | tee result", "result"))
	ended.reach(job.PhasePublish)
	a := p.start(t)
	a.awaitCheckpoints(1)
	p.must(p.process().Kill())
	a.wantGivenBack("was killed")
	p.wantEnd(pilot.Killed, "")
	p.awaitNoFamily()
	ended.wantOutput("done\n")
	p.launch(job.Resources{Cores: 1})
	a.next().wantOutput("saved\n")
}

func ownEnd(r *rig) {
	for a, want := range map[*try]job.Exit{
		r.start(sh("exit 3")):              {Code: 3},
		r.start(sh("kill -TERM 0")):        {Code: 143, Signal: "SIGTERM"},
		r.start(resumable("kill -9 $$")):   {Code: 137, Signal: "SIGKILL"},
		r.start(resumable("exit 143")):     {Code: 143},
		r.start(sh(`[ "$GW_PILOT" = 1 ]`)): {},
	} {
		r.equal("move", a.wantExit(want).end().Move, (*job.Move)(nil))
	}
	r.start(job.Template{Executable: "/absent", OutputFiles: transfers("out")}).wantFault(job.BlameJob, "cannot start", "/absent")
	// This file of the kernel's is shorter than it says, so it cannot be packed.
	const unreadable = "/sys/devices/system/cpu/online"
	if _, err := os.Stat(unreadable); err == nil {
		r.start(sh("ln -s "+unreadable+" out", "out")).wantFault(job.BlameSite, "cannot save the output", "")
	}
	r.start(sh("true")).wantSuccess()
}

// So small a product has travelled with the result, and lies in no directory.
func productKept(r *rig) {
	r.write(files{"taken/": ""})
	a := r.runFlow(step("s", "echo precious >$out", nil, "taken"))
	a.wantFault(job.BlameJob, "cannot write an output", "stay for a week")
	_, kept, _ := strings.Cut(a.end().Fault.Detail, "on there, in ")
	a.tell(job.Forget)
	r.start(sh("cat " + quote(kept) + "/outputs/0/*")).wantOutput("precious\n")
}

func brokenNode(r *rig) {
	disk := testbed.NewDisk(r, r.site.Pilots.Scratch)
	r.must(os.Remove(filepath.Join(r.site.Pilots.Scratch, "ballast")))
	p := r.pilot()
	disk.UseUpInodes()
	a := r.start(sh(note)).wantGivenBack("failed")
	p.wantEnd(pilot.Failed, "disk is full")
	a.tell(job.Forget)
	r.awaitNoPilots() // before the disk goes
	r.wantRuns(0)
}

// The pilot's other tasks need none.
func noRuntime(r *rig) {
	r.site.Overrides = []mad.Override{{Name: host.ContainerRuntimes, Value: host.Text("apptainer")}}
	a := r.prepare(job.Template{Command: []string{"true"}, Container: "ubuntu"})
	a.work.Inherit = []string{"PATH=/nonexistent"}
	a.start().wantGivenBack("failed: cannot start the container")
	r.start(sh("echo $GW_PILOT")).wantOutput("1\n")
}

// The path of the batch commands is the pilot's too, and not that of a login.
func ownNode(r *rig) {
	bin := r.newDir()
	r.must(os.WriteFile(filepath.Join(bin, "singularity"), []byte("#!/bin/sh\necho contained"), 0o755))
	r.site.ToolPath = bin
	a := r.prepare(job.Template{Command: []string{"true"}, Container: "ubuntu"})
	a.work.Inherit = []string{"PATH=" + bin}
	a.start().wantOutput("contained\n")
	r.start(sh(`echo "$GW_CPU_MODEL"`)).wantOutput(r.pilot().status().Attributes[host.CPUModel].Text + "\n")
}

func stoppedOnFullDisk(r *rig) {
	r.site.Workdir = r.TempDir()
	disk := testbed.NewDisk(r, r.site.Workdir)
	r = newPilotRig(r.T, r.site) // which goes before the disk
	p := r.pilot()
	disk.Leave(1 << 20)
	a := r.start(sh("head -c 2000000 /dev/zero >out", "out"))
	testbed.Eventually(r, "the outputs wait", func() bool { return strings.Contains(a.latest().Note, "disk is full") })
	p.discharge(false)
	a.wantGivenBack("was stopped")
	disk.Free()
}

func launchedNotSetUp(r *rig) {
	r.site.Setup = "false"
	r.open()
	r.equal("step", r.awaitOutage().Step, host.StepSetup)
	r.set.Do(job.Order{Verb: job.Launch, Site: r.site.Site, Pilot: &job.PilotOrder{ID: "1"}})
	r.awaitNoRelay()
}

func (r *rig) awaitNoRelay() {
	r.Helper()
	r.stop()
	testbed.Eventually(r, "the relay has left", func() bool { return r.agent() == nil })
}

// The pilot too has left by the time that a relay comes.
func resultsWait(r *rig) {
	a, p := r.gated(), r.pilot()
	p.discharge(true).await(pilot.Leaving)
	r.awaitNoRelay()
	r.openGate()
	testbed.Eventually(r, "the pilot has left", func() bool { return p.process() == nil })
	r.restart(a)
	a.wantDoneOnce()
	p.wantEnd(pilot.Stopped, "")
}

func relayKilled(r *rig, link pilot.Link) {
	a, p := r.gated(), r.pilot()
	r.equal("link", p.status().Link, link)
	r.must(r.agent().Kill())
	r.openGate()
	a.wantDoneOnce()
	r.start(sh("echo $GW_PILOT")).wantOutput("1\n")
	r.equal("link after", p.status().Link, link)
}

func lastOrder(r *rig) {
	forgetWhileRunning(r)
	r.restart()
}

func relayNotSetUp(r *rig) {
	a := r.gated()
	r.awaitNoRelay()
	r.site.Setup = "false"
	r.restart(a)
	r.equal("step", r.awaitOutage().Step, host.StepSetup)
	r.openGate()
	a.wantDoneOnce()
	r.site.Setup = ""
	r.set.Configure([]mad.Site{r.site})
}

func neverArrived(r *rig) {
	living, gone := r.prepare(sh(note)), r.prepare(sh(note))
	living.work.Pilot, gone.work.Pilot = r.pilot().id, "99"
	r.awaitNoRelay()
	r.restart(living, gone)
	living.wantUnstarted()
	gone.wantUnstarted()
	r.wantRuns(0)
}

// The pilot hears neither order, and tells its next relay of a task that nobody knows.
func ordersOutOfTouch(r *rig) {
	forgotten, cancelled, p := r.start(sh(family)), r.start(sh(ready+idle)).awaitReady(), r.pilot()
	r.awaitFile("pids")
	r.awaitNoRelay()
	r.must(p.process().SendSignal(syscall.SIGSTOP))
	r.restart(forgotten, cancelled)
	p.await(pilot.Silent)
	forgotten.tell(job.Forget)
	cancelled.tell(job.Cancel)
	r.reconnect()
	r.must(p.process().SendSignal(syscall.SIGCONT))
	cancelled.wantCancelled()
	r.equal("exit", cancelled.end().Exit, &job.Exit{Code: 143, Signal: "SIGTERM"})
	r.awaitNoFamily()
	forgotten.awaitCleanUp()
}

func inputsReadOnce(r *rig) {
	task := func(index int) *try {
		t := sh("cat shared; echo spoilt >shared")
		t.InputFiles = transfers("shared")
		a := r.prepare(t)
		a.submission, a.work.Variables.ArrayID, a.work.Variables.TaskID, a.work.Variables.TotalTasks = 0, 0, index, 3
		return a.start()
	}
	r.write(files{"shared": "as sent"})
	task(0).wantOutput("as sent")
	cached := find(r.atSite("cache"), "*")
	if len(cached) != 1 {
		r.Fatalf("the site's cache holds %q; want the input", cached)
	}
	r.must(os.WriteFile(filepath.Join(r.atSite("cache"), cached[0]), []byte("read again"), 0o600))
	task(1).wantOutput("as sent")
	r.launch(job.Resources{Cores: 1})
	task(2).wantOutput("read again")
}

// The daemon sends far more than fits. Each task notes what it takes and gives back.
func withinGrant(r *rig) {
	r.hold(0)
	for i := range 24 {
		need := []job.Resources{{Cores: 3}, {Cores: 1, Memory: 600}, {Cores: 1, GPUs: 1}, {Cores: 1, GPUs: 2}, {Cores: 2, GPUs: 1, Memory: 500}, {Cores: 1}}[i/2%6]
		says := fmt.Sprintf(` %d %d %d "[$CUDA_VISIBLE_DEVICES]" >>"$GW_JOB_HOME/log"; `, need.Cores, need.Memory, need.GPUs)
		a := r.prepare(sh("echo 1" + says + "sleep 0.1; echo -1" + says))
		a.work.Resources = need
		a.start()
	}
	for _, a := range r.tries {
		a.wantSuccess()
	}
	var cores, memory int
	holders := map[string]int{}
	for line := range strings.Lines(r.awaitFile("log")) {
		var sign, c, m, g int
		var mask string
		_, err := fmt.Sscan(line, &sign, &c, &m, &g, &mask)
		r.must(err)
		gpus := strings.FieldsFunc(mask, func(c rune) bool { return strings.ContainsRune("[,]", c) })
		r.equal("GPUs in "+line, len(gpus), g)
		for _, gpu := range gpus {
			if holders[gpu] += sign; holders[gpu] > 1 {
				r.Errorf("GPU %s is shared at %q", gpu, line)
			}
		}
		if cores, memory = cores+sign*c, memory+sign*m; cores > r.site.Slots || memory > heldMemory || len(holders) > heldGPUs {
			r.Errorf("%d cores, %d MB and the GPUs %v are in use at %q", cores, memory, holders, line)
		}
	}
}

func doNotFit(r *rig) {
	asked := job.Resources{Cores: 4, Memory: 1000, GPUs: 1, Walltime: 600}
	granted := r.launch(asked).await(pilot.Running).Granted
	granted.Walltime = asked.Walltime // less the time that it took to start
	r.equal("granted", granted, asked)
	try := func(need job.Resources) *try {
		a := r.prepare(sh(note))
		a.work.Resources = need
		return a.start()
	}
	for _, need := range []job.Resources{{Cores: 5}, {Cores: 1, Memory: 1001}, {Cores: 1, GPUs: 2}, {Cores: 1, Walltime: 590}} {
		try(need).wantUnstarted()
	}
	try(job.Resources{Cores: 4, Memory: 1000, GPUs: 1, Walltime: 300}).wantSuccess()
	r.wantRuns(1)
}

// The gaps between tasks close in on the idle timeout. Whichever comes first, a task has
// either run and is known to, or has not.
func leavesAsTaskComes(r *rig) {
	const timeout = time.Second
	r.site.Pilots.IdleTimeout = timeout
	p, runs := r.launch(job.Resources{Cores: 1}), 0
	testbed.Eventually(r, "the pilot has started", func() bool { return p.status().Link != "" || p.status().Cause != "" })
	for gap := timeout - 20*time.Millisecond; ; gap += 5 * time.Millisecond {
		a := r.prepare(sh(note))
		if a.work.Pilot = p.id; a.start().end().Cancelled {
			a.wantUnstarted()
			break
		}
		a.wantSuccess()
		runs++
		time.Sleep(gap)
	}
	p.wantEnd(pilot.Idle, "")
	r.wantRuns(runs)
}

func leavesWithNoDaemon(r *rig) {
	r.site.Pilots.IdleTimeout = 2 * time.Second
	p := r.launch(job.Resources{Cores: 1})
	r.awaitNoRelay()
	testbed.Eventually(r, "the pilot has left", func() bool { return len(find(p.dir(), "farewell")) > 0 && p.process() == nil })
	r.restart()
	p.wantEnd(pilot.Idle, "")
	r.awaitNoPilots()

	// The next daemon must not use its ID again.
	r.awaitNoRelay()
	r.restart()
	r.awaitHost()
	r.equal("serial", r.roll().Serial, 1)
	r.equal("pilots", r.roll().Pilots, []pilot.Status{})
}

// roll returns the news with which the latest connection began.
func (r *rig) roll() (news *pilot.News) {
	r.Helper()
	testbed.Eventually(r, "the site has told of its pilots", func() bool {
		news = r.heard(func(e mad.Event) bool { return e.Pilots != nil && e.Pilots.Whole }).Pilots
		return news != nil
	})
	return news
}

func purged(r *rig) {
	r.pilot().discharge(false)
	r.awaitNoPilots()
	r.must(os.RemoveAll(r.atSite("pilots")))
	r.launch(job.Resources{Cores: 1})
	r.start(sh("echo $GW_PILOT")).wantOutput("2\n")
}

func answerLost(r *rig) {
	r.wrap("sbatch", `"$real" "$@" >/dev/null; echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1`)
	r.start(sh("echo $SLURM_JOB_ID")).wantOutput(r.pilot().status().Handle + "\n")
}

// The test plays an agent of the release before pilots, which is still at work.
func olderWelcome(r *rig) {
	node, err := os.Hostname()
	r.must(err)
	r.must(os.MkdirAll(r.atSite("nodes/"+node), 0o700))
	listener, err := home.Listen(r.Context(), r.atSite("nodes/"+node+"/agent.sock"))
	r.must(err)
	defer listener.Close()
	r.open()
	conn, err := listener.Accept()
	r.must(err)
	session, err := yamux.Server(conn, wire.Mux())
	r.must(err)
	defer session.Close()
	control, err := session.Accept()
	r.must(err)
	_, err = control.Write(codec.Encode(wire.Welcome{Version: wire.Version, TakesAhead: true, Freezes: true, Containers: true, Stages: true}))
	r.must(err)
	if news := r.roll(); !strings.Contains(news.Unable, "older gw") || len(news.Pilots) > 0 {
		r.Errorf("got %+v; want no pilots, and why", news)
	}
	r.stop()
}
