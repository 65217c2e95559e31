package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// causeContainer groups the failures of a runtime, as against those of its program.
const causeContainer = "cannot start the container"

// advertiseRuntimes adds the runtimes on a site's PATH to its attributes. It runs none,
// since a cluster's login node may not be allowed to.
func advertiseRuntimes(a host.Attributes, env []string) {
	var found []string
	for _, r := range job.Runtimes {
		if _, err := shell.LookPath(string(r), "/", env); err == nil {
			found = append(found, string(r))
		}
	}
	if len(found) > 0 {
		a[host.ContainerRuntimes] = host.Text(strings.Join(found, ","))
	}
}

// A container is what an invocation has in addition if its program is a runtime.
type container struct {
	runtime job.Runtime
	// env is the runtime's own environment.
	env []string
	// detached is set for Podman and Docker.
	detached *detached
}

// A payload is what goes into a container.
type payload struct {
	image job.Image
	dir   string
	argv  []string
	// env has the job's own variables. The site's describe programs that the image lacks.
	env []string
	// gpus is set if the job has asked for any.
	gpus bool
}

// contain returns the invocation that runs command, and any wrapper around it, in the
// task's image.
func (o order) contain(ctx context.Context, inv invocation, command []string) (_ invocation, err error) {
	task, launcher := o.Task, o.launcher()
	if task.DotInPath && !strings.Contains(command[0], "/") && isFile(shell.Under(inv.dir, command[0])) {
		command[0] = "./" + command[0]
	}
	if task.Wrapper != "" { // it may start the program in any way, so it has to be inside
		command, launcher = slices.Concat([]string{shell.Under(inv.dir, task.Wrapper)}, launcher, command), nil
	}
	c := payload{image: job.Image(task.Container), dir: inv.dir, argv: command, env: o.ownVariables(inv), gpus: task.Resources.GPUs > 0}
	box := &container{runtime: task.Runtime, env: o.Env}
	path, err := shell.LookPath(string(box.runtime), "/", o.Env)
	if err != nil {
		return inv, job.NewFault(job.BlameSite, causeContainer, err)
	}
	var arguments []string
	if box.runtime.Detached() {
		arguments, err = box.detach(ctx, path, c, o)
	} else {
		arguments = apptainerArguments(c, len(launcher) > 0)
		box.env = shell.Overlay(box.env, box.inward(c.env))
	}
	if err != nil {
		return inv, err
	}
	inv.box, inv.argv = box, slices.Concat(launcher, []string{path}, arguments)
	inv.path, err = shell.LookPath(inv.argv[0], inv.dir, inv.env)
	return inv, err
}

// ownVariables returns the variables of an invocation that are the job's, not the site's.
func (o order) ownVariables(inv invocation) (own []string) {
	names := slices.Concat(o.Task.Facts, o.Granted, []string{visibleGPUs})
	for _, v := range o.Task.Environment {
		names = append(names, v.Name)
	}
	for _, name := range shell.Overlay(names) {
		if value, ok := shell.LookupEnv(inv.env, shell.NameOf(name)); ok {
			own = append(own, shell.NameOf(name)+"="+value)
		}
	}
	return own
}

// environ returns the environment in which to start inv, so that its program has more.
func (inv invocation) environ(more ...string) []string {
	switch {
	case inv.box != nil:
		return shell.Overlay(inv.box.env, inv.box.inward(more))
	case len(more) > 0:
		return shell.Overlay(inv.env, more)
	}
	return inv.env
}

// inward renames variables so that Apptainer sets them inside the container.
func (box *container) inward(variables []string) (renamed []string) {
	for _, v := range variables {
		renamed = append(renamed, strings.ToUpper(string(box.runtime))+"ENV_"+v)
	}
	return renamed
}

// apptainerArguments are for Singularity too. A rank keeps the environment that its
// launcher gives it, by which it finds the others.
func apptainerArguments(c payload, rank bool) []string {
	arguments := []string{"--silent", "exec", "--no-eval", "--mount", mountSpec(c.dir), "--pwd", c.dir}
	if !rank {
		arguments = append(arguments, "--cleanenv")
	}
	if c.gpus {
		arguments = append(arguments, "--nv")
	}
	image := string(c.image)
	if name, ok := c.image.Name(); ok {
		image = job.RegistryScheme + name
	}
	return slices.Concat(arguments, []string{"--", image}, c.argv)
}

// mountSpec is a line of CSV, in which a path may hold commas and colons.
func mountSpec(dir string) string {
	dir = strings.ReplaceAll(dir, `"`, `""`)
	return fmt.Sprintf(`type=bind,"source=%s","destination=%[1]s"`, dir)
}

// catchers returns the program's processes that have a handler for a signal. Apptainer's
// own would pass it on, and the program get it twice.
func (x *execution) catchers(signal syscall.Signal) []int {
	return slices.DeleteFunc(catchers(x.group, signal), func(pid int) bool {
		title := head("/proc/" + strconv.Itoa(pid) + "/cmdline")
		return bytes.HasPrefix(title, []byte("Apptainer runtime parent")) || bytes.HasPrefix(title, []byte("Singularity runtime parent"))
	})
}

// runtimeFault returns the runtime's failure, if that is what the program's exit is.
func (x *execution) runtimeFault(ctx context.Context) *job.Fault {
	const apptainerFailed = 255
	box := x.inv.box
	if box == nil || x.exit == nil || x.exit.Code == 0 {
		return nil
	}
	said := x.lastComplaint()
	if box.detached != nil {
		if !box.detached.neverRan(ctx, x.exit.Code) {
			return nil
		}
	} else if at := strings.LastIndex("\n"+said, "\nFATAL:   "); x.exit.Code == apptainerFailed && at >= 0 {
		said = said[at:]
	} else {
		return nil
	}
	if said = shell.LastWords(said); said == "" {
		said = fmt.Sprintf("%s exited with %d; keep the job's standard error to see why", box.runtime, x.exit.Code)
	}
	return job.NewFault(job.BlameJob, causeContainer, errors.New(said))
}

// lastComplaint returns the end of what this attempt has written to standard error.
func (x *execution) lastComplaint() string {
	const most = 4 << 10
	c := x.files.captures[1]
	if x.Task.Join {
		c = x.files.captures[0]
	}
	if c == nil {
		return ""
	}
	end := c.flush()
	file, err := os.Open(c.path)
	if err != nil { // nothing was written
		return ""
	}
	defer file.Close()
	start := max(c.earlier, end-most)
	tail, _ := io.ReadAll(io.NewSectionReader(file, start, end-start)) // a part will do
	return string(tail)
}
