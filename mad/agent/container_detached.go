package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// runtimeTimeout bounds each of a runtime's commands but the one that runs the program.
const runtimeTimeout = time.Minute

// A detached is a container of Podman or Docker. The agent's child is only a client,
// which relays the streams and the exit. The program leads a process group of its own,
// as the agent's user, and is signalled, stopped and measured there like any other.
type detached struct {
	path, name string
	env        []string
	// found is set if the program's processes are within reach.
	found bool
}

// detach returns the arguments of the runtime at path, and sets the container up for them.
func (box *container) detach(ctx context.Context, path string, c payload, o order) ([]string, error) {
	d := &detached{path: path, env: o.Env, name: fmt.Sprintf("gw-%d-%.10s", o.Task.Variables.JobID, rand.Text())}
	user, err := d.userFlags(ctx, box.runtime, o)
	if err != nil {
		return nil, job.NewFault(job.BlameSite, causeContainer, err)
	}
	arguments := append([]string{
		"run", "--name=" + d.name, "--interactive", "--log-driver=none", "--stop-timeout=0", "--entrypoint=",
		// As the first process of a namespace, the program would be deaf to most signals.
		"--pid=host", "--network=host", "--userns=host",
		"--mount=" + mountSpec(c.dir), "--workdir=" + c.dir,
	}, user...)
	if o.terminal {
		arguments = append(arguments, "--tty", "--detach-keys=")
	}
	if c.gpus {
		// Slurm numbers a job's devices from 0, and tells their real numbers apart.
		devices := cmp.Or(shell.Getenv(o.Granted, visibleGPUs), shell.Getenv(o.Env, "SLURM_JOB_GPUS"), shell.Getenv(c.env, visibleGPUs))
		if o.Task.Pilot != "" { // what it has granted is numbered in Slurm's way
			devices = cmp.Or(shell.Getenv(o.Env, "SLURM_JOB_GPUS"), devices)
		}
		flags, inside := gpuFlags(box.runtime, devices)
		arguments, c.env = append(arguments, flags...), shell.Overlay(c.env, inside)
	}
	flags, carried := variableFlags(c.env)
	name, _ := c.image.Name()
	box.detached, box.env = d, shell.Overlay(box.env, carried)
	return slices.Concat(arguments, flags, []string{"--", name}, c.argv), nil
}

// userFlags make the program the agent's user, whatever user the image names. Under a
// runtime without privileges, that is who root is.
func (d *detached) userFlags(ctx context.Context, r job.Runtime, o order) ([]string, error) {
	const root = "--user=0:0"
	if r == job.Podman {
		return []string{root, fmt.Sprintf("--umask=%04o", uint32(o.Task.Umask))}, nil
	}
	// A client whose daemon is down may still exit with 0.
	security, err := d.ask(ctx, "info", "--format={{json .SecurityOptions}} {{json .ServerErrors}}")
	switch options, complaints, _ := strings.Cut(security, " "); {
	case err != nil:
		return nil, err
	case strings.HasPrefix(complaints, `["`):
		return nil, errors.New(strings.Trim(complaints, `["]`))
	case strings.Contains(options, "name=rootless"):
		return []string{root}, nil
	}
	flags := []string{fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid())}
	groups, err := os.Getgroups()
	for _, g := range groups {
		flags = append(flags, "--group-add="+strconv.Itoa(g))
	}
	return flags, err
}

// gpuFlags hand over a list of devices, or all if it is empty. They are numbered afresh
// inside.
func gpuFlags(r job.Runtime, devices string) (flags, inside []string) {
	list := strings.Split(cmp.Or(devices, "all"), ",")
	if devices != "" {
		inside = []string{visibleGPUs + "=" + strings.Join(countOut(nil, len(list)), ",")}
	}
	switch {
	case r == job.Podman:
		for _, device := range list {
			flags = append(flags, "--device=nvidia.com/gpu="+device)
		}
		return flags, inside
	case devices == "":
		return []string{"--gpus=all"}, nil
	}
	return []string{`--gpus="device=` + devices + `"`}, inside
}

// clientVariables start the names of the variables that steer a runtime's client.
var clientVariables = []string{"PATH", "HOME", "TMPDIR", "LD_", "XDG_", "DBUS_", "DOCKER_", "PODMAN_", "CONTAINER", "REGISTRY_", "STORAGE_"}

// variableFlags pass variables on. Where it can, the client carries the value in its
// own environment, which other users cannot read as they can its arguments.
func variableFlags(variables []string) (flags, carried []string) {
	for _, v := range variables {
		if slices.ContainsFunc(clientVariables, func(start string) bool { return strings.HasPrefix(v, start) }) {
			flags = append(flags, "--env="+v)
		} else {
			flags, carried = append(flags, "--env="+shell.NameOf(v)), append(carried, v)
		}
	}
	return flags, carried
}

// ask runs one of the runtime's commands, and returns what it prints.
func (d *detached) ask(ctx context.Context, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, runtimeTimeout)
	defer cancel()
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, d.path, arguments...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = d.env, &complaint, time.Second
	answer, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %s (%w)", d.path, arguments[0], shell.LastWords(complaint.String()), err)
	}
	return strings.TrimSpace(string(answer)), nil
}

func (d *detached) inspect(ctx context.Context, format string) (string, error) {
	return d.ask(ctx, "container", "inspect", "--format="+format, d.name)
}

// find waits until the program runs, which may be after a long pull, and returns its
// process group. That is 0 if the client ends first, or the program runs elsewhere.
func (d *detached) find(ctx context.Context, ended <-chan struct{}) (group int) {
	// A client that is killed as it asks for its container would leave that behind.
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(killGrace, cancel) })()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		select {
		case <-ended:
			return 0
		case <-patient.Done():
			return 0
		case <-time.After(pause):
		}
		answer, _ := d.inspect(patient, "{{.State.Pid}} {{.Id}}") // it fails until the container is made
		word, id, _ := strings.Cut(answer, " ")
		if pid, _ := strconv.Atoi(word); pid > 1 && id != "" {
			// The number may be of another machine, such as Docker Desktop's virtual one.
			// A container's own /etc/hostname is mounted from a directory named by its ID.
			mounts, _ := os.ReadFile("/proc/" + word + "/mountinfo")
			if d.found = bytes.Contains(mounts, []byte(id)) && syscall.Kill(-pid, 0) == nil; d.found {
				return pid
			}
			return 0
		}
	}
}

// neverRan reports whether the client's exit code is its own, and not the program's.
func (d *detached) neverRan(ctx context.Context, code int) bool {
	const failed, notFound = 125, 127
	if d.found || code < failed || code > notFound {
		return false
	}
	status, _ := d.inspect(ctx, "{{.State.Status}}") // it fails if the container was never made
	return status != "exited" && status != "stopped"
}

// outOfReach says why the family cannot be suspended, if it cannot.
func (f *family) outOfReach() error {
	if f.detached != nil && !f.detached.found {
		return errors.New("its container's processes are on another machine, or another user's")
	}
	return nil
}
