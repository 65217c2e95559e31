package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
	"github.com/gridwright/gridwright/mad/internal/procs"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// GridWay's names in a job's directory. A program's streams are stdout.NAME and
// stderr.NAME.
const (
	jobEnvFile   = "job.env"
	ofProgram    = "execution"
	ofMonitor    = "monitor"
	ofPreWrapper = "pre_wrapper"
)

const defaultMonitorInterval = 10 * time.Second

// runPreWrapper runs the task's pre-wrapper, if it has one. Its exit does not count.
func (o order) runPreWrapper(ctx context.Context, dir attemptDir) error {
	if o.Task.PreWrapper == "" {
		return nil
	}
	inv, err := o.surround(ctx, o.cwd(dir))
	if err != nil {
		return err
	}
	arguments, err := o.split(ctx, inv, o.Task.PreWrapperArguments)
	if err != nil {
		return fmt.Errorf("PRE_WRAPPER_ARGUMENTS: %w", err)
	}
	f, err := inv.of(o.Task.PreWrapper, arguments...).accompany(ofPreWrapper)
	if err != nil {
		return fmt.Errorf("PRE_WRAPPER: %w", err)
	}
	select {
	case <-f.ended:
	case <-ctx.Done():
	}
	f.end()
	f.kill()
	return nil
}

// watch starts what watches the program's performance, if anything is to.
func (x *execution) watch() error {
	switch task := x.Task; {
	case task.Monitor != "":
		err := x.hold.do(func() (err error) {
			x.monitor, err = x.inv.of(task.Monitor, strconv.Itoa(x.group)).accompany(ofMonitor)
			return err
		})
		if err != nil {
			return fmt.Errorf("MONITOR: %w", err)
		}
	case task.MinShare > 0:
		options := procs.Options{Interval: cmp.Or(x.MonitorInterval, defaultMonitorInterval), Cores: task.Resources.Cores, MinShare: task.MinShare}
		x.gauge = &gauge{group: x.group, options: options, tell: x.starved}
		x.gauge.start()
	}
	return nil
}

// stopWatch ends the watch on a program that has ended. If a monitor may have killed
// it, that gets a moment to say so.
func (x *execution) stopWatch(ctx context.Context) {
	if x.gauge != nil {
		x.gauge.stop()
	}
	if x.monitor == nil {
		return
	}
	if !x.killed && x.exit != nil && x.exit.Code != 0 {
		x.monitor.await(ctx, time.Now().Add(flushGrace))
	}
	x.monitor.end()
	x.monitor.kill()
}

// accompany starts a program in a group of its own, with its streams in files of
// the job's directory.
func (inv invocation) accompany(name string) (*family, error) {
	stdin, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	files := []*os.File{stdin}
	for _, s := range job.Streams {
		file, err := os.OpenFile(filepath.Join(inv.dir, string(s)+"."+name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666&^inv.umask)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		files = append(files, file)
	}
	heads, err := inv.spawnAll(0, files)
	if err != nil {
		return nil, err
	}
	return newFamily(heads), nil
}

var shellName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// writeJobEnv writes the job's own variables where a script of GridWay's days looks
// for them.
func (o order) writeJobEnv(inv invocation) error {
	task := o.Task
	if !task.Staged() || task.Wrapper == "" && task.Monitor == "" && task.PreWrapper == "" {
		return nil
	}
	own := slices.Concat(task.Facts, o.Granted)
	for _, v := range task.Environment {
		own = append(own, v.Name)
	}
	var text strings.Builder
	for _, v := range shell.Overlay(own) {
		if name := shell.NameOf(v); shellName.MatchString(name) {
			fmt.Fprintf(&text, "export %s=%s\n", name, words.Quote(shell.Getenv(inv.env, name)))
		}
	}
	return os.WriteFile(filepath.Join(inv.dir, jobEnvFile), []byte(text.String()), 0o600)
}
