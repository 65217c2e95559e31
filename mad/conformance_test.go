package mad_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad"
)

type conformanceCase struct {
	name string
	run  func(*rig)
}

// cases is what must hold at every kind of site. To add one, write a function
// that takes a rig, and list it here.
var cases = []conformanceCase{
	{"exit code and signal", exitCodeAndSignal},
	{"an exit code is no command", exitCodeIsNoCommand},
	{"core dump", coreDump},
	{"usage", usage},
	{"arguments", arguments},
	{"scripts", scripts},
	{"missing program", missingProgram},
	{"environment", environment},
	{"failing setup", failingSetup},
	{"in place", inPlace},
	{"wall time", wallTime},
	{"multiple and MPI", multipleAndMPI},
	{"description", description},

	{"streams", streams},
	{"streams to special files", streamsToSpecialFiles},
	{"pipe with no reader", pipeWithNoReader},
	{"log while running", logWhileRunning},
	{"inputs", inputs},
	{"outputs", outputs},
	{"awkward names", awkwardNames},
	{"missing files", missingFiles},
	{"nothing before publish", nothingBeforePublish},
	{"unwritable target", unwritableTarget},
	{"shared input", sharedInput},

	{"inputs by URL", inputsByURL},
	{"a shared URL", sharedURL},
	{"bad URLs", badURLs},
	{"a broken fetch", brokenFetch},

	{"outputs by URL", outputsByURL},
	{"an upload waits", uploadWaits},
	{"who uploads", whoUploads},
	{"checkpoint on a server", checkpointOnServer},

	{"cancel before start", cancelBeforeStart},
	{"cancel while queued", cancelWhileQueued},
	{"cancel while running", cancelWhileRunning},
	{"cancel a stubborn program", cancelStubborn},
	{"forget while running", forgetWhileRunning},
	{"repeated run", repeatedRun},
	{"resume running", resumeRunning},
	{"resume ended", resumeEnded},
	{"resume won", resumeWon},
	{"resume unknown to the site", resumeUnknownToSite},
	{"unknown to the daemon", unknownToDaemon},
	{"agent killed", agentKilled},
	{"dropped connection", droppedConnection},
	{"restless connection", restlessConnection},
	{"change of site", changeOfSite},

	{"revoke before start", revokeBeforeStart},
	{"revoke while queued", revokeWhileQueued},
	{"revoke too late", revokeTooLate},
	{"vacate with a signal", vacateWithSignal},
	{"vacate with no signal", vacateWithNoSignal},
	{"vacate with only streams", vacateWithOnlyStreams},
	{"vacate too late", vacateTooLate},
	{"vacate across a restart", vacateAcrossRestart},
	{"cancel overrides vacate", cancelOverridesVacate},
	{"stint", stint},
	{"self", self},
	{"starvation", starvation},

	{"suspend and resume", suspendAndResume},
	{"suspend across a restart", suspendAcrossRestart},
	{"suspend through a launcher", suspendThroughLauncher},
	{"suspend the monitor", suspendMonitor},
	{"cancel while suspended", cancelWhileSuspended},
	{"forget while suspended", forgetWhileSuspended},
	{"vacate while suspended", vacateWhileSuspended},
	{"stay while suspended", stayWhileSuspended},
	{"agent killed while suspended", agentKilledWhileSuspended},
	{"clocks while suspended", clocksWhileSuspended},
	{"stint while suspended", stintWhileSuspended},

	{"what a checkpoint holds", checkpointContents},
	{"periodic checkpoints", periodicCheckpoints},
	{"half a checkpoint", halfCheckpoint},
	{"checkpoint after a failure", checkpointAfterFailure},
	{"checkpoint URL", checkpointURL},
	{"spare and fresh", spareAndFresh},

	{"pre-wrapper", preWrapper},
	{"monitor", monitor},
	{"wrapper", wrapper},

	{"one stage", oneStage},
	{"stages apart", stagesApart},
	{"a later stage fails", laterStageFails},
	{"a later stage meets the wall time", laterStageTimesOut},
	{"stages that cannot run", stagesThatCannotRun},
	{"split", split},
	{"a directory as a product", directoryProduct},
	{"stages in place", stagesInPlace},
	{"gather", gather},
	{"stages across a restart", stagesAcrossRestart},
	{"a stage moves", stageMoves},
	{"an input changes under a stage", inputChangesUnderStage},
	{"locality", locality},
}

// directCases is what must hold as well where the agent or a pilot runs tasks itself.
var directCases = []conformanceCase{
	{"ahead in order", aheadInOrder},
	{"ahead out of touch", aheadOutOfTouch},
}

// notInPilots names the cases that make no sense there, and says why.
var notInPilots = map[string]string{
	"failing setup":              noSetUp,
	"cancel before start":        noSetUp,
	"revoke before start":        noSetUp,
	"resume unknown to the site": "a task is sent to a pilot only once; TestPilots has what comes in its place",
	"suspend through a launcher": "MPI jobs go to the batch system directly",
}

const noSetUp = "no pilot is sent before its site is set up"

// A siteKind is one way to reach and use a site.
type siteKind struct {
	name string
	// batch is the site's driver, and start starts its cluster and fits the site to that. The
	// account, if there is one, has been made by then.
	batch string
	start func(*testing.T, *mad.Site, *testbed.Account)
	// each, if set, fits the site to one case.
	each func(*testing.T, *mad.Site)
	// With child, the drivers are an ordinary account's, in a process of their own.
	ssh, child, pilot bool
	// heavy is set if it runs only with [testbed.Heavy].
	heavy bool
	// leftOut names the cases that make no sense there, and says why.
	leftOut map[string]string
	// instead has what takes the place of the cases that are about something else there.
	instead map[string]func(*rig)
}

func slurmWith(settings ...string) func(*testing.T, *mad.Site, *testbed.Account) {
	return func(t *testing.T, site *mad.Site, _ *testbed.Account) {
		site.ToolEnv = testbed.Slurm(t, "alpha", settings...).Env
	}
}

func standIn(start func(testing.TB) *testbed.StandIn) func(*testing.T, *mad.Site, *testbed.Account) {
	return func(t *testing.T, site *mad.Site, _ *testbed.Account) { site.ToolEnv = start(t).Env }
}

var siteKinds = []siteKind{
	{name: "local"},
	{name: "ssh", ssh: true},
	{name: "local in a child", child: true},

	{name: "slurm", batch: "slurm", start: slurmWith()},
	{name: "slurm over ssh", batch: "slurm", start: slurmWith(), ssh: true, heavy: true}, // the next goes the same way
	{name: "slurm over ssh in a child", batch: "slurm", start: slurmWith(), ssh: true, child: true},
	{name: "slurm pilot", batch: "slurm", start: slurmWith(sharedQueue), pilot: true},

	{name: "oar", batch: "oar", start: startOAR, child: true, heavy: true},
	{name: "oar pilot", batch: "oar", start: startOAR, child: true, heavy: true, pilot: true},

	{name: "pbs stand-in", batch: "pbs", start: standIn(testbed.PBSStandIn), heavy: true},
	{name: "pbs stand-in pilot", batch: "pbs", start: standIn(testbed.PBSStandIn), heavy: true, pilot: true},
	{name: "torque stand-in", batch: "pbs", start: standIn(testbed.TorqueStandIn), heavy: true},
	{name: "torque stand-in pilot", batch: "pbs", start: standIn(testbed.TorqueStandIn), heavy: true, pilot: true},
	{name: "lsf stand-in", batch: "lsf", start: standIn(testbed.LSFStandIn), heavy: true},
	{name: "lsf stand-in pilot", batch: "lsf", start: standIn(testbed.LSFStandIn), heavy: true, pilot: true},

	{name: "gridengine", batch: "gridengine", start: startGridEngine, heavy: true},
	{name: "gridengine over ssh in a child", batch: "gridengine", start: startGridEngine, heavy: true, ssh: true, child: true},
	{name: "gridengine pilot", batch: "gridengine", start: startGridEngine, heavy: true, pilot: true},

	{name: "htcondor", batch: "htcondor", start: htcondorWith(), child: true, heavy: true},
	{name: "htcondor pilot", batch: "htcondor", start: htcondorWith(largeSlot...), child: true, pilot: true, heavy: true, leftOut: notInLargeSlot},
	{name: "htcondor with file transfer", batch: "htcondor", start: startFerry, child: true, heavy: true, leftOut: notByFerry, instead: ferryCases},

	{name: "arc", batch: "arc", start: startARC, child: true, heavy: true, leftOut: notByFerry, instead: arcCases},
	{name: "gram", batch: "gram", start: startGRAM, each: ownDirectory, child: true, heavy: true, leftOut: notByGRAM, instead: gramCases},
	{name: "htcondor-ce", batch: "htcondor", start: startCondorCE, child: true, heavy: true, leftOut: notAtCondorCE, instead: condorCECases},
}

func TestConformance(t *testing.T) {
	for _, kind := range siteKinds {
		t.Run(kind.name, kind.conforms)
	}
	t.Run("external", conformsExternally)
}

func (kind siteKind) conforms(t *testing.T) {
	if kind.heavy && !testbed.Heavy(t) {
		return
	}
	t.Parallel()
	site := newSite(t)
	var account *testbed.Account
	if kind.child {
		account = testbed.Accounts(t, "ada")[0]
	}
	if kind.ssh {
		server := testbed.SSH(t)
		if kind.child {
			server.Admit(account)
		}
		site.SSH, site.SSHOptions = server.Destination, server.Options
	}
	if site.Batch = kind.batch; kind.start != nil {
		kind.start(t, &site, account)
	}
	cases := cases
	if kind.batch == "" || kind.pilot {
		cases = slices.Concat(cases, directCases)
	}
	if site.Endpoint != "" {
		cases = slices.Concat(cases, gridCases)
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if own := kind.instead[c.name]; own != nil {
				c.run = own
			}
			why := kind.leftOut[c.name]
			if kind.pilot {
				why = cmp.Or(notInPilots[c.name], why)
			}
			site := site
			if kind.each != nil {
				kind.each(t, &site)
			}
			switch {
			case why != "":
				t.Log("left out:", why) // a skip means that a server is missing
			case kind.pilot:
				c.run(newPilotRigFor(t, account, site))
			case kind.child:
				c.run(newRigFor(t, account, site))
			default:
				c.run(newRig(t, site))
			}
		})
	}
}
