package e2e

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

var fullCardiac = flag.Bool("cardiac.full", false, "run the cardiac example with 2,082 tasks too")

// A study is one size of the cardiac example, as run.sh sets it.
type study struct {
	patients                       int
	level, radius, dx, dy, penalty []int
}

func upTo(first, last, step int) (values []int) {
	for v := first; v <= last; v += step {
		values = append(values, v)
	}
	return values
}

func TestCardiacExample(t *testing.T) {
	t.Parallel()
	studies := map[int]study{
		14:  {2, []int{400, 600}, []int{5, 7}, []int{0}, []int{0}, []int{2}},
		202: {2, upTo(300, 600, 50), upTo(3, 9, 1), []int{0, 1}, []int{0}, []int{2}},
	}
	if *fullCardiac {
		studies[2082] = study{1, upTo(200, 700, 50), upTo(3, 9, 1), upTo(-1, 1, 1), upTo(-1, 1, 1), upTo(1, 3, 1)}
	}
	for tasks, s := range studies {
		t.Run(fmt.Sprint(tasks), func(t *testing.T) {
			t.Parallel()
			s.run(t, tasks)
		})
	}
}

func (s study) run(t *testing.T, tasks int) {
	cluster := slurmSite(t, "cluster")
	cluster.MaxJobs = 2
	u := newMover(t, nil, localSite("here", 1), sshSite(t, "box", 1), cluster)
	must(t, os.CopyFS(u.dir, os.DirFS("../examples/cardiac")))
	for _, name := range []string{"out", ".gw-ledger"} {
		must(t, os.RemoveAll(u.path(name)))
	}
	// The sweep's tasks leave a trail, and fill every site while they wait at the gate.
	u.write("segment", strings.Replace(u.read("segment"), "\n", "\n"+u.mark(`"$*"`)+"\n"+u.gate()+"\n", 1))

	// The script itself fails, as it has no results to print yet.
	if r := u.run("./run.sh", fmt.Sprint(tasks), "--detach"); !strings.Contains(r.stderr, "w0") {
		t.Fatalf("no run has started: %+v", r)
	}
	testbed.Eventually(t, "each site runs a task", func() bool { return len(u.trail().sites) == 3 })
	u.killDaemon()
	u.openGate()
	sweep := tasks - 3*s.patients
	u.gw("flow", "status")
	for ran := u.trail().runs; ran < sweep/2; ran = u.trail().runs {
		testbed.Eventually(t, "the sweep goes on", func() bool { return u.trail().runs > ran })
	}
	u.killDaemon()
	u.gw("flow", "status", "--wait")
	t.Logf("the sweep's tasks by site: %v", u.trail().sites)

	want := s.check(u)
	if trail := u.trail(); trail.runs != sweep || len(trail.tasks) != sweep {
		t.Errorf("the sweep has %d tasks, and %d of them made %d runs", sweep, len(trail.tasks), trail.runs)
	}
	if sent := len(cluster.cluster.Squeue("--states=all")); sent < u.trail().sites["cluster"] {
		t.Errorf("Slurm knows of %d jobs, and the trail has %v", sent, u.trail().sites)
	}
	traced := 0
	for patient := 1; patient <= s.patients; patient++ {
		traced += len(ask[struct{ Tasks []struct{} }](u, "flow", "trace", fmt.Sprintf("out/%d/best", patient)).Tasks)
	}
	if traced != tasks {
		t.Errorf("the results come from %d tasks, want %d", traced, tasks)
	}
	if r := u.run("./run.sh", fmt.Sprint(tasks)); r.status != 0 || r.stdout != want || len(ask[[]client.Flow](u, "flow", "status")) != 1 {
		t.Errorf("a second run must find nothing to do, and print %q; got %+v", want, r)
	}
}

// check works the example out again, compares each file, and returns what run.sh prints.
func (s study) check(u *user) (printed string) {
	for patient := 1; patient <= s.patients; patient++ {
		image := smoothedScan(patient)
		var scores []int
		var lines []string
		for _, p := range combinations(s.level, s.radius, s.dx, s.dy, s.penalty) {
			level, radius, dx, dy, penalty := p[0], p[1], p[2], p[3], p[4]
			score := 0
			for at, value := range image {
				if at.within(radius, 12+dx, 12+dy) && value >= level {
					score++
				} else if at.within(radius, 12+dx, 12+dy) {
					score -= penalty
				}
			}
			line := fmt.Sprintf("%d level=%d radius=%d dx=%d dy=%d penalty=%d\n", score, level, radius, dx, dy, penalty)
			u.wantFile(fmt.Sprintf("out/%d/scores/%d,%d,%d,%d,%d", patient, level, radius, dx, dy, penalty), line)
			scores, lines = append(scores, score), append(lines, line)
		}
		best := fmt.Sprintf("patient %d, best of %d: %s", patient, len(lines), lines[slices.Index(scores, slices.Max(scores))])
		u.wantFile(fmt.Sprintf("out/%d/best", patient), best)
		printed += best
	}
	return printed
}

type pixel struct{ x, y int }

func (p pixel) within(radius, x, y int) bool {
	return (p.x-x)*(p.x-x)+(p.y-y)*(p.y-y) <= radius*radius
}

func smoothedScan(patient int) map[pixel]int {
	const side = 24
	image, noise := map[pixel]int{}, patient
	for i := range side * side {
		at := pixel{i % side, i / side}
		noise = (noise*75 + 74) % 65537
		value := noise % 40
		if at.within(4+patient, 11+patient, 12) {
			value += 60
		}
		for _, near := range combinations(upTo(max(at.x-1, 0), min(at.x+1, side-1), 1), upTo(max(at.y-1, 0), min(at.y+1, side-1), 1)) {
			image[pixel{near[0], near[1]}] += value
		}
	}
	return image
}

func combinations(lists ...[]int) (all [][]int) {
	if len(lists) == 0 {
		return [][]int{nil}
	}
	for _, first := range lists[0] {
		for _, rest := range combinations(lists[1:]...) {
			all = append(all, append([]int{first}, rest...))
		}
	}
	return all
}
