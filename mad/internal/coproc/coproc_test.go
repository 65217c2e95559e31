package coproc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/testbed"
)

// A fake is an execution MAD whose script gets each request but INIT in $op and $id.
type fake struct {
	*MAD
	t   *testing.T
	dir string

	mu    sync.Mutex
	heard []string
}

func newFake(t *testing.T, script string) *fake {
	f := &fake{t: t, dir: t.TempDir()}
	text := `while read -r op id rest; do
		if [ $op = INIT ]; then echo "$op $id $rest" >>starts; echo 'INIT - SUCCESS -'; continue; fi
		` + script + "\ndone"
	if err := os.WriteFile(filepath.Join(f.dir, "a  script"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	f.MAD = New(Config{
		Protocol: Execution, Program: "/bin/sh", Args: "a  script", Dir: f.dir, Warn: f.hear,
		Callback: func(id string, ok bool, info string) { f.hear(fmt.Sprintln(id, ok, info)) },
	})
	t.Cleanup(f.Close)
	return f
}

func (f *fake) hear(text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.heard = append(f.heard, text)
}

func (f *fake) call(r Request) (string, error) {
	p, err := f.Process(f.t.Context())
	if err != nil {
		return "", err
	}
	if r.Limit == 0 {
		r.Limit = time.Minute
	}
	return p.Call(f.t.Context(), r)
}

func (f *fake) want(want string, r Request) {
	f.t.Helper()
	if got, err := f.call(r); got != want || err != nil {
		f.t.Errorf("%v gave %q, %v; want %q", r, got, err, want)
	}
}

func (f *fake) wantError(words string, r Request) {
	f.t.Helper()
	if _, err := f.call(r); err == nil || !strings.Contains(err.Error(), words) {
		f.t.Errorf("%v gave %v; want %q", r, err, words)
	}
}

func (f *fake) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(text)
}

func request(op string, fields ...string) Request { return Request{Op: op, Fields: fields} }

func TestLife(t *testing.T) {
	t.Parallel()
	f := newFake(t, `echo "$op $id $rest" >>lines; printf '%s\t%s  SUCCESS two  words\r\n' $op $id`)
	if f.read("starts") != "" {
		t.Error("it started before its first use")
	}
	f.want("two  words", request("POLL", "7"))
	for _, field := range []string{"", "a b", "a\nCANCEL", "a\u0085", "a\x00", strings.Repeat("x", maxLine)} {
		if _, err := f.call(request("SUBMIT", "7", field)); err == nil {
			t.Errorf("%.20q was sent", field)
		}
	}
	f.Close()
	if got, want := f.read("starts")+f.read("lines"), "INIT 10000 - -\nPOLL 7 - -\nFINALIZE - - -\n"; got != want {
		t.Errorf("it read %q, want %q", got, want)
	}
	f.wantError("told to finish", request("POLL", "7"))
}

func TestNothingIsSentForACallerWhoHasLeft(t *testing.T) {
	t.Parallel()
	f := newFake(t, `echo $op >>lines; echo $op $id SUCCESS`)
	p, err := f.Process(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 50 {
		if _, err := p.Call(ctx, Request{Op: "CANCEL", Limit: time.Minute}); err == nil {
			t.Error("a cancelled call succeeded")
		}
		f.want("", request("POLL"))
	}
	if n := strings.Count(f.read("lines"), "CANCEL"); n > 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestRepliesInAnyOrder(t *testing.T) {
	t.Parallel()
	f := newFake(t, `ids="$id $ids"; n=$((n+1)); [ $n = 5 ] && for id in $ids; do echo "POLL $id SUCCESS of $id"; done`)
	var calls sync.WaitGroup
	for id := range 5 {
		calls.Go(func() { f.want(fmt.Sprint("of ", id), request("POLL", fmt.Sprint(id))) })
	}
	calls.Wait()
}

func TestBadLinesCostThemselves(t *testing.T) {
	t.Parallel()
	f := newFake(t, `case $id in
		1) echo; echo WRONG COMMAND; echo POLL 99 SUCCESS DONE; echo CALLBACK 4 SUCCESS DONE:3; echo POLL 1 SUCCESS ACTIVE;;
		2) echo POLL 2 PERHAPS;;
		3) printf 'POLL 3 SUCCESS %02000000d\n' 0;;
		4) echo POLL 4 FAILURE no such job;;
		esac`)
	f.wantError("malformed", request("POLL", "2"))
	f.wantError("malformed", request("POLL", "3"))
	f.want("ACTIVE", request("POLL", "1"))
	f.want("ACTIVE", request("POLL", "1"))
	_, err := f.call(request("POLL", "4"))
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Message != "no such job" {
		t.Errorf("got %v, want a refusal", err)
	}
	f.Close()
	want := []string{"PERHAPS", "longer than the limit", "WRONG COMMAND", "answers no request", "4 true DONE:3", "4 true DONE:3"}
	if !slices.EqualFunc(f.heard, want, strings.Contains) || strings.Count(f.read("starts"), "INIT") != 1 {
		t.Errorf("heard %q after %q; want %q from one process", f.heard, f.read("starts"), want)
	}
}

func TestRestart(t *testing.T) {
	t.Parallel()
	f := newFake(t, `case $id in
		1) echo POLL 1 SUCCESS ACTIVE;;
		2) printf 'POLL 2 SUCCESS DO'; echo out of memory >&2; exit 3;;
		esac`)
	f.wantError("sh: it ended (exit status 3); it said: out of memory", request("POLL", "2"))
	f.want("ACTIVE", request("POLL", "1"))
	f.wantError("no answer to POLL within 100ms", Request{Op: "POLL", Fields: []string{"3"}, Limit: 100 * time.Millisecond})
	f.want("ACTIVE", request("POLL", "1"))
	if starts := strings.Count(f.read("starts"), "INIT"); starts != 3 || f.pause != 2*firstPause {
		t.Errorf("%d starts and a pause of %s; want 3, and a pause that has doubled", starts, f.pause)
	}
}

// The MAD does one thing at a time, and its copy lasts for several of either request's limits.
func TestLongWorkIsNoHang(t *testing.T) {
	t.Parallel()
	f := newFake(t, `echo >begun; until [ -e gate ]; do sleep 0.1; done; echo $op $id SUCCESS`)
	var looks int64
	progress := func() int64 {
		if looks++; looks == 8 {
			_ = os.WriteFile(filepath.Join(f.dir, "gate"), nil, 0o600)
		}
		return looks
	}
	var copying sync.WaitGroup
	copying.Go(func() { f.want("", Request{Op: "CP", Limit: time.Second, Progress: progress}) })
	testbed.Eventually(t, "the copy has begun", func() bool { return f.read("begun") != "" })
	f.want("", Request{Op: "END", Limit: 2 * time.Second})
	copying.Wait()
}

func TestFailedStarts(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"read -r _; echo INIT - FAILURE no proxy; read -r _": "INIT failed: no proxy",
		"read -r _; read -r _":                               "no answer to INIT within 2s",
		"echo no java >&2; exit 127":                         "exit status 127); it said: no java",
	} {
		path := filepath.Join(t.TempDir(), "mad")
		if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
			t.Fatal(err)
		}
		m := New(Config{Protocol: Information, Program: "/bin/sh", Args: path, InitLimit: 2 * time.Second})
		_, err := m.Process(t.Context())
		if _, refused := errors.AsType[*Refusal](err); err == nil || refused || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
		m.Close()
	}
}
