package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

var (
	crashJobs  = flag.Int("crash.jobs", 150, "how many jobs TestRandomCrashes runs")
	crashKills = flag.Int("crash.kills", 10, "how many processes TestRandomCrashes kills")
	crashSeed  = flag.Uint64("crash.seed", 0, "the seed of TestRandomCrashes; 0 picks one")
	// The loss of such a job is certain only after more than a minute.
	crashRunners = flag.Bool("crash.runners", false, "have TestRandomCrashes kill the agents inside batch jobs too")
)

func TestRandomCrashes(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*crashSeed, rand.Uint64())
	t.Logf("-crash.jobs=%d -crash.kills=%d -crash.seed=%d", *crashJobs, *crashKills, seed)
	g := newGrid(t)
	sites := []*site{g.here, g.box, g.near, g.far}
	u := newUser(t, sites...)
	p := u.submitPipeline(max(1, *crashJobs/len(layers)))

	t.Log("killed:", u.killAtRandom(rand.New(rand.NewPCG(seed, 0)), *crashKills, p.size(), sites))
	u.gw(append([]string{"wait"}, p.arrays...)...)

	p.check()
	for _, s := range sites {
		if u.ledger().peak[s.Name] == 0 {
			t.Errorf("no job ran at %s", s.Name)
		}
	}
	u.wantNoLitter(sites...)
}

// A layer is one array of a pipeline. Each task waits for the same task of the
// layer each, and for the whole of the layer all. Layer 0 is files, not jobs.
type layer struct{ each, all int }

// layers holds the layers from 1 on: a diamond with a tail.
var layers = []layer{{}, {each: 1}, {each: 1}, {each: 2, all: 3}, {each: 4}}

// A pipeline is the layers, submitted. Each task's output is its own name around
// its inputs, so that it spells out all that it was made from.
type pipeline struct {
	*user
	tasks  int
	arrays []string
}

func (p pipeline) size() int { return p.tasks * len(layers) }

// pipelineTask is given the task's name in the ledger, the directories at home
// of its layer's parents, its number, and the size of a layer. A run holds a lock
// for as long as any of its processes lives, and one of them lingers unless killed.
const pipelineTask = `home=%s
breach() { echo "$*" >>"$home/breaches"; }
exec 9>"$home/locks/$1"
flock -n 9 || breach "$1 started at $SITE beside another run of itself"
sleep 4 >/dev/null 2>&1 &
[ -s "$home/$2/$4" ] || breach "$1 started before $2/$4 was there"
[ $(ls "$home/$3" | wc -l) -eq $5 ] || breach "$1 started before all of $3 was there"
echo run $(grep -c "^start $1 " "$home/ledger")
printf '%%s(' $1 >result
sleep 0.$((1 + $4 %% 4))
printf '%%s,%%s)' "$(cat each)" "$(cat all)" >>result`

func (u *user) submitPipeline(tasks int) pipeline {
	u.t.Helper()
	p := pipeline{user: u, tasks: tasks}
	u.write("task.sh", u.recorded(fmt.Sprintf(pipelineTask, words.Quote(u.dir))))
	u.write("locks/none", "")
	for task := range tasks {
		u.write(fmt.Sprint("layer0/", task), output(0, task))
	}
	for i, l := range layers {
		u.write("layer.jt", fmt.Sprintf(`EXECUTABLE = task.sh
ARGUMENTS = %[1]d${TASK_ID} layer%[2]d layer%[3]d ${TASK_ID} %[4]d
INPUT_FILES = layer%[2]d/${TASK_ID} each, layer%[3]d/0 all
OUTPUT_FILES = result layer%[1]d/${TASK_ID}
STDOUT_FILE = log/%[1]d${TASK_ID}
STDERR_FILE = /dev/null
RANK = SPEED
`, i+1, l.each, l.all, tasks))
		args := []string{"-n", strconv.Itoa(tasks), "layer.jt"}
		if l.each > 0 {
			args = append(args, "--after-each="+p.arrays[l.each-1])
		}
		if l.all > 0 {
			args = append(args, "--after="+p.arrays[l.all-1])
		}
		p.arrays = append(p.arrays, u.submit(args...))
	}
	return p
}

// ledgerName is the digit of a task's layer, followed by its number.
func ledgerName(layer, task int) int {
	name, _ := strconv.Atoi(fmt.Sprintf("%d%d", layer, task))
	return name
}

func output(layer, task int) string {
	if layer == 0 {
		return fmt.Sprint("seed", task)
	}
	l := layers[layer-1]
	return fmt.Sprintf("%d(%s,%s)", ledgerName(layer, task), output(l.each, task), output(l.all, 0))
}

// check holds the finished jobs against their outputs and the ledger.
func (p pipeline) check() {
	p.t.Helper()
	if breaches := p.read("breaches"); breaches != "" {
		p.t.Errorf("the tasks say:\n%s", breaches)
	}
	l := p.ledger()
	p.t.Logf("%d jobs made %d starts and %d ends", p.size(), l.started, l.ended)
	for i, array := range p.arrays {
		jobs := p.jobs(array)
		if len(jobs) != p.tasks {
			p.t.Fatalf("array %s has %d tasks, want %d", array, len(jobs), p.tasks)
		}
		for task, j := range jobs {
			name := ledgerName(i+1, task)
			p.wantFile(fmt.Sprintf("layer%d/%d", i+1, task), output(i+1, task))
			// What came home is the last run's.
			p.wantFile(fmt.Sprint("log/", name), fmt.Sprintln("run", len(l.sites[name])))
			p.wantRunsExplained(j, l.sites[name])
		}
	}
}

// wantRunsExplained checks that each run but the last has a lost attempt at its site.
func (u *user) wantRunsExplained(j client.Job, ran []string) {
	u.t.Helper()
	if len(ran) == 0 || ran[len(ran)-1] != j.Host {
		u.t.Errorf("job %d ran at %q, and gw ps says %s", j.ID, ran, j.Host)
	}
	if len(ran) < 2 {
		return
	}
	id, unexplained := fmt.Sprint(j.ID), ran[:len(ran)-1]
	for _, a := range u.history(id) {
		if len(unexplained) > 0 && a.Reason == "lost" && a.Host == unexplained[0] {
			unexplained = unexplained[1:]
		}
	}
	if len(unexplained) > 0 {
		u.t.Errorf("job %s ran at %q, with too few lost attempts:\n%s", id, ran, u.gw("history", id, "--json"))
	}
}

// killAtRandom kills a process at each of n random points in the progress of the
// jobs, and returns how many of each kind. The kinds are dealt like cards, so that
// a few kills reach them all.
func (u *user) killAtRandom(random *rand.Rand, n, jobs int, sites []*site) map[string]int {
	u.t.Helper()
	points := make([]int, n)
	for i := range points {
		points[i] = 1 + random.IntN(jobs)
	}
	slices.Sort(points)
	killed := map[string]int{}
	var deck []string
	for _, starts := range points {
		u.awaitStartsOrLull(starts)
		for which := random.Int(); ; {
			if len(deck) == 0 {
				deck = shuffledKinds(random)
			}
			kind := deck[0]
			if deck = deck[1:]; u.killOne(kind, which, sites) {
				killed[kind]++
				break
			}
		}
	}
	return killed
}

func shuffledKinds(random *rand.Rand) []string {
	kinds := []string{"daemon", "daemon", "ssh", "serve", "serve", "attach"}
	if *crashRunners {
		kinds = append(kinds, "run")
	}
	random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	return kinds
}

// awaitStartsOrLull does not insist on the starts, as a whole layer may be waiting
// for one job that is not yet known to be lost.
func (u *user) awaitStartsOrLull(n int) {
	u.t.Helper()
	lull := time.Now().Add(45 * time.Second)
	testbed.Eventually(u.t, "the next kill is due", func() bool { return u.ledger().started >= n || time.Now().After(lull) })
}

// killOne kills the daemon, an ssh, or an agent in the given mode, if there is one.
func (u *user) killOne(kind string, which int, sites []*site) bool {
	u.t.Helper()
	var victims []*process.Process
	switch kind {
	case "daemon":
		u.killDaemon()
		u.gw("host") // starts the next
		return true
	case "ssh":
		victims = u.sshClients(sites)
	default:
		victims = u.agents(kind)
	}
	return len(victims) > 0 && victims[which%len(victims)].Kill() == nil
}

// agents returns the user's agents that run in a mode.
func (u *user) agents(mode string) []*process.Process {
	return slices.DeleteFunc(u.processes("agent"), func(p *process.Process) bool {
		args, _ := p.CmdlineSlice()
		parent, err := p.Parent()
		if err != nil || len(args) < 3 || args[2] != mode {
			return true
		}
		// Between its fork and its exec a job looks like its agent.
		parentArgs, _ := parent.CmdlineSlice()
		return slices.Equal(args, parentArgs)
	})
}

// sshClients returns the ssh processes that read the configuration of a site's host.
func (u *user) sshClients(sites []*site) []*process.Process {
	all, err := process.Processes()
	must(u.t, err)
	return slices.DeleteFunc(all, func(p *process.Process) bool {
		args, _ := p.CmdlineSlice()
		return len(args) == 0 || filepath.Base(args[0]) != "ssh" || !slices.ContainsFunc(sites, func(s *site) bool {
			return s.login != nil && slices.Contains(args, s.login.Options[1])
		})
	})
}

// wantNoLitter waits until the sites have removed their attempts' directories,
// and checks that no fetched outputs were left hidden at home.
func (u *user) wantNoLitter(sites ...*site) {
	u.t.Helper()
	for _, s := range sites {
		if len(pathsLike(s.Workdir, "*", "attempts")) == 0 {
			u.t.Fatalf("%s has no directory of attempts", s.Workdir)
		}
		testbed.Eventually(u.t, s.Name+" has no attempt's directory", func() bool { return len(pathsLike(s.Workdir, "attempts", "*")) == 0 })
	}
	if left := slices.Concat(pathsLike(u.root, "*", ".gw-*"), pathsLike(u.state, "spool", "*")); len(left) > 0 {
		u.t.Errorf("left behind:\n%s", strings.Join(left, "\n"))
	}
}

// pathsLike returns the paths under root whose last two names fit the patterns.
func pathsLike(root, parent, name string) (found []string) {
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		inParent, _ := filepath.Match(parent, filepath.Base(filepath.Dir(path)))
		if named, _ := filepath.Match(name, filepath.Base(path)); inParent && named {
			found = append(found, path)
		}
		return nil
	})
	return found
}
