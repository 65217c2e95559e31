package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/gridwright/gridwright/client"
)

// A testTerminal has a shell with job control at its other end.
type testTerminal struct {
	*testing.T
	master *os.File
	cooked term.State
	output chan string
	unread string
}

func (t *testTerminal) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startInTerminal(test *testing.T, script string, env ...string) *testTerminal {
	t := &testTerminal{T: test, output: make(chan string, 1000)}
	master, slave, err := pty.Open()
	t.must(err)
	defer slave.Close()
	t.master = master
	t.cooked = t.state()
	shell := exec.CommandContext(t.Context(), "sh", "-mc", script)
	shell.Env, shell.SysProcAttr = append(os.Environ(), env...), &syscall.SysProcAttr{Setsid: true, Setctty: true}
	shell.Stdin, shell.Stdout, shell.Stderr = slave, slave, slave
	t.must(shell.Start())
	t.Cleanup(func() {
		_ = shell.Wait() // it is killed by now, which hangs up on what it runs
		t.must(master.Close())
	})
	go func() {
		for chunk := make([]byte, 4096); ; {
			n, err := master.Read(chunk)
			if t.output <- string(chunk[:n]); err != nil {
				return
			}
		}
	}()
	return t
}

func (t *testTerminal) state() term.State {
	state, err := term.GetState(int(t.master.Fd()))
	t.must(err)
	return *state
}

func (t *testTerminal) press(keys string) {
	_, err := t.master.WriteString(keys)
	t.must(err)
}

// expect returns what came before a text.
func (t *testTerminal) expect(text string) string {
	t.Helper()
	for timeout := time.After(time.Minute); ; {
		if before, after, found := strings.Cut(t.unread, text); found {
			t.unread = after
			return before
		}
		select {
		case more := <-t.output:
			t.unread += more
		case <-timeout:
			t.Fatalf("no %q in %q", text, t.unread)
		}
	}
}

// expectShell checks that the shell has the terminal as it was, and lets it go on.
func (t *testTerminal) expectShell(says string) {
	t.Helper()
	t.expect(leaveScreen)
	if t.expect(says); t.state() != t.cooked {
		t.Fatalf("at %q the terminal is still raw", says)
	}
	t.press("\n")
}

func TestTopInATerminal(test *testing.T) {
	test.Parallel()
	home := filepath.Join(test.TempDir(), "gw")
	t := startInTerminal(test, `
		pause() { echo "$1 $?."; read line; }
		gw submit --name "$(printf 'a\033[5mb')" --requirements 'CPU_MHZ < 0' -- true
		gw top --every 1; pause stopped
		fg; pause quit
		NO_COLOR=1 gw top; pause interrupted
		gw top; pause signalled
		gw top </dev/null; pause signalled
		TERM=dumb gw top; pause dumb`,
		"GW_HOME="+home, "TERM=xterm", "NO_COLOR=")
	daemon, err := client.New(client.Options{Home: home, Start: "gw"})
	t.must(err)
	defer func() { t.must(daemon.Stop(t.Context())) }()

	t.expect(enterScreen)
	t.expect(palette(true).paint(styleBold, "gw top"))
	t.expect(`a\x1b[5mb`)
	t.press("k\r")
	t.expect("Job 0 is pending: no host matches")
	t.press("\x1b")
	t.expect("STUCK")

	t.must(pty.Setsize(t.master, &pty.Winsize{Rows: 5, Cols: 20}))
	t.expect(clearScreen)
	t.must(pty.Setsize(t.master, &pty.Winsize{Rows: 24, Cols: 150}))
	t.expect(strings.Repeat(" ", 90))

	t.must(daemon.Stop(t.Context()))
	t.expect("trying again")
	_, err = daemon.Submit(t.Context(), client.Request{Home: home, Hold: true, Template: client.Template{Name: "later", Command: []string{"true"}}})
	t.must(err)
	t.expect("later")

	t.press("\x1a")
	t.expectShell("stopped")
	t.expect(enterScreen)
	t.expect("STUCK")
	t.press("q")
	t.expectShell("quit 0.")

	if frame := t.expect("STUCK"); strings.Contains(frame, "\x1b[0m") {
		t.Errorf("NO_COLOR gives %q", frame)
	}
	t.press("\x03")
	t.expectShell("interrupted 0.")

	for _, c := range []struct {
		signal syscall.Signal
		says   string
	}{{syscall.SIGTERM, "signalled 143."}, {syscall.SIGHUP, "signalled 129."}} {
		t.expect(enterScreen)
		group, err := unix.IoctlGetInt(int(t.master.Fd()), unix.TIOCGPGRP)
		if t.must(err); group <= 1 {
			t.Fatalf("the foreground is group %d", group)
		}
		t.must(syscall.Kill(-group, c.signal))
		t.expectShell(c.says)
	}

	if frame := t.expect("dumb 0."); strings.Contains(frame, "\x1b") || !strings.Contains(frame, "STUCK") {
		t.Errorf("a dumb terminal gets %q", frame)
	}
}
