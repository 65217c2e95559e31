package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad/simnode"
)

const (
	fullNodes     = 1000
	fullNodeTasks = 100_000
)

// A simulation is a real daemon and relay, whose pilots this process plays.
type simulation struct {
	*rig
	daemon, relay int
	nodes         errgroup.Group
	// These hold the CPU time of each trial.
	ofDaemon, ofRelay, ofNodes sample
	// peaks has the daemon's peak memory so far after each.
	peaks []float64
}

// simulate returns once so many pilots are connected, each with the cores of a local site.
func (b *bench) simulate(nodes int, taskLength time.Duration) *simulation {
	s := &simulation{rig: b.newRig(local)}
	s.daemon = s.status().PID
	s.relay = b.agentOf(s.daemon)
	dirs, err := filepath.Glob(filepath.Join(s.home, "work", "*", local.Name))
	b.must(err)
	b.expect("directories of agents", len(dirs), 1)
	for number := range nodes {
		node := simnode.Node{Site: dirs[0], Number: number, Cores: slots, TaskLength: taskLength}
		b.must(node.Enrol())
		s.nodes.Go(func() error { return node.Run(b.Context()) })
	}
	_, err = s.api.Reconnect(b.Context(), local.Name) // the relay would otherwise open its door at its next poll
	b.must(err)
	testbed.Eventually(b, "every pilot is linked by the network", func() bool { return s.linked() == nodes })
	return s
}

func (s *simulation) linked() int {
	return len(slices.DeleteFunc(s.pilots(), func(p client.Pilot) bool { return p.State != client.PilotRunning || p.Link != byNetwork.name }))
}

// tasks runs an array of n, which its requirements keep off the site's own slots.
func (s *simulation) tasks(n int) trial {
	v := variant{flags: append([]string{"--requirements", "QUEUE_PILOT = 1"}, discarded.flags...)}
	work := s.metered(s.daemon, &s.ofDaemon, s.metered(s.relay, &s.ofRelay, s.metered(os.Getpid(), &s.ofNodes, v.tasks(s.rig, n))))
	return func() time.Duration {
		took := s.inPilots(byNetwork, n, work)()
		s.peaks = append(s.peaks, s.peak(s.daemon))
		return took
	}
}

// end fails if any pilot has lost its connection.
func (s *simulation) end() {
	s.stopPilots()
	s.must(s.nodes.Wait())
}

// report adds the rows of the trials, of n tasks each. The first is given, but for its goal.
func (s *simulation) report(first row, took sample, n int) {
	const rateGoal, memoryLimit = 10_000, 500
	rate := int(float64(n) / took.median().Seconds())
	first.measured += fmt.Sprintf("; %s a second", count(rate))
	s.add(first.against(goal{fmt.Sprintf("≥ %s a second", count(rateGoal)), rate >= rateGoal}))
	s.add(memoryRow("… the daemon's peak memory", s.peaks[0], "the relay's", s.peak(s.relay), memoryLimit))
	s.add(memoryRow(fmt.Sprintf("… and by the end of %s tasks", count(n*len(s.peaks))), s.peak(s.daemon), "of the first array", s.peaks[0], memoryLimit))
	cpu := compare("… the daemon's CPU for each task", s.ofDaemon.per(n), "the relay's", s.ofRelay.per(n))
	cpu.baseline += fmt.Sprint("; the simulator's: ", s.ofNodes.per(n))
	s.add(cpu)
}

func simulatedPilots(b *bench) {
	const length = 100 * time.Millisecond
	if err := testbed.Private(); err != nil {
		b.Skip("a relay listens on every address, and there is ", err)
	}
	nodes, n := b.size(fullNodes), b.size(fullNodeTasks)
	work := fmt.Sprintf("Simulated nodes: %s tasks in %s pilots of %d cores, each taking ", count(n), count(nodes), slots)

	all, tenth := b.simulate(nodes, 0), b.simulate(nodes/10, 0)
	took, baseline := interleave(b.rounds, all.tasks(n), tenth.tasks(n))
	all.report(compare(work+"no time", took, "in "+count(nodes/10), baseline), took, n)
	all.end()
	tenth.end()

	slow := b.simulate(nodes, length)
	took = repeat(b.rounds, slow.tasks(n))
	least := sample{length * time.Duration(n) / time.Duration(nodes*slots)}
	slow.report(compare(work+span(length), took, "with no core ever idle", least), took, n)
	slow.end()
}
