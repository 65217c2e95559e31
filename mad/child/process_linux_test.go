package child

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/passwd"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/mad/agent"
)

func TestMain(m *testing.M) {
	roles := map[string]func() error{Command: Main, "agent": func() error { return agent.Main(os.Args[2:]) }, "daemon": playDaemon}
	if len(os.Args) < 2 || roles[os.Args[1]] == nil {
		_ = flag.Set("rapid.seed", "1") // the flag exists
		os.Exit(testbed.Main(m))
	}
	if err := roles[os.Args[1]](); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var here = mad.Site{Settings: mad.Settings{Site: "here", Slots: 2, PollInterval: time.Hour, CacheAge: time.Hour}}

func runOrder(id job.ID, command ...string) job.Order {
	t := &job.Template{Command: command}
	work := &job.Work{Template: t, Variables: job.Variables{JobID: id, ArrayID: -1}, Home: "/", Resources: t.Resources()}
	return job.Order{Verb: job.Run, Site: here.Site, Token: job.Token(fmt.Sprint("t.", id)), Submission: id, Work: work}
}

// playDaemon removes its own program, starts a job for a user, and prints each phase.
func playDaemon() error {
	account, err := passwd.NewDirectory().ByName(context.Background(), os.Args[2])
	if err := errors.Join(err, os.Remove(os.Args[0])); err != nil {
		return err
	}
	ended := make(chan error)
	s := Start(Options{Account: account, Ended: func(err error) { ended <- err }, Options: mad.Options{
		Dir: os.Args[3], Instance: "t", Log: slog.Default(),
		Emit: func(e mad.Event) {
			if e.Report != nil {
				fmt.Println(e.Report.Phase)
			}
		},
	}})
	s.Do(runOrder(0, "sleep", "600"))
	s.Configure([]mad.Site{here})
	return <-ended
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// running returns the account's process that has the word among its arguments, or nil.
func running(a *testbed.Account, word string) *process.Process {
	for _, p := range a.Processes() {
		if argv, _ := p.CmdlineSlice(); slices.Contains(argv, word) {
			return p
		}
	}
	return nil
}

func TestTheProcess(t *testing.T) {
	t.Parallel()
	ann := testbed.Accounts(t, "ann")[0]
	staff := testbed.Group(t, "staff", ann)
	self, err := os.Executable()
	must(t, err)
	program := testbed.Install(t, self)
	must(t, os.Chmod(program, 0o700))
	must(t, os.Chmod(filepath.Dir(program), 0o700))
	roots, err := os.Create(filepath.Join(t.TempDir(), "roots"))
	must(t, err)
	defer roots.Close()

	daemon := exec.CommandContext(t.Context(), program, "daemon", ann.Name, filepath.Join(testbed.OpenDir(t), "users", "ann"))
	daemon.Stderr, daemon.ExtraFiles = t.Output(), []*os.File{roots, roots, roots}
	phases, err := daemon.StdoutPipe()
	must(t, err)
	must(t, daemon.Start())
	for lines := bufio.NewScanner(phases); lines.Text() != string(job.PhaseRunning); {
		if !lines.Scan() || lines.Text() == string(job.PhaseEnded) {
			t.Fatal("the job has not started")
		}
	}

	child := running(ann, Command)
	proc := fmt.Sprint("/proc/", child.Pid)
	status, err := os.ReadFile(proc + "/status")
	must(t, err)
	for _, want := range []string{
		fmt.Sprintf("Uid:\t%d\t%[1]d\t%[1]d\t%[1]d\n", ann.UID), fmt.Sprintf("Gid:\t%d\t%[1]d\t%[1]d\t%[1]d\n", ann.GID),
		fmt.Sprintf("Groups:\t%d %d \n", ann.GID, staff.GID), "CapPrm:\t0000000000000000\n",
	} {
		if !strings.Contains(string(status), want) {
			t.Errorf("no %q in its status:\n%s", want, status)
		}
	}
	session, _, _ := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(child.Pid), 0, 0)
	equal(t, "session", int32(session), child.Pid)
	env, err := child.Environ()
	must(t, err)
	equal(t, "environment", strings.Fields(strings.Join(env, " ")),
		[]string{"HOME=" + ann.Home, "USER=" + ann.Name, "LOGNAME=" + ann.Name, "SHELL=/bin/bash", "PATH=/usr/local/bin:/usr/bin:/bin"})
	cwd, _ := child.Cwd()
	equal(t, "directory", cwd, "/")
	open, err := child.OpenFiles()
	must(t, err)
	if slices.ContainsFunc(open, func(f process.OpenFilesStat) bool { return f.Path == roots.Name() }) {
		t.Error("it has a file of the daemon's open")
	}

	must(t, child.Suspend())
	must(t, daemon.Process.Kill())
	_ = daemon.Wait()
	testbed.Eventually(t, "the child has died with the daemon", func() bool { return running(ann, Command) == nil })
	if running(ann, "serve") == nil || running(ann, "600") == nil {
		t.Error("the agent or its job has died too")
	}
}

// A heard collects what a set has told its daemon.
type heard struct {
	mu     sync.Mutex
	events []mad.Event
	ended  chan error
}

func (h *heard) options(t *testing.T) Options {
	h.ended = make(chan error, 2)
	return Options{Ended: func(err error) { h.ended <- err }, Options: mad.Options{
		Instance: "t", Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Emit: func(e mad.Event) {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.events = append(h.events, e)
		},
	}}
}

func (h *heard) all() []mad.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.events)
}

func (h *heard) wantEnd(t *testing.T, words string) {
	t.Helper()
	if err := <-h.ended; !strings.Contains(err.Error(), words) {
		t.Errorf("ended with %q, want %q in that", err, words)
	}
}

func startFor(t *testing.T, a *testbed.Account, dir string) (*Set, *heard) {
	h := new(heard)
	o := h.options(t)
	account, err := passwd.NewDirectory().ByUID(t.Context(), a.UID)
	must(t, err)
	o.Account, o.Dir = account, dir
	s := Start(o)
	t.Cleanup(s.Close)
	return s, h
}

func (h *heard) timesUp() int {
	return len(slices.DeleteFunc(h.all(), func(e mad.Event) bool { return e.Host == nil }))
}

// connected returns a set whose site is up, and its process.
func connected(t *testing.T) (*Set, *heard, *process.Process) {
	ann := testbed.Accounts(t, "ann")[0]
	s, h := startFor(t, ann, filepath.Join(testbed.OpenDir(t), "ann"))
	equal(t, "fresh at first", s.Configure([]mad.Site{here}), []string{here.Site})
	testbed.Eventually(t, "the site is up", func() bool { return h.timesUp() == 1 })
	return s, h, running(ann, Command)
}

func TestQuestions(t *testing.T) {
	t.Parallel()
	s, h, _ := connected(t)
	far := mad.Site{SSH: "far.invalid", ManualLogin: true, Settings: mad.Settings{Site: "far"}}
	equal(t, "fresh", s.Amend([]mad.Site{here, far}), []string{"far"})
	route, byLogin, err := s.Route(t.Context(), "far")
	if err != nil || !byLogin || !cmp.Equal(route, far) {
		t.Errorf("Route = %+v, %t, %v", route, byLogin, err)
	}

	const size = 3 << 20 // many windows of the link
	o := runOrder(7, "head", "-c", fmt.Sprint(size), "/dev/zero")
	s.Do(o)
	q := mad.LogQuery{Site: o.Site, Token: o.Token, Submission: o.Submission, Work: o.Work, Stream: job.Stdout}
	testbed.Eventually(t, "the job has ended", func() bool {
		if r := h.all()[len(h.all())-1].Report; r != nil {
			q.Outcome = r.Outcome
		}
		return q.Outcome != nil
	})
	var log strings.Builder
	must(t, s.ReadLog(t.Context(), q, &log))
	equal(t, "the log's size", log.Len(), size)
	must(t, s.Purge(t.Context(), []mad.Extent{{First: 7, End: 8}}))
	if err := s.ReadLog(t.Context(), q, io.Discard); err == nil || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("the log after a purge: %v", err)
	}
}

func TestASiteThatIsCalledFreshSaysSoAgain(t *testing.T) {
	t.Parallel()
	s, h, _ := connected(t)
	equal(t, "fresh while up", s.Configure([]mad.Site{here}), nil)
	s.mu.Lock()
	s.books.sites[here.Site].outage = &host.Outage{} // as if the news of its return were still on its way
	s.mu.Unlock()
	equal(t, "fresh by an amendment", s.Amend([]mad.Site{here}), nil)
	equal(t, "fresh while down", s.Configure([]mad.Site{here}), []string{here.Site})
	testbed.Eventually(t, "the site is up again", func() bool { return h.timesUp() == 2 })
}

func TestAStoppedChild(t *testing.T) {
	t.Parallel()
	s, h, child := connected(t)
	must(t, child.Suspend())
	testbed.Eventually(t, "it has stopped", func() bool {
		status, _ := child.Status()
		return slices.Contains(status, process.Stop)
	})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, _, err := s.Route(ctx, here.Site); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Route: %v", err)
	}
	large := runOrder(0, strings.Repeat("x", 1<<20))
	for range 3 * maxBacklog >> 20 {
		s.Do(large)
	}
	h.wantEnd(t, "orders are unread")
	if alive, _ := child.IsRunning(); alive {
		t.Error("it is still there")
	}
}

func TestEnds(t *testing.T) {
	t.Parallel()
	t.Run("killed", func(t *testing.T) {
		t.Parallel()
		s, h, child := connected(t)
		must(t, child.Kill())
		h.wantEnd(t, "signal: killed")
		if s.Do(runOrder(0, "true")); s.Purge(t.Context(), []mad.Extent{{End: 1}}) == nil {
			t.Error("a dead child has purged")
		}
	})
	for _, stopped := range []bool{false, true} {
		t.Run(fmt.Sprint("closed, stopped=", stopped), func(t *testing.T) {
			t.Parallel()
			s, h, child := connected(t)
			if stopped {
				must(t, child.Suspend())
			}
			s.Close()
			if alive, _ := child.IsRunning(); alive || len(h.ended) > 0 {
				t.Errorf("alive: %t, calls of Ended: %d", alive, len(h.ended))
			}
		})
	}
}

func TestADirectoryThatIsNotSafe(t *testing.T) {
	t.Parallel()
	accounts := testbed.Accounts(t, "ann", "bob")
	ann, bob := accounts[0], accounts[1]
	for script, want := range map[string]string{
		"mkdir users; ln -s ../roots users/ann":           "is a link",
		"ln -s roots users":                               "is a link",
		"mkdir -m 1777 users":                             "writable by no other",
		"mkdir users; chown " + ann.Name + " users":       "must belong to the daemon's user",
		"mkdir -p users/ann; chown " + bob.Name + " u*/*": "not to " + ann.Name,
	} {
		dir := testbed.OpenDir(t)
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", "umask 022; mkdir roots; "+script)
		cmd.Dir = dir
		must(t, cmd.Run())
		_, h := startFor(t, ann, dir+"/users/ann")
		h.wantEnd(t, want)
		owner, _, err := statDir(dir + "/roots")
		if inside, _ := os.ReadDir(dir + "/roots"); err != nil || owner != 0 || len(inside) > 0 {
			t.Errorf("after %q, root's directory is %d's and holds %v (%v)", script, owner, inside, err)
		}
	}
}
