package agent

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

func openJournal(t *testing.T, path string) *journal {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	live, err := readJournal(path)
	must(t, err)
	j := &journal{path: path, live: live}
	t.Cleanup(j.close)
	return j
}

func TestJournalWithTornTail(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	started, next := entry{Token: "a", Process: &process{"boot", 1, 2}}, entry{Token: "b"}
	last := codec.Encode(entry{Token: "a", Result: &wire.Result{Exit: &job.Exit{Code: 3}}})
	for cut := range last {
		must(t, os.WriteFile(path, append(codec.Encode(started), last[:cut]...), 0o600))
		must(t, openJournal(t, path).write(next))
		equal(t, "cut at "+strconv.Itoa(cut), openJournal(t, path).live, map[job.Token]entry{"a": started, "b": next})
	}
}

func TestJournalStaysSmall(t *testing.T) {
	const tokenSize = 1000
	j := openJournal(t, filepath.Join(t.TempDir(), "journal"))
	must(t, j.write(entry{Token: "stays"}))
	for i := range 2 * journalSlack / tokenSize {
		token := job.Token(strings.Repeat("x", tokenSize) + strconv.Itoa(i))
		must(t, j.write(entry{Token: token}))
		j.forget(token)
	}
	equal(t, "live", openJournal(t, j.path).live, map[job.Token]entry{"stays": {Token: "stays"}})
	info, err := os.Stat(j.path)
	must(t, err)
	if info.Size() > journalSlack+4*tokenSize {
		t.Errorf("the journal has grown to %d bytes", info.Size())
	}
}

func TestAnotherNodesJournal(t *testing.T) {
	l, err := newLayout(t.TempDir())
	must(t, err)
	theirs := openJournal(t, layout{l.root, "login2"}.ofNode("journal"))
	for _, token := range []job.Token{"ends", "vanishes"} {
		must(t, theirs.write(entry{Token: token}))
	}
	a, err := newAgent(t.Context(), l)
	must(t, err)
	a.site.configure(wire.Settings{PollInterval: time.Millisecond})
	a.direct.recoverForeign(t.Context())

	a.start(t.Context(), &wire.Task{Token: "ends"})
	ends, vanishes := a.find("ends"), a.find("vanishes")
	if ends.here || ends.over() || !strings.Contains(ends.status.Note, "login2") {
		t.Fatalf("got %+v, want it running on login2", ends.status)
	}
	result := &wire.Result{Exit: &job.Exit{Code: 3}}
	must(t, theirs.write(entry{Token: "ends", Result: result}))
	theirs.forget("vanishes")
	<-ends.done
	<-vanishes.done
	equal(t, "result", ends.status.Result, result)
	equal(t, "blame", vanishes.status.Result.Fault.Blame, job.BlameLost)
}
