package main

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/testbed"
)

//go:embed testdata/roundtrip.c
var roundTripSource []byte

// runAndWait runs one C program on our library and on Grid Engine's. That takes a
// second or so for each job, and so gets fewer.
func runAndWait(b *bench) {
	const work, limit = "`drmaa_run_job` and `drmaa_wait` of `/bin/true`, from C", 20 * time.Millisecond
	lib, r := testbed.Libdrmaa(b), b.newRig(local)
	ours := b.roundTrips(lib, b.rounds*b.size(300), "GW_HOME="+r.home)
	if err := testbed.NoGridEngine(); err != nil {
		b.add(row{work: work, measured: ours.String(), baseline: "Grid Engine skipped: " + err.Error(), goal: under(limit, ours)})
		return
	}
	cell := testbed.GridEngine(b)
	theirs := b.roundTrips(cell.Library, b.rounds*max(10/b.shrink, 1), cell.Env...)
	row := compare(work, ours, "Grid Engine", theirs).against(under(limit, ours))
	// Two decimals would show the ratio as 0.
	row.ratio, row.baseline = 0, row.baseline+"; "+strconv.Itoa(int(theirs.over(ours)))+"× as long"
	b.add(row)
}

func (b *bench) roundTrips(lib testbed.Library, n int, env ...string) (s sample) {
	dir := b.scratch()
	source := filepath.Join(dir, "roundtrip.c")
	b.must(os.WriteFile(source, roundTripSource, 0o600))
	cmd := exec.CommandContext(b.Context(), lib.Compile(b, source, "-O2"), strconv.Itoa(n))
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append([]string{"PATH=/usr/bin:/bin", "HOME=" + dir}, env...), os.Stderr
	out, err := cmd.Output()
	b.must(err)
	for line := range strings.FieldsSeq(string(out)) {
		took, err := time.ParseDuration(line + "ns")
		b.must(err)
		s = append(s, took)
	}
	b.expect("round trips", len(s), n)
	return s
}
