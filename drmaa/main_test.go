package drmaa_test

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gridwright/gridwright/cli"
	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/drmaa"
	"github.com/gridwright/gridwright/internal/testbed"
)

// TestMain puts the test binary in PATH as gw, so that the tests run real daemons.
func TestMain(m *testing.M) {
	gw := func() { os.Exit(cli.Main(os.Args)) }
	if len(os.Args) > 1 && os.Args[1] == "agent" {
		gw() // an agent's file name is not one that testscript knows
	}
	testscript.Main(withHome{m}, map[string]func(){"gw": gw})
}

// withHome gives the tests a HOME, and stops the daemon that the examples start there.
type withHome struct{ *testing.M }

func (m withHome) Run() int {
	dir, err := os.MkdirTemp("", "drmaa")
	if err == nil {
		err = errors.Join(os.Setenv("HOME", dir), os.Setenv("GW_HOME", filepath.Join(dir, ".gw")), os.Unsetenv("GW_SERVER"))
	}
	if err != nil {
		log.Fatal(err)
	}
	code := testbed.Main(m.M)
	if err := stop(""); err != nil {
		log.Fatal(err)
	}
	_ = os.RemoveAll(dir) // an agent may still be leaving
	return code
}

// stop ends the daemon of a home, if one runs, and the jobs that are at its sites.
func stop(home string) error {
	ctx := context.Background()
	c, err := client.New(client.Options{Home: home})
	if err != nil {
		return err
	}
	for j, err := range c.Jobs(ctx, client.Filter{States: []client.State{client.Staging, client.Queued, client.Running}}) {
		if errors.Is(err, client.ErrNoDaemon) {
			return nil
		}
		one := client.Selection{Jobs: []client.JobID{j.ID}}
		if err == nil {
			_, err = c.Control(ctx, client.Control{Action: client.Kill, Selection: one})
		}
		if err == nil {
			_, err = c.Wait(ctx, client.Wait{Selection: one}, nil)
		}
		if err != nil {
			return err
		}
	}
	return c.Stop(ctx)
}

const configuration = `
sites:
  - {name: here, slots: 4}
presets:
  - name: big
    flags: --name preset --priority 3 --env A=preset --env B=preset --env C=preset
`

// A bed is a session at a daemon that is the test's own.
type bed struct {
	*drmaa.Session
	t *testing.T
	// ctx ends a call that hangs.
	ctx       context.Context
	daemon    *client.Client
	home, dir string
}

func newBed(t *testing.T) *bed {
	t.Helper()
	home, err := os.MkdirTemp(os.Getenv("HOME"), "")
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	b := &bed{t: t, ctx: ctx, home: home, dir: t.TempDir()}
	check(t, os.WriteFile(filepath.Join(home, "config.yaml"), []byte(configuration), 0o600))
	b.daemon, err = client.New(client.Options{Home: home, Start: "gw"})
	check(t, err)
	t.Cleanup(func() { check(t, stop(home)) })
	b.Session = b.open("home=" + home)
	return b
}

func (b *bed) open(contact string) *drmaa.Session {
	b.t.Helper()
	s, err := drmaa.Open(b.ctx, contact)
	check(b.t, err)
	b.t.Cleanup(func() { _ = s.Close() }) // the test may have closed it
	return s
}

// gated is a script that runs until the test writes the file "open".
const gated = `while [ ! -e open ]; do sleep 0.05; done`

func (b *bed) sh(script string, args ...string) drmaa.JobTemplate {
	return drmaa.JobTemplate{RemoteCommand: "sh", Args: append([]string{"-c", script, "sh"}, args...), WorkingDirectory: b.dir}
}

func (b *bed) held() drmaa.JobTemplate {
	t := b.sh("true")
	t.Hold = true
	return t
}

func (b *bed) run(t drmaa.JobTemplate) drmaa.JobID {
	b.t.Helper()
	id, err := b.RunJob(b.ctx, t)
	check(b.t, err)
	return id
}

func (b *bed) bulk(t drmaa.JobTemplate, n int) []drmaa.JobID {
	b.t.Helper()
	ids, err := b.RunBulkJobs(b.ctx, t, 1, n, 1)
	check(b.t, err)
	return ids
}

func (b *bed) wait(id drmaa.JobID) drmaa.JobInfo {
	b.t.Helper()
	info, err := b.Wait(b.ctx, id)
	check(b.t, err)
	return info
}

func (b *bed) succeed(t drmaa.JobTemplate) drmaa.JobID {
	b.t.Helper()
	info := b.wait(b.run(t))
	if !info.Succeeded() {
		b.t.Fatalf("the job ended as %+v", info)
	}
	return info.ID
}

func (b *bed) state(id drmaa.JobID) drmaa.State {
	b.t.Helper()
	state, err := b.JobPs(b.ctx, id)
	check(b.t, err)
	return state
}

func (b *bed) wantState(id drmaa.JobID, want drmaa.State) {
	b.t.Helper()
	if got := b.state(id); got != want {
		b.t.Errorf("job %d is %v, want %v", id, got, want)
	}
}

func (b *bed) awaitState(id drmaa.JobID, want drmaa.State) {
	b.t.Helper()
	testbed.Eventually(b.t, "the job is "+want.String(), func() bool { return b.state(id) == want })
}

// behindItsBack applies an action as gw would, without the session.
func (b *bed) behindItsBack(a client.Action, ids ...drmaa.JobID) {
	b.t.Helper()
	effect, err := b.daemon.Control(b.ctx, client.Control{Action: a, Selection: client.Selection{Jobs: ids}})
	if err != nil || effect.Changed != len(ids) {
		b.t.Fatalf("%s: %+v, %v", a, effect, err)
	}
}

func (b *bed) write(name, text string) {
	b.t.Helper()
	check(b.t, os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o700))
}

func (b *bed) wantFile(name, want string) {
	b.t.Helper()
	if got, err := os.ReadFile(filepath.Join(b.dir, name)); err != nil || string(got) != want {
		b.t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

// noWait returns a context whose deadline has passed.
func noWait(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	t.Cleanup(cancel)
	return ctx
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, want drmaa.Code) {
	t.Helper()
	if e, ok := errors.AsType[*drmaa.Error](err); !ok || e.Code != want || !errors.Is(err, want) {
		t.Errorf("got the error %v, want: %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }
