package e2e

import (
	"bufio"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
	"github.com/gridwright/gridwright/internal/words"
)

// awkward is a file name that every careless layer would change.
const awkward = "a b'c\"d $HOME `id` %j;\nü"

const printArgs = "#!/bin/sh\nprintf '<%s>' \"$@\"\n"

func TestAwkwardArgumentsAndPaths(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		s.SharedPaths = []string{"/"}
		s.Workdir = filepath.Join(t.TempDir(), `work 'dir' "$x" 100%j`)
		u := newUser(t, s)
		u.dir = filepath.Join(u.dir, awkward)
		u.write(awkward+".sh", printArgs+`printf '<%s>' "$VALUE"; cat "$1.in" >"$1.out"`)
		u.write(awkward+".in", "payload")
		args := []string{awkward, "", "*", `\`, "-n", "x\r\ny", "$(id)"}
		want := "<" + strings.Join(args, "><") + "><" + awkward + ">"

		for way, flags := range map[string][]string{
			"in place": nil,
			"staged":   {"--input", awkward + ".in", "--output", awkward + ".out"},
		} {
			got := u.gw(slices.Concat([]string{"submit", "--wait", "--env", "VALUE=" + awkward}, flags, []string{"--", "./" + awkward + ".sh"}, args)...)
			if got != want {
				t.Errorf("%s: got %q, want %q", way, got, want)
			}
			u.wantFile(awkward+".out", "payload")
			must(t, os.Remove(u.path(awkward+".out")))
		}
	})
}

func TestEachValuesStayData(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newUser(t, s)
		values := []string{awkward, "*", "$(touch ran) ${TASK_ID}", `a,b\`}
		var table strings.Builder
		rows := [][]string{{"id", "value"}}
		for i, v := range values {
			rows = append(rows, []string{strconv.Itoa(i), v})
		}
		must(t, csv.NewWriter(&table).WriteAll(rows))
		u.write("rows.csv", table.String())
		u.write("print.sh", printArgs)
		u.write("print.jt", "EXECUTABLE = print.sh\nARGUMENTS = ${value} x${value}\nSTDOUT_FILE = out/${id}\n")

		template := u.submit("--each", "rows.csv", "print.jt")
		command := u.submit("--each", "rows.csv", "--stage", "--", "./print.sh", "${value}")
		u.gw("wait", template, command)
		for i, v := range values {
			u.wantFile(fmt.Sprint("out/", i), "<"+v+"><x"+v+">")
		}
		if got, want := u.gw("logs", command), "<"+strings.Join(values, "><")+">"; got != want {
			t.Errorf("the array's log is %q, want %q", got, want)
		}
	})
}

func TestStagingAndAMissingOutput(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newUser(t, s)
		for _, name := range []string{"tree/deep/leaf", "1.dat", "2.dat", "old"} {
			u.write(name, name+" ")
		}
		u.write("job.sh", "#!/bin/sh\nmkdir -p made/sub; cat tree/deep/leaf *.dat new | tee made/sub/all a.res b.res >one\necho said\n")
		u.write("job.jt", `EXECUTABLE = job.sh
INPUT_FILES = tree, *.dat, old new
OUTPUT_FILES = made, forgotten, *.res, one renamed
`)
		id := u.submit("job.jt")
		wantWords(t, u.fails("wait", id), "forgotten")
		for _, name := range []string{"made/sub/all", "a.res", "b.res", "renamed"} {
			u.wantFile(name, "tree/deep/leaf 1.dat 2.dat old ")
		}
		u.wantFile("stdout."+id, "said\n")
		if j := u.jobs(id)[0]; j.State != client.Failed || j.Attempts != 1 || u.host(s.Name).State != client.HostUp {
			t.Errorf("the job's own fault left it %s after %d attempts, and the site %s", j.State, j.Attempts, u.host(s.Name).State)
		}
	})
}

func TestFollowLogs(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newUser(t, s)
		id := u.sh("echo early; " + u.gate() + "; echo late")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		follow := u.command(ctx, binary(), "logs", "-f", id)
		pipe, err := follow.StdoutPipe()
		must(t, err)
		must(t, follow.Start())
		log := bufio.NewReader(pipe)
		if line, err := log.ReadString('\n'); line != "early\n" {
			t.Errorf("while the job runs: %q, %v", line, err)
		}
		u.openGate()
		if rest, err := io.ReadAll(log); string(rest) != "late\n" {
			t.Errorf("after that: %q, %v", rest, err)
		}
		must(t, follow.Wait())
	})
}

func TestKillEndsTheJobsChildren(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newUser(t, s)
		id := u.sh("sleep 300 & echo $! >" + words.Quote(u.path("child")) + "; wait")
		var child int
		testbed.Eventually(t, "the job has a child", func() bool {
			_, err := fmt.Sscan(u.read("child"), &child)
			return err == nil
		})
		u.gw("kill", id)
		u.fails("wait", id)
		if j := u.jobs(id)[0]; j.State != client.Killed {
			t.Errorf("the job is %s", j.State)
		}
		testbed.Eventually(t, "the child is gone", func() bool { return syscall.Kill(child, 0) != nil })
		if s.cluster != nil {
			testbed.Eventually(t, "Slurm has no job left", func() bool { return len(s.cluster.Squeue()) == 0 })
		}
	})
}

func TestConcurrentJobsGetDistinctGPUs(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		if s.cluster == nil {
			s.Attributes = []string{"GPUS=2"}
		}
		u := newUser(t, s)
		// Only one task at a time can hold the directory that stands for a device.
		device := words.Quote(u.path("device")) + "$CUDA_VISIBLE_DEVICES"
		u.write("task.sh", u.recorded("mkdir "+device+"\n"+u.gate()+"\necho $CUDA_VISIBLE_DEVICES; rmdir "+device))
		array := u.submit("-n", "4", "--gpus", "1", "--stage", "--", "./task.sh", "${TASK_ID}")
		u.awaitStarts(2)
		u.openGate()
		u.gw("wait", array)

		devices := strings.Fields(u.gw("logs", array))
		slices.Sort(devices)
		if peak := u.ledger().peak[s.Name]; peak != 2 || len(devices) != 4 || len(slices.Compact(slices.Clone(devices))) != 2 {
			t.Errorf("%d tasks ran at once, on the devices %q", peak, devices)
		}
	})
}

func TestExecutableIsCachedAndWorkIsCleaned(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newUser(t, s)
		program := "#!/bin/sh\necho litter >litter; pwd\n"
		u.write("program.sh", program)
		var first os.FileInfo
		for range 2 {
			array := u.submit("-n", "5", "--stage", "--", "./program.sh")
			u.gw("wait", array)
			wantWords(t, u.gw("logs", array), s.Workdir)
			testbed.Eventually(t, "the work directories are gone", func() bool { return len(filesWith(s.Workdir, "litter\n")) == 0 })
			testbed.Eventually(t, "one copy of the program is left", func() bool { return len(filesWith(s.Workdir, program)) == 1 })

			cached := filesWith(s.Workdir, program)[0]
			if first == nil {
				first = cached
			} else if !os.SameFile(first, cached) {
				t.Error("the program was sent again")
			}
		}
		testbed.Eventually(t, "no attempt has files left", func() bool {
			left, _ := filepath.Glob(filepath.Join(s.Workdir, "*", s.Name, "attempts", "*"))
			return len(left) == 0
		})
	})
}

// filesWith returns the files under dir that hold exactly the text.
func filesWith(dir, text string) (found []os.FileInfo) {
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && info.Size() == int64(len(text)) {
			if content, _ := os.ReadFile(path); string(content) == text {
				found = append(found, info)
			}
		}
		return nil
	})
	return found
}

func TestSetupRunsOnceAndReachesJobs(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		runs := filepath.Join(t.TempDir(), "runs")
		s.Setup = "echo Welcome\nmodule() { export LOADED=\"$2 'x'\"; }\n[[ -n $BASH ]] && module load gcc\necho run >>" + words.Quote(runs)
		u := newUser(t, s)
		array := u.sh(`echo "$LOADED"`, "-n", "3")
		u.gw("wait", array)
		if got := u.gw("logs", array); got != strings.Repeat("gcc 'x'\n", 3) {
			t.Errorf("the jobs saw %q", got)
		}
		u.wantFile(runs, "run\n")
	})
}

func TestWalltimeEndsAJobUntilItGetsMore(t *testing.T) {
	onEveryKind(t, func(t *testing.T, s *site) {
		u := newUser(t, s)
		id := u.sh(u.gate(), "--walltime=1s")
		wantWords(t, u.fails("wait", id), "time limit")
		u.openGate()
		u.gw("retry", "--walltime=10m", id)
		u.gw("wait", id)
	})
}
