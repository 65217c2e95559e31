package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gridwright/gridwright/internal/console"
	"github.com/gridwright/gridwright/mad/internal/tether"
	"github.com/gridwright/gridwright/mad/internal/tree"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A call is answered by the agent that runs the attempt's program. If that is in a batch job or
// a pilot, the login node's leaves the call in the attempt's directory, and opens a door there
// for this one line. The node so connects as a pilot does: by the network, or else by files.

// callPatience bounds the wait for a node to come to the door.
const callPatience = 45 * time.Second

var errJobEnded = errors.New("the job has ended")

// A callDir holds one call. It lies in the attempt's directory.
type callDir string

const callPrefix = "call."

func (d callDir) call() string { return filepath.Join(string(d), "call") }

// node is made by the agent that answers, which so claims the call.
func (d callDir) node() string { return filepath.Join(string(d), "node") }

// connect makes a line of the request's connection, to the agent that runs the attempt.
func (a *agent) connect(w io.Writer, r *http.Request, t *attempt) error {
	call, err := readWhole[console.Call](r)
	if err != nil {
		return err
	}
	upgrade := func() (io.ReadWriteCloser, error) { return console.Upgrade(w.(http.ResponseWriter)) }
	if t.here {
		line, err := upgrade()
		if err == nil {
			t.calls.put(call, line, t.done)
		}
		return err
	}
	if err := a.checkRunner(t); err != nil {
		return err
	}
	far, hangUp, err := a.summonRunner(r.Context(), t, call)
	if err != nil {
		return err
	}
	defer hangUp()
	near, err := upgrade()
	if err == nil {
		console.Splice(r.Context(), near, far)
	}
	return err
}

// checkRunner says why the agent that runs an attempt would never answer a call.
func (a *agent) checkRunner(t *attempt) error {
	switch {
	case t.over():
		return errJobEnded
	case t.errand != nil:
		a.mu.Lock()
		defer a.mu.Unlock()
		if t.errand.ward.outbox == nil {
			return errors.New("its pilot is out of touch")
		} else if !t.errand.ward.consoles {
			return errors.New(olderPilot)
		}
		return nil
	case a.site.current().Batch == "":
		return errors.New("it runs on another node than " + a.node + ", from which the site now answers")
	}
	o, err := load[order](t.dir.order())
	if err == nil && !o.Consoles {
		return errors.New(olderRunner)
	}
	return err
}

const olderPilot = "its pilot is of an older gw"

// summonRunner returns a line to the agent on the attempt's node, which lasts until hangUp.
func (a *agent) summonRunner(ctx context.Context, t *attempt, call console.Call) (line io.ReadWriteCloser, hangUp func(), err error) {
	dir, door, err := t.dir.leaveCall(ctx, call, a.site.current().Pilots.Listen)
	if err != nil {
		return nil, nil, fmt.Errorf("leave word for its node: %w", err)
	}
	hangUp = func() {
		_ = door.Close() // it never fails
		dir.remove()
	}
	if t.errand != nil {
		a.relay.locked(func() { t.errand.ward.send(wire.Request{Ring: t.token}) })
	}
	came := make(chan tether.Conn, 1)
	go func() {
		if conn, err := door.Accept(); err == nil {
			came <- conn
		}
	}()
	select {
	case conn := <-came:
		return conn, hangUp, nil
	case <-t.done:
		err = errJobEnded
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(callPatience):
		err = fmt.Errorf("its node has not answered for %s", callPatience)
	}
	hangUp()
	return nil, nil, err
}

func (d attemptDir) leaveCall(ctx context.Context, call console.Call, listen string) (callDir, *tether.Door, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return "", nil, err
	}
	name, err := os.MkdirTemp(string(d), callPrefix)
	if err != nil {
		return "", nil, err
	}
	dir := callDir(name)
	var door *tether.Door
	if err = save(dir.call(), call); err == nil {
		if host, _, noPort := net.SplitHostPort(listen); noPort == nil {
			listen = host // the port is the pilots' own
		}
		door, err = tether.Open(ctx, name, listen)
	}
	if err != nil {
		dir.remove()
	}
	return dir, door, err
}

func (d callDir) remove() {
	if err := tree.Remove(string(d)); err != nil {
		slog.Warn("clean up after a call", "error", err)
	}
}
