// Package simnode plays compute nodes, so that one machine can hold a thousand pilots.
// A node reaches a real relay as a pilot does, and says what one would say. It starts no
// process and keeps no journal: a task only holds its cores for a while, and succeeds.
//
// It is for benchmarks, and is no part of gw.
package simnode

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/tether"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// memoryPerCore is what a node claims to have.
const memoryPerCore job.Megabytes = 4096

// A Node holds a pilot of the kind that users start by hand, with no end to its time.
type Node struct {
	// Site is the directory of the site's agent.
	Site string
	// Number sets it apart from the site's other nodes.
	Number int
	Cores  int
	// TaskLength is how long each task runs, whatever its command.
	TaskLength time.Duration
}

// Enrol makes the pilot's directory, by which a relay learns that it is wanted.
func (n Node) Enrol() error { return os.MkdirAll(n.dir(), 0o700) }

func (n Node) dir() string { return filepath.Join(n.Site, wire.PilotsDir, string(n.status().ID)) }

// Run takes tasks, after [Node.Enrol], until the pilot is discharged or ctx ends. A lost
// connection is an error, since a real pilot's return would hide it from a benchmark.
func (n Node) Run(ctx context.Context) error {
	self := n.status()
	conn, err := tether.Dial(ctx, n.dir())
	if err != nil {
		return fmt.Errorf("connect pilot %s: %w", self.ID, err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	outbox := wire.NewOutbox(conn)
	defer func() { <-outbox.Close() }()

	wire.Send(outbox, wire.Muster{Version: wire.Version, Pilot: self})
	defer wire.Beat(outbox)()
	tasks := newTasks(outbox, n.Cores, n.TaskLength)
	for requests := codec.NewReader(conn); ; {
		switch r, err := codec.Next[wire.Request](requests); {
		case err != nil:
			return fmt.Errorf("pilot %s has lost its relay: %w", self.ID, err)
		case r.Discharge != nil:
			return os.RemoveAll(n.dir()) // which a relay takes for a farewell
		default:
			tasks.obey(r)
		}
	}
}

func (n Node) status() pilot.Status {
	return pilot.Status{
		ID:         job.PilotID(fmt.Sprint("hsim", n.Number)),
		State:      pilot.Running,
		Node:       fmt.Sprint("sim", n.Number),
		Granted:    job.Resources{Cores: n.Cores, Memory: memoryPerCore * job.Megabytes(n.Cores)},
		Attributes: host.Attributes{host.CPUModel: host.Text("simulated")},
	}
}
