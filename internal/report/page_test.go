package report

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/internal/drawing"
	"github.com/gridwright/gridwright/internal/job"
)

func pageOf(now int, tasks ...Task) *Page {
	p := NewPage(at(now))
	for _, t := range tasks {
		p.Add(t, "")
	}
	return p
}

// sketch spells a row out: each run of cells and each sign, with the column where it begins.
func sketch(row *drawing.Row) string {
	var parts []string
	for x, fill := range row.Fills {
		if fill > 0 && (x == 0 || fill != row.Fills[x-1]) {
			parts = append(parts, fmt.Sprint(fills[fill-1].Name, " ", x))
		}
		if sign := row.Signs[x]; sign > 0 {
			parts = append(parts, fmt.Sprint(strings.Fields(signs[sign-1].Name)[0], "! ", x))
		}
	}
	return strings.Join(parts, ", ")
}

func TestThePagesTimesAreInOneZone(t *testing.T) {
	p := NewPage(at(5).In(time.FixedZone("JST", 9*3600)))
	p.Add(task(Unfinished), "")
	for _, want := range []string{"From 2030-01-01 09:00:00 JST", "up to 2030-01-01 09:00:05 JST"} {
		if !strings.Contains(p.HTML(""), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestJobGraph(t *testing.T) {
	// Over 800 seconds, a second is a column.
	tasks := append(worked(), task(Succeeded, ran(700, 800)))
	var got []string
	for _, row := range pageOf(never, tasks...).graph.rows(len(tasks), 0, drawing.Columns) {
		got = append(got, sketch(&row))
	}
	want := []string{
		"download 0, idle 10, run 40, upload 140",
		"not ready 0, idle 20, download 50, idle 60, moved! 120, download 130, run 140, upload 290",
		"idle 0, run 100, idle 120, failed! 120, run 210, upload 410",
		"run 0, failed! 600",
		"idle 0, run 700",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStragglerShowsInItsRow(t *testing.T) {
	tasks := make([]Task, 10*drawing.MaxRows)
	for i := range tasks {
		tasks[i] = task(Unfinished)
	}
	tasks[15] = task(Succeeded, ran(100, 300))
	rows := pageOf(800, tasks...).graph.rows(len(tasks), 0, drawing.Columns)
	if got := sketch(&rows[0]) + "; " + sketch(&rows[1]); len(rows) != drawing.MaxRows || got != "idle 0; idle 0, run 100, idle 300" {
		t.Errorf("of %d rows, the first are %s", len(rows), got)
	}
}

// grid is a sweep with long waits, failures and moves.
func grid(n int) *Page {
	p, random := NewPage(at(never)), rand.New(rand.NewPCG(1, 2))
	for i := range n {
		t, now := task(Succeeded), i*20_000/n
		t.Ready = at(now / 3)
		for ended := false; !ended; {
			site, wait, run := fmt.Sprint("site", random.IntN(7)), 30+int(300*random.ExpFloat64()), 600+random.IntN(1200)
			a := try(site, job.ReasonExit, now, now+20, now+wait, now+wait+run, now+wait+run+60)
			switch {
			case wait > 1500:
				a = try(site, job.ReasonSuspension, now, now+20, never, never, now+1500)
			case random.IntN(100) == 0:
				a.Reason = job.ReasonLost
			default:
				ended = true
			}
			t.Attempts, now = append(t.Attempts, a), int(a.Ended.Sub(at(0)).Seconds())
		}
		p.Add(t, "")
	}
	return p
}

func TestALargePageStaysSmall(t *testing.T) {
	page := grid(100_000).HTML("large")
	if len(page) > 300<<10 || !strings.Contains(page, "Each row stands for 500 jobs") {
		t.Errorf("the page has %d bytes, or does not tell of its rows", len(page))
	}
}

func TestThePageKeepsTextText(t *testing.T) {
	const hostile = `</title><script>"&`
	p := NewPage(at(never))
	p.Add(task(Succeeded, try(hostile, hostile, 0, never, 0, 1, 1), ran(1, 2)), hostile)
	page := p.HTML(hostile)
	// The title twice, the tip, the site, and the reason in both tables.
	if n := strings.Count(page, "&lt;/title&gt;&lt;script&gt;&#34;&amp;"); n != 6 || strings.Contains(page, "<script") {
		t.Errorf("the text is there %d times:\n%s", n, page)
	}
}

func TestAnyHistoryMakesAPage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		page := pageOf(1000, rapid.SliceOfN(anyTask, 0, 6).Draw(t, "tasks")...).HTML("any")
		if strings.Contains(page, "NaN") || strings.Contains(page, "Inf") || strings.Contains(page, "%!") {
			t.Error(page)
		}
	})
}

func TestDuration(t *testing.T) {
	for seconds, want := range map[float64]string{0: "0s", 0.00382: "3.82ms", 9.999: "10.0s", 119: "119s", 1819.8: "30.3min", 11700: "3.25h", 864000: "10.0d"} {
		if got := duration(seconds); got != want {
			t.Errorf("duration(%v) = %s, want %s", seconds, got, want)
		}
	}
}
