package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/client"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

// busyDay has something for each section of a frame.
func busyDay() topSnapshot {
	after := func(d time.Duration) *time.Time { return new(noon.Add(d)) }
	stuck := client.Job{ID: 50_200, Trouble: client.TroubleUnmatched, Reason: "no host matches: cluster1: it has no GPUs"}
	s := topSnapshot{
		At: noon, Unfinished: 30_061, busy: client.Tally{Running: 204, Queued: 10},
		Stuck: []client.Job{stuck}, rates: map[string]float64{"a1": 12, "w0": 0.05},
		Hosts: []client.Host{
			{Name: "laptop", State: client.HostUp, Slots: 8, Error: "an old trouble"},
			{Name: "cluster2", State: client.HostBanned, Slots: 64, Until: after(10 * time.Minute), Error: "the disk\nis full"},
			{
				Name: "cluster1", State: client.HostUp, Slots: 512, UsedSlots: 204, Running: 204, Waiting: 10,
				Queues: []client.Queue{{Name: "short", Wait: &client.LearnedWait{ExpectedSeconds: 90}}},
			},
		},
		Flows: []client.Flow{{Source: "/work/align.yaml", SubmittedAt: *after(-time.Minute), Tally: client.Tally{Total: 100, Succeeded: 40, Running: 4, Held: 56}}},
		Submissions: []client.Submission{
			{FirstID: 50_200, Name: "train", SubmittedAt: noon, Tally: client.Tally{Total: 1, Pending: 1}, Job: &stuck},
			{FirstID: 50_100, ArrayID: new(client.ArrayID(2)), FlowID: new(client.FlowID(0)), Tally: client.Tally{Total: 100, Succeeded: 40, Running: 4, Held: 56}},
			{
				FirstID: 100, ArrayID: new(client.ArrayID(1)), Name: "sweep", SubmittedAt: *after(-time.Hour), ExpectedFinish: after(42 * time.Minute),
				Tally:    client.Tally{Total: 50_000, Succeeded: 19_988, Failed: 12, Running: 200, Queued: 10, Pending: 29_790},
				Failures: []client.Failure{{Cause: "exit code 1", Count: 9, Example: 977}, {Cause: "signal KILL", Count: 3, Example: 412}},
			},
			{
				ArrayID: new(client.ArrayID(0)), Name: "trial", EndedAt: after(-3 * time.Hour), Tally: client.Tally{Total: 100, Succeeded: 99, Failed: 1},
				Failures: []client.Failure{{Cause: "exit code 1", Count: 1, Example: 43}},
			},
		},
	}
	s.Failures = recentFailures(noon, s.Submissions)
	return s
}

func TestTopFrames(t *testing.T) {
	lost := busyDay()
	lost.At, lost.lost = noon.Add(-time.Minute), errors.New("no daemon is running")
	for name, c := range map[string]struct {
		view     topView
		snapshot topSnapshot
		want     string
	}{
		"80 by 24": {topView{width: 80, height: 24, glyphs: unicodeGlyphs, live: true, selected: "work a1"}, busyDay(), `
gw top  12:00:00  30061 unfinished jobs: 204 running, 10 queued   ? help  q quit

  SITE      STATE   LOAD           USED  QUEUED   WAIT  DETAIL
  laptop    up      ··········      0/8
  cluster2  banned  ··········     0/64                 until 12:10: the disk i…
  cluster1  up      ■■■■······  204/512      10  1m30s

  ID     NAME        PROGRESS          ENDED  RUN     RATE  FINISH
  w0     align.yaml  ■■■■······       40/100    4  3.0/min  running
> a1     sweep       ■■■■×·····  20000/50000  200     12/s  12:42 in 42m
  50200  train       ··········          0/1                stuck
  a0     trial       ■■■■■■■■■×      100/100                failed 3h ago

  STUCK  WHY
  50200  no host matches: cluster1: it has no GPUs

  FAILED  CAUSE        IN     SUCH AS
      10  exit code 1  a1 a0  job 977
       3  signal KILL  a1     job 412`},
		"small, and with no daemon": {topView{width: 44, height: 10, glyphs: asciiGlyphs, live: true, selected: "work a0"}, lost, `
gw top  12:00:00  30061 unfinished jobs: 20~
As of 60s ago; trying again: no daemon is r~
  SITE      STATE     USED  QUEUED   WAIT
  cluster1  up     204/512      10  1m30s
  and 2 more
  ID  NAME     ENDED  FINISH
> a0  trial  100/100  failed 3h ago
  and 3 more
  STUCK  WHY
  50200  no host matches: cluster1: it has ~`},
		"a page": {topView{width: 30, height: 5, glyphs: asciiGlyphs, page: []string{"Job 7 is pending: no host matches: né", "a", "b", "c"}}, busyDay(), `
gw top  12:00:00  30061 unfin~
Job 7 is pending: no host
  matches: n\u00e9
a
and 2 more lines`},
		"no jobs, in a pipe": {topView{glyphs: asciiGlyphs}, topSnapshot{Hosts: busyDay().Hosts[:1]}, `
gw top  12:00:00  0 unfinished jobs

SITE    STATE  LOAD                  USED
laptop  up     ....................   0/8

No jobs yet. Try: gw submit -n 20 -- sleep 5`},
	} {
		got := "\n" + strings.Join(c.view.frame(c.snapshot, noon), "\n")
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s gives%s\n-want +got:\n%s", name, got, diff)
		}
	}
}

func TestATopFrameFitsAndIsOnlyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("漢e\u0301\x1b\n\u009b\u202e ")))).Draw(t, "text")
		s := busyDay()
		s.Paused, s.Hosts[1].Name, s.Hosts[1].Error, s.Submissions[2].Name, s.Stuck[0].Reason, s.Failures[0].Cause = text, text, text, text, text, text
		v := topView{
			width: rapid.IntRange(1, 200).Draw(t, "width"), height: rapid.IntRange(1, 40).Draw(t, "height"), live: true,
			glyphs: rapid.SampledFrom([]glyphs{asciiGlyphs, unicodeGlyphs}).Draw(t, "glyphs"),
			page:   rapid.SampledFrom([][]string{nil, {text}}).Draw(t, "page"),
		}
		lines := v.frame(s, noon)
		if len(lines) > v.height {
			t.Fatalf("it has %d lines", len(lines))
		}
		unfit := func(r rune) bool { return !unicode.IsGraphic(r) || v.glyphs.ascii && r > unicode.MaxASCII }
		for _, line := range lines {
			if plainly(line).width() > v.width || strings.ContainsFunc(line, unfit) {
				t.Fatalf("it has the line %q", line)
			}
		}
	})
}

func TestTopCutsTextByItsCells(t *testing.T) {
	for text, want := range map[string]string{"abcd": "abcd", "abcde": "abc…", "漢字": "漢字", "漢字a": "漢…", "abce\u0301": "abce\u0301", "a\x1b[m": `a\x…`} {
		if got := unicodeGlyphs.clip(unicodeGlyphs.spell(plainly(text)), 4).paint(false); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestATopBarHidesNoPart(t *testing.T) {
	v := topView{width: 80, glyphs: asciiGlyphs}
	for _, c := range []struct {
		total, good, bad int
		want             string
	}{
		{0, 0, 0, ".........."},
		{10, 5, 0, "#####....."},
		{10, 10, 0, "##########"},
		{4, 6, 0, "##########"},
		{1e6, 1, 1, "#x........"},
		{1e6, 1e6 - 1, 0, "#########."},
		{1e6, 1e6 - 1, 1, "#########x"},
	} {
		if got := v.bar(c.total, barPart{n: c.good, glyph: "#"}, barPart{n: c.bad, glyph: "x"}).paint(false); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}

func TestTopKeys(t *testing.T) {
	for _, c := range []struct{ typed, selected, page, asked string }{
		{typed: "j", selected: "site laptop"},
		{typed: "\x1b[B\x1bOB\x1b[1;5A\x1b[5~x", selected: "site cluster2"},
		{typed: "jj\r", selected: "site cluster2", page: "cluster2 (), banned: until 12:10: the disk is full"},
		{typed: "j\r\x1b", selected: "site laptop"},
		{typed: "j\x1b"},
		{typed: "?", page: topHelp[0]},
		{typed: "jjjj\r", selected: "work w0", page: "Asking the daemon...", asked: "[] [running]"},
		{typed: "jjjjj\r", selected: "work a1", page: "Asking the daemon...", asked: "[977] []"},
		{typed: "k\r", selected: "failed signal KILL", page: "Asking the daemon...", asked: "[412] []"},
	} {
		var v topView
		var asked string
		for _, k := range keysIn(c.typed) {
			if f := v.press(k, busyDay()); f != nil {
				asked = fmt.Sprint(f.Jobs, f.States)
			}
		}
		if page := append(slices.Clone(v.page), "")[0]; v.selected != c.selected || page != c.page || asked != c.asked {
			t.Errorf("%q selects %q, shows %q and asks for %q", c.typed, v.selected, page, asked)
		}
	}
}

func TestTopTellsHowARunEnded(t *testing.T) {
	for _, state := range []client.FlowState{client.FlowFailed, client.FlowCancelled} {
		run := new(client.FlowID(0))
		s := topSnapshot{
			At: noon, Stuck: []client.Job{{ID: 1, FlowID: run}},
			Flows: []client.Flow{{State: state, EndedAt: &noon, Tally: client.Tally{Total: 2, Failed: 1, Held: 1, Blocked: 1}}},
			Submissions: []client.Submission{
				{FirstID: 1, FlowID: run, Tally: client.Tally{Total: 1, Held: 1, Blocked: 1}},
				{FlowID: run, Tally: client.Tally{Total: 1, Failed: 1}, Failures: []client.Failure{{Count: 1}}},
			},
		}
		row := topView{}.progress(s, noon).rows[0]
		finish := row.cells[len(row.cells)-1].paint(false)
		if finish != string(state)+" 0s ago" || !slices.Equal(row.jobs.Jobs, []client.JobID{0}) {
			t.Errorf("a %s run shows %q, and Enter asks about %v", state, finish, row.jobs.Jobs)
		}
	}
}

func TestAPaceFollowsTheLatestJobs(t *testing.T) {
	for name, c := range map[string]struct {
		finished func(second int) int
		want     string
	}{
		"steady":      {func(s int) int { return 5 * s }, "5.0/s"},
		"a late rush": {func(s int) int { return 100 * max(0, s-7000) }, "100/s"},
		"slow":        {func(s int) int { return s / 600 }, "6.0/h"},
		"retried":     {func(s int) int { return s % 7000 / 2 }, "30/min"},
		"none":        {func(int) int { return 0 }, ""},
	} {
		p, rate := pace{{at: noon}}, 0.0
		for second := 2; second <= 7200; second += 2 {
			p, rate = p.with(noon.Add(time.Duration(second)*time.Second), c.finished(second))
		}
		if got := jobRate(rate); got != c.want || len(p) > 20 {
			t.Errorf("%s: %q from %d marks, want %q", name, got, len(p), c.want)
		}
	}
}
