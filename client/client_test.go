package client_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gridwright/gridwright/client"
)

func TestAnErrorIsOnlyItsOwnCode(t *testing.T) {
	err := fmt.Errorf("wrapped: %w", &client.Error{Code: client.UnknownJob})
	if !errors.Is(err, client.UnknownJob) || errors.Is(err, client.UnknownArray) || errors.Is(err, client.ErrNoDaemon) {
		t.Error("the error does not match its code, or matches another")
	}
}

func TestNoDaemon(t *testing.T) {
	if _, err := newClient(t, "").Status(t.Context()); !errors.Is(err, client.ErrNoDaemon) {
		t.Errorf("with no Start: %v", err)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := newClient(t, "gw").Status(t.Context()); !errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), "put gw in PATH") {
		t.Errorf("with no gw in PATH: %v", err)
	}
}

func TestStartMayBeARelativePath(t *testing.T) {
	gw, err := exec.LookPath("gw")
	check(t, err)
	t.Chdir(t.TempDir())
	check(t, os.Symlink(gw, "link"))
	_, err = newClient(t, "./link").Status(t.Context())
	check(t, err)
}

func TestAContextEndsWhileTheDaemonStarts(t *testing.T) {
	dir := t.TempDir()
	gate, slow, starts := dir+"/gate", dir+"/slow", dir+"/starts"
	check(t, syscall.Mkfifo(gate, 0o600))
	check(t, os.WriteFile(slow, fmt.Appendf(nil, "#!/bin/sh\necho >>'%s'\ncat '%s'\nexec gw daemon\n", starts, gate), 0o700))
	c := newClient(t, slow)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := c.Status(ctx)
		result <- err
	}()
	held, err := os.OpenFile(gate, os.O_WRONLY, 0) // returns once the script is at the gate
	check(t, err)
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	check(t, os.Remove(gate))
	check(t, held.Close())
	_, err = c.Status(t.Context())
	check(t, err)
	if lines, err := os.ReadFile(starts); err != nil || len(lines) != 1 {
		t.Errorf("%d daemons were started: %v", len(lines), err)
	}
}

func TestWatchRidesOutARestart(t *testing.T) {
	for name, end := range map[string]func(context.Context, *client.Client) error{
		"stop": func(ctx context.Context, c *client.Client) error { return c.Stop(ctx) },
		"crash": func(ctx context.Context, c *client.Client) error {
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			return syscall.Kill(status.PID, syscall.SIGKILL)
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			c := newClient(t, "gw")
			submit := func(session string) client.JobID {
				r, err := c.Submit(ctx, client.Request{Template: client.Template{Command: []string{"true"}}, Home: "/", Hold: true, Session: session})
				check(t, err)
				return r.FirstID
			}
			next, done := iter.Pull2(c.Watch(ctx, client.Filter{Session: "ours"}))
			defer done()
			await := func(id client.JobID, state client.State) {
				t.Helper()
				for {
					j, err, ok := next()
					if !ok || err != nil || j.Session != "ours" {
						t.Fatalf("waiting for job %d to be %s: got %+v, %v", id, state, j, err)
					}
					if j.ID == id && j.State == state {
						return
					}
				}
			}

			before := submit("ours")
			await(before, client.Held)
			check(t, end(ctx, c))
			submit("theirs")
			await(submit("ours"), client.Held)
			_, err := c.Control(ctx, client.Control{Action: client.Kill, Selection: client.Selection{Jobs: []client.JobID{before}}})
			check(t, err)
			await(before, client.Killed)

			cancel()
			for err == nil {
				var ok bool
				if _, err, ok = next(); !ok {
					t.Fatal("the watch ended with no error")
				}
			}
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want the context's error", err)
			}
		})
	}
}

func TestWatchOfAnUnknownJobFails(t *testing.T) {
	next, done := iter.Pull2(newClient(t, "gw").Watch(t.Context(), client.Filter{Selection: client.Selection{Jobs: []client.JobID{7}}}))
	defer done()
	if _, err, _ := next(); !errors.Is(err, client.UnknownJob) {
		t.Errorf("got %v", err)
	}
}

func TestStopEndsThoughAnotherProgramStartsTheNextDaemon(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := newClient(t, "gw")
	status, err := c.Status(ctx)
	check(t, err)
	var busy sync.WaitGroup
	busy.Go(func() {
		for ctx.Err() == nil {
			_, _ = c.Status(context.WithoutCancel(ctx)) // it fails while a daemon stops
		}
	})
	defer busy.Wait()
	defer cancel()
	// A client of its own, or a dial that it no longer needed might start one daemon more.
	stopper, err := client.New(client.Options{Home: status.Home})
	check(t, err)
	for stops := 0; stops < 5; {
		switch err := stopper.Stop(ctx); {
		case err == nil:
			stops++
		case errors.Is(err, context.DeadlineExceeded):
			t.Fatal(err)
		}
	}
}
