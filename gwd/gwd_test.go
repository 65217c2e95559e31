package gwd_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad/agent"
)

// The daemon installs the running program as its agent, and that is this one.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "agent" {
		if err := agent.Main(os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	_ = os.Setenv("HOME", "/nonexistent") // keeps the tester's login profile out
	os.Exit(testbed.Main(m))
}

// A rig is a daemon in this process, and a client of it.
type rig struct {
	*client.Client
	t    *testing.T
	home home.Dir
	dir  string
	stop func()
}

const fourSlots = "sites: [{name: here, slots: 4}]"

func newRig(t *testing.T, config string) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, home: home.Dir(t.TempDir()), dir: t.TempDir()}
	r.configure(config)
	var err error
	r.Client, err = client.New(client.Options{Home: string(r.home)})
	r.check(err)
	t.Cleanup(func() {
		r.stop()
		testbed.Eventually(t, "the agents have left", func() bool {
			sockets, _ := filepath.Glob(filepath.Join(string(r.home), "work/*/*/nodes/*/agent.sock"))
			moved, _ := filepath.Glob(filepath.Join(string(r.home), "work/other/*/*/nodes/*/agent.sock"))
			return len(sockets)+len(moved) == 0
		})
	})
	r.start()
	return r
}

func (r *rig) configure(text string) { r.check(os.WriteFile(r.home.Config(), []byte(text), 0o600)) }

// launch starts the daemon, and does not wait for it.
func (r *rig) launch() {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- gwd.Run(ctx, gwd.Options{Home: r.home}) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			r.t.Errorf("the daemon ended with: %v", err)
		}
	})
}

func (r *rig) start() {
	r.launch()
	testbed.Eventually(r.t, "the daemon answers", func() bool {
		_, err := r.Hosts(context.Background())
		return err == nil
	})
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// script returns a request that runs a shell script in the rig's directory.
func (r *rig) script(text string) client.Request {
	return client.Request{Home: r.dir, Template: client.Template{Command: []string{"sh", "-c", text}, Workdir: r.dir}}
}

func (r *rig) array(n int, text string) client.Request {
	request := r.script(text)
	request.Array = &client.Array{Count: n, Step: 1}
	return request
}

func held(request client.Request) client.Request {
	request.Hold = true
	return request
}

// untilOpen is a script that waits for [rig.open].
const untilOpen = "until [ -e gate ]; do sleep 0.02; done"

func (r *rig) open() { r.check(os.WriteFile(filepath.Join(r.dir, "gate"), nil, 0o600)) }

func (r *rig) submit(request client.Request) client.Receipt {
	r.t.Helper()
	receipt, err := r.Submit(r.t.Context(), request)
	r.check(err)
	return receipt
}

func (r *rig) wait(receipt client.Receipt) client.Tally {
	r.t.Helper()
	progress, err := r.Wait(r.t.Context(), client.Wait{Selection: receipt.Selection()}, nil)
	r.check(err)
	return progress.Tally
}

func (r *rig) control(action client.Action, s client.Selection) client.Effect {
	r.t.Helper()
	effect, err := r.Control(r.t.Context(), client.Control{Action: action, Selection: s})
	r.check(err)
	return effect
}

func (r *rig) awaitState(id client.JobID, state client.State) {
	r.t.Helper()
	testbed.Eventually(r.t, fmt.Sprintf("job %d is %s", id, state), func() bool {
		j, err := r.Job(r.t.Context(), id)
		return err == nil && j.State == state
	})
}

func (r *rig) stdout(id client.JobID) string {
	r.t.Helper()
	var out strings.Builder
	r.check(r.Log(r.t.Context(), id, client.Stdout, false, &out))
	return out.String()
}

func jobs(ids ...client.JobID) client.Selection { return client.Selection{Jobs: ids} }

func collect[T, K any](r *rig, items iter.Seq2[T, error], key func(T) K) (keys []K) {
	r.t.Helper()
	for item, err := range items {
		r.check(err)
		keys = append(keys, key(item))
	}
	return keys
}
