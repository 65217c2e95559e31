package cli

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

// TestMain makes the test binary stand in for gw, so that the scripts run real
// daemons and agents.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // it exists; -rapid.seed tries another
	gw := func() { os.Exit(Main(os.Args)) }
	if len(os.Args) > 1 && (os.Args[1] == "agent" || os.Args[1] == "pilot") {
		gw() // an agent's file name is not one that testscript knows
	}
	commands := map[string]func(){"gw": gw}
	for name := range gridwayCommands {
		commands[name] = gw
	}
	testscript.Main(isolated{m}, commands)
}

// isolated runs the tests on a network of their own, since an agent listens for pilots.
type isolated struct{ *testing.M }

func (m isolated) Run() int { return testbed.Main(m.M) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                "testdata",
		RequireUniqueNames: true,
		Setup:              func(env *testscript.Env) error { return setUp(t, env) },
		Condition: func(name string) (bool, error) {
			switch name {
			case "root":
				return os.Geteuid() == 0, nil
			case "private":
				return testbed.Private() == nil, nil
			}
			return false, errors.New("no such condition")
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":      exits,
			"eventually": eventually,
			"json":       checkJSON,
			"xml":        checkXML,
			"signal":     signalDaemon,
		},
	})
}

// setUp gives a script a state directory, and leaves no job or daemon behind.
func setUp(t *testing.T, env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, ".gw")
	env.Setenv("GW_HOME", home)
	c, err := client.New(client.Options{Home: home})
	if err != nil {
		return err
	}
	env.Defer(func() {
		if err := tearDown(t, c); err != nil && !errors.Is(err, client.ErrNoDaemon) {
			t.Errorf("tear down %s: %v", home, err)
		}
	})
	return nil
}

func tearDown(t *testing.T, c *client.Client) error {
	var sel client.Selection
	for j, err := range c.Jobs(t.Context(), client.Filter{States: atSite}) {
		if err != nil {
			return err
		}
		sel.Jobs = append(sel.Jobs, j.ID)
	}
	var err error
	if !sel.Empty() {
		if _, err = c.Control(t.Context(), client.Control{Action: client.Kill, Selection: sel}); err == nil {
			_, err = c.Wait(t.Context(), client.Wait{Selection: sel}, nil)
		}
	}
	return errors.Join(err, c.Stop(t.Context()))
}

// exits CODE COMMAND... runs a command that must exit with the code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

// eventually PATTERN COMMAND... repeats a command until its output matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("no match for %s", args[0])
}

// json PATH VALUE checks that standard output is one JSON value, and has VALUE
// at the dotted PATH. The key "length" gives a list's length.
func checkJSON(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for key := range strings.SplitSeq(args[0], ".") {
		found := false
		switch node := value.(type) {
		case map[string]any:
			value, found = node[key]
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i < len(node) {
				value, found = node[i], true
			} else if key == "length" {
				value, found = len(node), true
			}
		}
		if !found {
			ts.Fatalf("no %q in %v", key, value)
		}
	}
	got, err := json.Marshal(value)
	ts.Check(err)
	if string(got) != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

// xml checks that standard output is well-formed XML, in plain ASCII.
func checkXML(ts *testscript.TestScript, _ bool, _ []string) {
	text := ts.ReadFile("stdout")
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		ts.Fatalf("the output is empty, or not ASCII")
	}
	d := xml.NewDecoder(strings.NewReader(text))
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	for {
		if _, err := d.Token(); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			ts.Fatalf("%v", err)
		}
	}
}

// signal NAME sends KILL, TERM or HUP to the script's own daemon.
func signalDaemon(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("gw", "daemon", "status", "--json"))
	var status client.Status
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &status))
	number, ok := map[string]syscall.Signal{"KILL": syscall.SIGKILL, "HUP": syscall.SIGHUP, "TERM": syscall.SIGTERM}[args[0]]
	if !ok || status.PID <= 0 {
		ts.Fatalf("cannot send %s to process %d", args[0], status.PID)
	}
	ts.Check(syscall.Kill(status.PID, number))
}
