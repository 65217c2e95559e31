package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/internal/testbed"
)

// peers gives each program one round, since the others take several times as long
// as xargs.
func peers(b *bench) {
	n := b.size(fullTasks)
	ours, xargs := interleave(1, discarded.tasks(b.newRig(local), n), b.xargs(n))
	for _, peer := range []struct {
		name string
		// prepare returns the reason if the peer cannot be run.
		prepare func(n int) (trial, error)
	}{
		{"GNU parallel", b.parallel},
		{"Work Queue", b.workQueue},
	} {
		work := fmt.Sprintf("%s: %s `/bin/true` on %d slots", peer.name, count(n), slots)
		trial, err := peer.prepare(n)
		if err != nil {
			b.add(row{work: work, measured: "skipped: " + err.Error()})
			continue
		}
		theirs := repeat(1, trial)
		r := compare(work, theirs, xargsName, xargs)
		r.measured += fmt.Sprintf("; %.1f× the %s of `gw`", theirs.over(ours), ours)
		b.add(r)
	}
}

func (b *bench) parallel(n int) (trial, error) {
	// Package moreutils has another program of that name.
	version, _ := exec.CommandContext(b.Context(), "parallel", "--version").Output()
	if !bytes.HasPrefix(version, []byte("GNU parallel")) {
		return nil, errors.New("run `apt-get install parallel`")
	}
	// Like xargs, it then passes output on and keeps no file for it.
	return b.fed(n, "parallel", "--ungroup", "-j"+strconv.Itoa(slots), "/bin/true"), nil
}

//go:embed testdata/workqueue.py
var workQueueManager string

func (b *bench) workQueue(n int) (trial, error) {
	worker, err := exec.LookPath("work_queue_worker")
	if err == nil {
		worker, err = filepath.EvalSymlinks(worker)
	}
	if err != nil {
		return nil, errors.New("run `micromamba create -p DIR -c conda-forge ndcctools`, and add `DIR/bin` to `PATH`")
	}
	if err := testbed.Private(); err != nil {
		return nil, fmt.Errorf("it listens on every interface, and there is %w", err)
	}
	return func() time.Duration {
		python := filepath.Join(filepath.Dir(worker), "python3")
		cmd := exec.CommandContext(b.Context(), python, "-c", workQueueManager, worker, strconv.Itoa(n), strconv.Itoa(slots))
		cmd.Dir = b.scratch()
		// Nothing is inherited, as WORK_QUEUE_NAME would turn reports to the catalog on.
		cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + cmd.Dir, "CATALOG_HOST=127.0.0.1"}
		b.run(cmd)
		text, err := os.ReadFile(filepath.Join(cmd.Dir, "took"))
		b.must(err)
		took, err := time.ParseDuration(string(text))
		b.must(err)
		return took
	}, nil
}
