package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/testbed"
)

// inFresh runs work in a new directory that holds one file, and checks that it leaves
// out/1 to out/N, each with its number.
func (r *rig) inFresh(name, text string, n int, work trial) trial {
	return func() time.Duration {
		r.dir = r.scratch()
		r.must(os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
		took := work()
		for i := 1; i <= n; i++ {
			got, err := os.ReadFile(filepath.Join(r.dir, "out", strconv.Itoa(i)))
			if err != nil || string(got) != fmt.Sprintln(i) {
				r.Fatalf("out/%d holds %q, %v", i, got, err)
			}
		}
		return took
	}
}

// workflow runs one whose items go from 1 to n, in so many jobs.
func (r *rig) workflow(steps string, n, jobs int, flags ...string) trial {
	return r.inFresh("flow.yaml", fmt.Sprintf("inputs:\n  i: {range: 1..%d}\nsteps:\n%s", n, steps), n, func() time.Duration {
		took := r.gw(append([]string{"flow", "run", "flow.yaml"}, flags...)...)
		r.expect("jobs that succeeded", r.latestFlow().Tally.Succeeded, jobs)
		return took
	})
}

func (r *rig) latestFlow() client.Flow {
	for f, err := range r.api.Flows(r.Context(), "") {
		r.must(err)
		return f
	}
	r.Fatal("the daemon lists no workflow")
	return client.Flow{}
}

func (r *rig) peer(program string, args ...string) trial {
	return func() time.Duration {
		cmd := exec.CommandContext(r.Context(), program, args...)
		cmd.Dir, cmd.Env = r.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.home}
		return r.run(cmd)
	}
}

const (
	trivialStep = `  write: {in: i, out: {o: "out/${i}"}, run: "echo ${i} > ${o}"%s}` + "\n"
	// The redirection makes make start a shell for each, as the others do.
	makefile  = "all: $(addprefix out/,$(shell mkdir out; seq %d))\nout/%%:\n\t@echo $* > $@\n"
	snakefile = `rule all:
    input: expand("out/{i}", i=range(1, %d + 1))
rule write:
    output: "out/{i}"
    shell: "echo {wildcards.i} > {output}"
`
)

func trivialFlow(b *bench) {
	testbed.Need(b, "make")
	r, n, parallel := b.newRig(local), b.size(1000), "-j"+strconv.Itoa(slots)
	work, gnuMake := fmt.Sprintf("A workflow of %s trivial tasks", count(n)), r.inFresh("Makefile", fmt.Sprintf(makefile, n), n, r.peer("make", "-r", parallel))
	ours, theirs := interleave(b.rounds, r.workflow(fmt.Sprintf(trivialStep, ""), n, n), gnuMake)
	b.add(compare(work, ours, "`make "+parallel+"`", theirs).within(2))
	inPlace, theirs := interleave(b.rounds, r.workflow(fmt.Sprintf(trivialStep, ", workdir: ."), n, n), gnuMake)
	b.add(compare(work+", in place", inPlace, "`make "+parallel+"`", theirs).within(2))

	if _, err := exec.LookPath("snakemake"); err != nil {
		b.add(row{work: work, measured: "skipped: run `apt-get install snakemake`"})
		return
	}
	snakemake := repeat(1, r.inFresh("Snakefile", fmt.Sprintf(snakefile, n), n, r.peer("snakemake", "--quiet", "--cores", strconv.Itoa(slots))))
	b.add(compare(work, ours, "Snakemake", snakemake).within(0.2))
}

// threeSteps passes each item's number along a chain. work is a line of sh, which finds
// the step's number in $step.
func threeSteps(work string, barriers bool) string {
	var text strings.Builder
	from, copying := "i", "echo ${i}"
	for step, dir := range []string{"first", "second", "out"} {
		fmt.Fprintf(&text, "  %s:\n    in: {i: i, x: %s}\n    out: {o: \"%[1]s/${i}\"}\n    run: step=%[3]d; %s; %s > ${o}\n", dir, from, step, work, copying)
		if barriers && step > 0 {
			fmt.Fprintf(&text, "    after: %s\n", from)
		}
		from, copying = dir, "cat ${x}"
	}
	return text.String()
}

// slurmRig has a cluster of as many cores as the others have slots.
func (b *bench) slurmRig() *rig {
	return b.newRig(site{Name: "cluster", Driver: "slurm", Env: testbed.Slurm(b, "bench").Env, SharedPaths: []string{os.TempDir()}})
}

// pipelining gives each step a different third of the items to be slow at. With tasks of
// equal length and a core for each, barriers would cost nothing.
func pipelining(b *bench) {
	r, n, slow := b.slurmRig(), max(slots/b.shrink, 1), 10/b.shrink
	work := fmt.Sprintf("[ $((i %% 3)) != $step ] || sleep %d", slow)
	ours, barriers := interleave(b.rounds, r.workflow(threeSteps(work, false), n, 3*n, "--no-group"), r.workflow(threeSteps(work, true), n, 3*n, "--no-group"))
	row := compare(fmt.Sprintf("Three steps over %d items on Slurm, each item taking %d s in one of them", n, slow), ours, "with barriers", barriers)
	b.add(row.against(goal{"< 1×", row.ratio < 1}))
}

func grouping(b *bench) {
	r, n := b.slurmRig(), max(2*slots/b.shrink, 1)
	steps := threeSteps(fmt.Sprint("sleep ", 1/b.shrink), false)
	ours, apart := interleave(b.rounds, r.workflow(steps, n, n), r.workflow(steps, n, 3*n, "--no-group"))
	row := compare(fmt.Sprintf("Three steps of %d s over %d items on Slurm, grouped", 1/b.shrink, n), ours, "`--no-group`", apart)
	b.add(row.against(goal{"< 1×", row.ratio < 1}))
}

// acceptDAG submits a graph in which each node has a variable of its own and two parents.
// Its first node outlasts the trial, so that no other runs.
func (r *rig) acceptDAG(n int) trial {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "JOB n%d node.jt\nVARS n%[1]d seconds=\"%d\"\n", i, 600+i)
		if i > 0 {
			fmt.Fprintf(&text, "PARENT n%d n%d CHILD n%d\n", i/2, i/3, i)
		}
	}
	return r.inFresh("graph.dag", text.String(), 0, func() time.Duration {
		r.must(os.WriteFile(filepath.Join(r.dir, "node.jt"), []byte("EXECUTABLE = /bin/sleep\nARGUMENTS = $(seconds)\n"), 0o600))
		took := r.gw("dag", "--detach", "graph.dag")
		r.expect("nodes accepted", r.latestFlow().Tally.Total, n)
		r.gw("flow", "cancel")
		return took
	})
}

func largeDAG(b *bench) {
	n := b.size(100_000)
	all, tenth := interleave(b.rounds, b.newRig(local).acceptDAG(n), b.newRig(local).acceptDAG(n/10))
	b.add(compare(fmt.Sprintf("Accept a DAG of %s nodes", count(n)), all, count(n/10), tenth).against(under(5*time.Second, all)))
}
