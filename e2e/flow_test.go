package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

// A trail is like the ledger, for tasks that have names and no numbers.
type trail struct {
	runs int
	// tasks and sites count the runs of each task, and at each site.
	tasks, sites map[string]int
}

// mark returns a line of sh that enters a run of the named task in the trail.
func (u *user) mark(task string) string {
	return fmt.Sprintf("echo $SITE %s >>%s", task, words.Quote(u.path("trail")))
}

func (u *user) trail() trail {
	t := trail{tasks: map[string]int{}, sites: map[string]int{}}
	for line := range strings.Lines(u.read("trail")) {
		site, task, _ := strings.Cut(strings.TrimSpace(line), " ")
		t.runs++
		t.tasks[task]++
		t.sites[site]++
	}
	return t
}

func TestWorkflowTaskMigrates(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newMover(t, nil, localSite("here", 1), s)
		u.write("count.sh", fmt.Sprintf(counterScript, words.Quote(u.dir), step.Seconds(), "", lastNumber))
		u.write("flow.yaml", `
defaults: {rank: SPEED}
steps:
  before:
    out: {note: note}
    run: echo the sum is > ${note}
  count:
    in: before.note
    out: {sum: sum, copy: copy}
    restart_files: [state]
    checkpoint_signal: USR1
    stdout_file: stdout
    run: cp ${note} ${copy}; exec ./count.sh
  report:
    in: [count.copy, count.sum]
    out: {report: report}
    run: cat ${copy} ${sum} > ${report}
`)
		u.gw("flow", "run", "--detach", "flow.yaml")
		u.awaitStint(1)
		const id = "1"
		u.gw("migrate", id, "--to=there")
		u.awaitStint(2)
		u.finishUnbroken(id, "here", "there")
		u.wantHistory(id, "here user", "there exit")
		u.gw("flow", "status", "--wait")
		u.wantFile("report", fmt.Sprintf("the sum is\n%d there\n", lastNumber*(lastNumber+1)/2))
		wantWords(t, u.gw("flow", "trace", "report"), "made by step count on there")
	})
}

// One split is known when the daemon dies, and the other ends while it is down.
func TestSplitsSurviveACrash(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newUser(t, s)
		u.write("flow.yaml", fmt.Sprintf(`
inputs:
  n: [2, 3]
steps:
  cut:
    in: n
    out: {part: "parts/${n}/*"}
    run: |
      %[1]s
      [ ${n} = 2 ] || { %[4]s; %[3]s; }
      for i in $(seq ${n}); do echo $i > ${part}/$i; done
  square:
    in: cut.part
    out: {result: "squares/${item}"}
    run: |
      %[2]s
      %[3]s
      read i < ${part}; echo $((i * i)) > ${result}
  join:
    in: {all: {gather: square, along: cut.part}}
    out: {whole: "whole/${n}"}
    run: cat ${all} > ${whole}
`, u.mark("cut ${item}"), u.mark("square ${item}"), u.gate(), u.notePID()))
		u.gw("flow", "run", "--detach", "flow.yaml")
		testbed.Eventually(t, "both cuts and two squares have started", func() bool { return u.trail().runs == 4 })
		u.killDaemon()
		u.openGate()
		u.awaitExit(u.notedPID())
		u.gw("flow", "status", "--wait")
		u.wantFile("whole/2", "1\n4\n")
		u.wantFile("whole/3", "1\n4\n9\n")
		if trail := u.trail(); trail.runs != 7 || len(trail.tasks) != 7 {
			t.Errorf("want one run of each of 7 tasks, got %v", trail.tasks)
		}
		if f := ask[client.Flow](u, "flow", "status", "w0"); f.State != client.FlowSucceeded || f.Tally.Succeeded != 9 {
			t.Errorf("the run is %s, with %+v", f.State, f.Tally)
		}
	})
}

func TestIntermediateIsNotSentBackToItsSite(t *testing.T) {
	t.Parallel()
	u := newUser(t, sshSite(t, "box", 2))
	const size = 4 << 20
	u.write("flow.yaml", fmt.Sprintf(`
inputs:
  reader: [1, 2, 3]
steps:
  make:
    out: {data: data}
    run: head -c %d /dev/urandom > ${data}
  digest:
    in: [make.data, reader]
    out: {sum: "sums/${reader}"}
    run: sha256sum < ${data} > ${sum}
`, size))
	u.gw("wait", u.sh("true")) // by now the site has gw itself
	before := u.bytesReceived()
	u.gw("flow", "run", "flow.yaml")
	// The process that is watched relays both ways, and the file comes home once.
	if relayed := u.bytesReceived() - before; relayed/size != 1 {
		t.Errorf("%d bytes crossed the network, and the file has %d", relayed, size)
	}
	for _, reader := range []string{"1", "2", "3"} {
		u.wantFile("sums/"+reader, fmt.Sprintf("%x  -\n", sha256.Sum256([]byte(u.read("data")))))
	}
}
