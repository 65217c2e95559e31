package gwd

// The simulation runs the real daemon, engine and store in a made-up world: one
// thread of control, a clock of its own, and faults drawn from a seed.
//
//	sim_world_test.go    time, chance, and the daemon's life and death
//	sim_drivers_test.go  a model of package mad, which dies with the daemon
//	sim_sites_test.go    a model of the agents, which do not
//	sim_pilots_test.go   a model of their pilots
//	sim_users_test.go    clients, who call the real handlers
//	sim_ledger_test.go   what really happened
//	sim_rules_test.go    what the daemon may do, given that
//	sim_accounts_test.go what the accounts have to add up to
//	sim_audit_test.go    how it all has to end

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/gwd/internal/store"
)

const usualSeeds = 2000

var (
	simSeeds = flag.Uint64("sim.seeds", usualSeeds, "the number of seeds to simulate")
	simSeed  = flag.Int64("sim.seed", -1, "simulate only this seed, and print all of its trace")
)

// A tally counts how often each kind of fault and each path was met.
type tally map[string]int

func TestSimulation(t *testing.T) {
	if *simSeed >= 0 {
		w := simulate(uint64(*simSeed), tally{}, true)
		t.Log("\n" + strings.Join(w.trace, "\n"))
		if w.broken != "" {
			t.Fatal(w.broken)
		}
		return
	}
	t.Parallel()
	met := tally{}
	for seed := range *simSeeds {
		if w := simulate(seed, met, false); w.broken != "" {
			trace := simulate(seed, tally{}, true).trace
			t.Fatalf("seed %d: %s\nreplay it with: go test ./gwd -run='^TestSimulation$' -v -sim.seed=%[1]d\nits trace ends:\n%[3]s",
				seed, w.broken, strings.Join(trace[max(0, len(trace)-60):], "\n"))
		}
	}
	for _, what := range musts() {
		if t.Logf("%7d %s", met[what], what); met[what] == 0 && *simSeeds >= usualSeeds {
			t.Errorf("no seed met with this, so nothing was shown about it: %s", what)
		}
	}
}

// musts lists what the seeds have to meet with between them.
func musts() []string {
	list := []string{
		"crash between turns", "crash among orders", "crash in recovery", "failed write", "redo at open",
		"clock forward", "clock back",
		"report lost", "report late", "report doubled", "report of a forgotten attempt",
		"answer lost", "request doubled", "submit repeated",
		"site vanishes", "site back in time", "site back too late", "agent killed", "power lost", "site forgets a stray",
		"resumed stage_in", "resumed queued", "resumed running", "resumed stage_out", "resumed publish",
		"row", "after done", "after success", "after each", "blocked for good",
		"ahead", "ahead, and taken back", "ahead, and dropped by its agent", "revoked too late",
		"spare", "stranded", "checkpoint", "stays", "published", "run again", "turned away",
		"kill", "hold", "release", "retry", "migrate", "stop", "resume", "drain", "purge", "parent kept from a purge",
		"ended by exit", "ended by kill", "ended by error", "ended by lost", "ended by user", "ended by stop",
		"ended by suspension", "ended by discovery", "ended by performance", "ended by self", "ended by speculation",
		"task in a pilot", "ahead in a pilot", "turned down by a pilot", "traced to no pilot", "ended by pilot",
		"order about a pilot dropped", "pilot cancelled in the queue", "pilot stopped by its user",
		"pilot ended: idle", "pilot ended: time", "pilot ended: killed", "pilot ended: failed", "pilot ended: refused", "pilot ended: busy",
	}
	for _, stage := range []store.Stage{store.Whole, store.Record, store.Part, store.Drop} {
		list = append(list, crashAt(stage, false), crashAt(stage, true))
	}
	return list
}

func TestSimulationReplays(t *testing.T) {
	t.Parallel()
	var last []string
	for seed := range uint64(25) {
		trace := simulate(seed, tally{}, true).trace
		if diff := cmp.Diff(trace, simulate(seed, tally{}, true).trace); diff != "" {
			t.Fatalf("seed %d took two courses:\n%s", seed, diff)
		}
		if slices.Equal(trace, last) {
			t.Fatalf("seed %d took the course of the one before", seed)
		}
		last = trace
	}
}
