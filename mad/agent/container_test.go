package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// standIn returns an order for a runtime that is a script, and answers anything so.
func standIn(t *testing.T, r job.Runtime, answer string) order {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, string(r)), []byte("#!/bin/sh\necho '"+answer+"'\n"), 0o700))
	return order{Env: []string{"PATH=" + dir}, Task: &wire.Task{Command: []string{"prog"}, Container: "ubuntu:24.04", Runtime: r}}
}

// These are the cases that no test has the real thing for.
func TestRuntimeInvocation(t *testing.T) {
	const granted = "CUDA_VISIBLE_DEVICES=2,5"
	for _, c := range []struct {
		runtime      job.Runtime
		answer       string
		granted, env []string
		want         []string
	}{
		{job.Singularity, "", []string{granted}, nil, []string{"--nv", "-- docker://ubuntu:24.04 prog", "SINGULARITYENV_" + granted}},
		{job.Podman, "", []string{granted}, nil, []string{"--device=nvidia.com/gpu=2 --device=nvidia.com/gpu=5", "CUDA_VISIBLE_DEVICES=0,1"}},
		{job.Docker, `["name=rootless"] null`, []string{granted}, nil, []string{`--user=0:0 --gpus="device=2,5"`, "CUDA_VISIBLE_DEVICES=0,1"}},
		{job.Docker, "[] null", nil, []string{"CUDA_VISIBLE_DEVICES=0", "SLURM_JOB_GPUS=3"}, []string{`--gpus="device=3"`}},
		{job.Docker, "[] null", nil, nil, []string{"--gpus=all"}},
	} {
		o := standIn(t, c.runtime, c.answer)
		o.Task.Resources.GPUs, o.Granted, o.Env = 2, c.granted, append(o.Env, c.env...)
		inv, err := o.resolve(t.Context(), "/work")
		must(t, err)
		got := strings.Join(append(inv.argv, inv.environ()...), " ") + " "
		for _, want := range c.want {
			if !strings.Contains(got, " "+want+" ") {
				t.Errorf("%s is not in %s", want, got)
			}
		}
	}
}

func TestJobsVariablesDoNotSteerTheClient(t *testing.T) {
	o := standIn(t, job.Docker, "[] null")
	o.Task.Environment = []job.Variable{{Name: "DOCKER_CONFIG", Value: "inner"}, {Name: "TOKEN", Value: "secret"}}
	inv, err := o.resolve(t.Context(), "/work")
	must(t, err)
	argv, env := strings.Join(inv.argv, " "), strings.Join(inv.environ(), " ")
	if !strings.Contains(argv, "--env=DOCKER_CONFIG=inner --env=TOKEN --") || strings.Contains(env, "inner") || !strings.Contains(env, "TOKEN=secret") {
		t.Errorf("got %s, with %s", argv, env)
	}
}

func TestRuntimeThatIsDownIsTheSitesFault(t *testing.T) {
	down, absent := standIn(t, job.Docker, `null ["Cannot connect"]`), standIn(t, job.Docker, "")
	absent.Task.Runtime = job.Podman
	for want, o := range map[string]order{"Cannot connect": down, "podman: not found": absent} {
		_, err := o.resolve(t.Context(), "/work")
		if err == nil || startFault(err).Blame != job.BlameSite || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the site's fault with %q", err, want)
		}
	}
}

func TestProcessOfAnotherMachineIsLeftAlone(t *testing.T) {
	// It names a leader of a group that the agent may signal, and that is in no container.
	bystander := exec.CommandContext(t.Context(), "sleep", "600")
	bystander.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, bystander.Start())
	t.Cleanup(func() { _ = bystander.Wait() })
	o := standIn(t, job.Podman, strconv.Itoa(bystander.Process.Pid)+" 0123456789abcdef")
	path, err := shell.LookPath("podman", "/", o.Env)
	must(t, err)
	f := &family{detached: &detached{path: path}}
	if group := f.detached.find(t.Context(), nil); group != 0 || f.outOfReach() == nil {
		t.Errorf("it took the group %d for the container's", group)
	}
}
